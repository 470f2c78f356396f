"""The card game Trio as a reinforcement-learning environment.

The names here are the public interface. Each is imported on first use, so that the commands
start at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from trio_env import trio_v0 as trio_v0
    from trio_env.agents.base import Agent as Agent
    from trio_env.agents.base import BatchAgent as BatchAgent
    from trio_env.engine.actions import ACTION_NAMES as ACTION_NAMES
    from trio_env.engine.deal import Deal as Deal
    from trio_env.engine.settings import NAMED_TABLES as NAMED_TABLES
    from trio_env.engine.settings import TABLES as TABLES
    from trio_env.engine.settings import Settings as Settings
    from trio_env.envs.batch import BatchEnv as BatchEnv
    from trio_env.envs.trajectories import TrajectoryCollector as TrajectoryCollector
    from trio_env.envs.trajectories import Transitions as Transitions
    from trio_env.games.single import Game as Game
    from trio_env.knowledge.belief import belief as belief
    from trio_env.knowledge.belief import sample_deals as sample_deals
    from trio_env.knowledge.view import View as View
    from trio_env.knowledge.winning import win_probability as win_probability
    from trio_env.mixture import Mixture as Mixture
    from trio_env.observation.encoders import observe as observe
    from trio_env.observation.inputs import INPUTS as INPUTS
    from trio_env.observation.layout import STATE_LAYOUT as STATE_LAYOUT
    from trio_env.observation.layout import observation_layout as observation_layout
    from trio_env.observation.views import Views as Views
    from trio_env.registry import make_agent as make_agent
    from trio_env.toolkits.saving import save_policy as save_policy

__version__ = "0.3.0"

_HOMES = {
    "ACTION_NAMES": "engine.actions",
    "Agent": "agents.base",
    "BatchAgent": "agents.base",
    "BatchEnv": "envs.batch",
    "Deal": "engine.deal",
    "Game": "games.single",
    "INPUTS": "observation.inputs",
    "Mixture": "mixture",
    "NAMED_TABLES": "engine.settings",
    "STATE_LAYOUT": "observation.layout",
    "Settings": "engine.settings",
    "TABLES": "engine.settings",
    "TrajectoryCollector": "envs.trajectories",
    "Transitions": "envs.trajectories",
    "View": "knowledge.view",
    "Views": "observation.views",
    "belief": "knowledge.belief",
    "make_agent": "registry",
    "observation_layout": "observation.layout",
    "observe": "observation.encoders",
    "sample_deals": "knowledge.belief",
    "save_policy": "toolkits.saving",
    "win_probability": "knowledge.winning",
}
__all__ = ["trio_v0", *_HOMES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name == "trio_v0":
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


gymnasium.register(
    "Trio-v0",
    entry_point="trio_env.envs.single_seat:SingleSeatEnv",
    vector_entry_point="trio_env.envs.vector:TrioVectorEnv",
)
gymnasium.register("TrioText-v0", entry_point="trio_env.text.env:TextEnv")
if hasattr(pettingzoo, "register"):  # since PettingZoo 1.27
    pettingzoo.register("aec", "trio/trio-v0", entry_point="trio_env.trio_v0:env")
    pettingzoo.register("parallel", "trio/trio-v0", entry_point="trio_env.trio_v0:parallel_env")

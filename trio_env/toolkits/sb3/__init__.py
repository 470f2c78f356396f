"""Stable-Baselines3: a native vector env, and a model as an agent."""

from trio_env.toolkits import require_toolkit

require_toolkit("sb3")

from trio_env.toolkits.sb3.agent import as_agent, load_agent
from trio_env.toolkits.sb3.recurrent import MaskedLstmPolicy
from trio_env.toolkits.sb3.scorer import ScorerPolicy
from trio_env.toolkits.sb3.vec_env import TrioVecEnv

__all__ = ["MaskedLstmPolicy", "ScorerPolicy", "TrioVecEnv", "as_agent", "load_agent"]

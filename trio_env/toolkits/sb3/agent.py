"""A Stable-Baselines3 model as an agent."""

import os
from types import SimpleNamespace
from typing import Any

import cloudpickle
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from trio_env._native.structs import Array
from trio_env._util.files import user_path
from trio_env.agents.softmax import SoftmaxAgent, temperature_of
from trio_env.observation.inputs import Observation
from trio_env.observation.views import Views
from trio_env.policies.agent import NetworkPlayer
from trio_env.policies.torch_network import TorchNetwork
from trio_env.toolkits.sb3.trained import TrainedModel


class _ModelAgent(NetworkPlayer):
    """It follows its model to other weights and environments. A copy stays as it is."""

    def __init__(
        self,
        model: Any,
        seed: int | None,
        greedy: bool | None,
        temperature: float | None,
        observation: Observation | None,
    ) -> None:
        greedy = temperature is None if greedy is None else greedy
        super().__init__(seed, temperature_of(greedy, temperature))
        self.name, self._model, self._observation = type(model).__name__, model, observation
        self._followed: tuple[Any, ...] = ()
        self._follow()

    def _follow(self) -> None:
        if (model := self._model) is None:
            return
        env, policy = getattr(model, "env", None), getattr(model, "policy", None)
        now = env, policy, getattr(model, "_last_obs", None) is None
        if list(map(id, now)) != list(map(id, self._followed)):
            module, self._inputs, _ = TrainedModel.of(model, self._observation)
            self._network, self._followed = TorchNetwork(module), now

    def logits(self, views: Views) -> Array:
        self._follow()
        return super().logits(views)

    def __getstate__(self) -> bytes:
        # Unlike a deep copy, a pickle takes the tensors that a policy keeps from its last update.
        self._follow()
        return bytes(cloudpickle.dumps(vars(self) | {"_model": None, "_followed": ()}))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


def as_agent(
    model: Any,
    seed: int | None = None,
    temperature: float | None = None,
    *,
    greedy: bool | None = None,
    observation: Observation | None = None,
) -> SoftmaxAgent:
    """Make an agent that plays a Stable-Baselines3 model's own moves, among the legal actions.

    It always uses the model's latest weights and its present `VecNormalize`. A copy or a pickle of
    the agent stays as the model was at that moment.

    Args:
        model: A model of PPO, A2C, DQN or one of their variants, with its environment.
        seed: The seed of its random draws in `act`.
        temperature: It draws its moves from `softmax(logits / temperature)`.
        greedy: Whether it always plays its best action. By default it does, unless it is given a
            temperature. `greedy=False` is a temperature of 1.
        observation: What the model reads. It is needed only if an error asks for it.

    Returns:
        The agent. It plays many games in one call, and has `probabilities(view)`.

    Raises:
        ValueError: If the agent would not make the model's own moves, for example because a
            wrapper changes the observations or the model has lost its `VecNormalize`.
    """
    return _ModelAgent(model, seed, greedy, temperature, observation)


def load_agent(
    path: str | os.PathLike[str],
    seed: int | None = None,
    temperature: float | None = None,
    *,
    greedy: bool | None = None,
    observation: Observation | None = None,
) -> SoftmaxAgent:
    """Make the agent of a file that `model.save` wrote, as `as_agent` would.

    Like Stable-Baselines3's own `load`, this unpickles the file, which can run any code. To share
    an agent, use `save_policy`.

    Args:
        path: The file.
        seed: The seed of its random draws in `act`.
        temperature: It draws its moves from `softmax(logits / temperature)`.
        greedy: Whether it always plays its best action. By default it does, unless it is given a
            temperature. `greedy=False` is a temperature of 1.
        observation: What the model reads. It is needed only if an error asks for it.

    Returns:
        The agent.

    Raises:
        ValueError: If the file is not such a model, or if the model was trained under a
            `VecNormalize` or another wrapper that the file does not hold.
    """
    data, parameters, _ = load_from_zip_file(user_path(path), device="cpu")
    if not data or "policy" not in parameters:
        raise ValueError(f"{os.fspath(path)} is not a model saved by Stable-Baselines3")
    stored: Any = parameters["policy"]
    weights = {name.replace("_orig_mod.", ""): one for name, one in stored.items()}  # if compiled
    try:
        # SB3's own `load` would need the algorithm's class, and would reseed the global generators.
        with torch.random.fork_rng(devices=[]):
            shape = data["observation_space"], data["action_space"]
            policy = data["policy_class"](*shape, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights)
    except Exception as error:
        raise ValueError(
            f"the policy in {os.fspath(path)} cannot be built ({type(error).__name__}: {error}). "
            "Load it with its algorithm's own `load`, and give it to as_agent or save_policy"
        ) from error
    model = SimpleNamespace(**data | {"policy": policy, "env": None})
    agent = _ModelAgent(model, seed, greedy, temperature, observation)
    agent.name = type(policy).__name__
    return agent

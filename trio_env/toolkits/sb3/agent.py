"""A Stable-Baselines3 model as an agent."""

import copy
import os
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file

from trio_env._native.structs import Array
from trio_env._util.files import user_path
from trio_env.agents.softmax import SoftmaxAgent, temperature_of
from trio_env.envs.spaces import action_space
from trio_env.observation.inputs import INPUTS, InputSet
from trio_env.observation.views import Views


class _ModelAgent(SoftmaxAgent):
    def __init__(self, model: Any, seed: int | None, temperature: float) -> None:
        super().__init__(seed, temperature)
        self.name = type(model).__name__
        self._policy = policy = getattr(model, "policy", model)
        if not isinstance(policy, BasePolicy) or policy.action_space != action_space():
            raise ValueError(f"expected an SB3 model that was made for Trio, not a {self.name}")
        if hasattr(policy, "lstm_actor"):
            raise ValueError(
                "a recurrent model needs a BatchAgent that keeps its state in views.memory"
            )
        env = None if model is policy else model.get_env()
        self._inputs = _inputs_for(policy.observation_space, env)
        self.reads_history = self._inputs.reads_choices
        self._normalizer = None if model is policy else model.get_vec_normalize_env()

    def __deepcopy__(self, copies: dict[int, Any]) -> "_ModelAgent":
        # A policy keeps its last distribution, whose tensors torch cannot copy after an update.
        last = getattr(getattr(self._policy, "action_dist", None), "distribution", None)
        copies[id(last)] = None
        copied = copies[id(self)] = copy.copy(self)
        vars(copied).update(copy.deepcopy(vars(self), copies))
        return copied

    @torch.no_grad()
    def logits(self, views: Views) -> Array:
        policy, seen = self._policy, self._inputs.encode(views)
        if isinstance(policy.observation_space, spaces.Dict):
            parts = {"observation": seen, "action_mask": views.action_mask}
            seen = {name: parts[name] for name in policy.observation_space}  # type: ignore[assignment]
        if self._normalizer is not None:
            seen = self._normalizer.normalize_obs(seen)
        was_training = policy.training
        policy.set_training_mode(False)
        try:
            return _scores(policy, policy.obs_to_tensor(seen)[0]).cpu().numpy()
        finally:
            policy.set_training_mode(was_training)


def _scores(policy: Any, seen: Any) -> torch.Tensor:
    if hasattr(policy, "q_net"):
        return policy.q_net(seen)
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(seen).mean(1)
    return policy.get_distribution(seen).distribution.logits


def _inputs_for(space: Any, env: Any) -> InputSet:
    """The env's own come first, since they may have another reader."""
    if isinstance(space, spaces.Dict):
        if others := sorted(space.keys() - {"observation", "action_mask"}):
            raise ValueError(f"this model reads {', '.join(others)}, which no agent is shown")
        space = space["observation"]
    own = vars(env.unwrapped).get("_inputs") if env else None
    for inputs in filter(None, (own, *INPUTS.values())):
        if space.shape == (inputs.size,):
            return inputs
    sizes = ", ".join(f"{inputs.name} has {inputs.size}" for inputs in INPUTS.values())
    raise ValueError(
        f"this model reads observations of shape {space.shape}, but {sizes} values. "
        "For observations of your own, use NetworkAgent"
    )


def as_agent(
    model: Any,
    seed: int | None = None,
    *,
    greedy: bool | None = None,
    temperature: float | None = None,
) -> SoftmaxAgent:
    """`model` as an agent that plays only legal actions, always with the model's latest weights.

    It is greedy, unless it is given `greedy=False` or a temperature. `copy.deepcopy` freezes it.
    """
    greedy = temperature is None if greedy is None else greedy
    return _ModelAgent(model, seed, temperature_of(greedy, temperature))


def load_agent(
    path: str | os.PathLike[str], seed: int | None = None, temperature: float = 0.0
) -> SoftmaxAgent:
    """The agent of a model that `model.save(path)` wrote. Like SB3's `load`, this unpickles."""
    data, parameters, _ = load_from_zip_file(user_path(path), device="cpu")
    if not data or "policy" not in parameters:
        raise ValueError(f"{os.fspath(path)} is not a model saved by Stable-Baselines3")
    # SB3's own `load` would need the algorithm's class, and would reseed the global generators.
    with torch.random.fork_rng(devices=[]):
        shape = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*shape, lambda _: 0.0, **data["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    return _ModelAgent(policy, seed, temperature)

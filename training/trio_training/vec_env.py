"""A native Stable-Baselines3 VecEnv over a batch, with the opponents stepped inside it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from trio_env.engine.streams import Key, Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.envs.seat_batch import LEARNER, SeatBatch
from trio_env.envs.spaces import action_space, observation_space, unit_box
from trio_env.observation.encoders import masks_of
from trio_env.observation.layout import STATE_LAYOUT
from trio_env.observation.truth import encode_states
from trio_env.policies.kinds import inputs_of
from trio_training.config import NetworkConfig

# The start of `state()`, which holds the hidden cards. The learner is seat 0, as `state()` counts.
SECRETS = slice(0, STATE_LAYOUT["all_next"].stop)


class TrioVecEnv(VecEnv):
    """One learner seat in each game. Its observation is what `network` reads."""

    render_mode = None

    def __init__(
        self,
        batch: SeatBatch,
        network: NetworkConfig,
        key: Key,
        on_results: Callable[[Array, Array], None] = lambda lineups, payoffs: None,
    ) -> None:
        """`on_results` hears who sat in the games that end, and the learner's payoffs."""
        self._on_results = on_results
        self.batch = batch
        self.next_lanes: Array | None = branch(key, batch.games.all)  # for the next reset
        self.reward_per_trio = 0.0
        self._network = network
        space = observation_space(inputs_of(network.kind, network.observation).size)
        if network.kind != "mlp":
            space["observation"] = spaces.Box(-np.inf, np.inf, space["observation"].shape)
        if network.critic_sees_state:
            space["state"] = unit_box(SECRETS.stop)
        super().__init__(len(batch.games), space, action_space())

    def seed(self, seed: int | None = None) -> list[int | None]:
        self.next_lanes = branch(root_key(seed, Purpose.TRAINING), self.batch.games.all)
        return [seed] * self.num_envs

    def reset(self) -> dict[str, Array]:
        self.batch.reset(self.next_lanes)
        self.next_lanes = None
        self._leads = np.zeros(self.num_envs)
        return self._observe_all()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[dict[str, Any]]]:
        outcome = self.batch.step(self._actions)
        leads = self._trio_leads()
        rewards = outcome.rewards + self.reward_per_trio * (leads - self._leads)
        dones = outcome.terminated | outcome.truncated
        self._leads = np.where(dones, 0.0, leads)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(dones)
        if len(ended):
            self._on_results(self.batch.seating.agent_of[ended], outcome.rewards[ended])
            last = self._observe(ended)
            for row, index in enumerate(ended.tolist()):
                infos[index] = {
                    "terminal_observation": {name: values[row] for name, values in last.items()},
                    "TimeLimit.truncated": bool(outcome.truncated[index]),
                }
            self.batch.restart(ended)
        return self._observe_all(), rewards.astype(np.float32), dones, infos

    def _trio_leads(self) -> Array:
        """The learner's side's trios less the other sides' mean, which sums to zero over sides."""
        public = self.batch.games.public
        trios = np.bitwise_count(public["trios"]).astype(float)
        own = trios[:, LEARNER]
        return np.asarray(own - (trios.sum(1) - own) / (public["rules"]["num_sides"] - 1))

    def _observe(self, indices: Array) -> dict[str, Array]:
        views, network = self.batch.views(indices), self._network
        masks = masks_of(views)
        inputs = inputs_of(network.kind, network.observation)._encode(views)
        observation = {"observation": inputs, "action_mask": masks}
        if network.critic_sees_state:
            observation["state"] = encode_states(self.batch.games.records.take(indices))[:, SECRETS]
        return observation

    def _observe_all(self) -> dict[str, Array]:
        observation = self._observe(self.batch.games.all)
        self._masks = observation["action_mask"].astype(bool)
        return observation

    def action_masks(self) -> Array:
        return self._masks

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return list(getattr(self, method_name)(*args, **kwargs)[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass

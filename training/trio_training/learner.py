"""The model, its games and its league: all that one round of training changes."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.envs.seat_batch import SeatBatch
from trio_env.games.seating import AgentError
from trio_env.policies.file import Description, Policy
from trio_training.config import MAX_ROLLOUT, Config
from trio_training.league import League
from trio_training.policies import build_model
from trio_training.vec_env import TrioVecEnv


class Schedule(NamedTuple):
    """The settings that change during a run."""

    learning_rate: float
    entropy: float
    reward_per_trio: float

    @classmethod
    def at(cls, steps: int, config: Config) -> Self:
        ppo, shaping, done = config.ppo, config.shaping, steps / config.steps
        span = (ppo.decays_from, 1)
        return cls(
            float(np.interp(done, span, (ppo.learning_rate, ppo.final_learning_rate))),
            float(np.interp(done, span, (ppo.entropy, ppo.final_entropy))),
            shaping.per_trio * max(1 - done / shaping.fades_by, 0.0),
        )


class Learner:
    def __init__(self, config: Config, steps: int = 0, worker: int = 0) -> None:
        """Deals and random draws follow from the seed and `steps`, so a resume gets new ones."""
        self.config = config
        key = root_key(config.seed, Purpose.TRAINING, steps)
        if worker:
            key = branch(key, MAX_ROLLOUT + worker)  # past the branches that the games take
        set_random_seed(int(key) % 2**32)  # Stable-Baselines3 draws from the global generators
        self.league = League(config)
        agents = self.league.agents(Policy(self._description(0, 1.0), {}))
        games = config.ppo.games // config.workers
        batch = SeatBatch(games, self.league.tables, agents, self.league)
        self.env = TrioVecEnv(batch, config.network, key, self.league.note_results)
        self.model: Any = build_model(config, self.env)
        self.model.num_timesteps = steps
        self.model.set_logger(Logger(None, []))
        # `learn` would make a new one each time, in a cycle of references that keeps observations.
        self._callback = ConvertCallback(None)
        self.league.own[0].set_policy(self.export())

    @property
    def steps(self) -> int:
        return int(self.model.num_timesteps)

    def _description(self, steps: int, temperature: float) -> Description:
        return Description(
            network=self.config.network.kind,
            observation=self.config.network.observation,
            tables=tuple(self.config.tables),
            temperature=temperature,
            steps=steps,
        )

    def export(self) -> Policy:
        """The actor alone, as it is now."""
        tensors = self.model.policy.actor.state_dict()
        weights = {name: tensor.numpy().copy() for name, tensor in tensors.items()}
        return Policy(self._description(self.steps, self.config.network.temperature), weights)

    def learn_one_rollout(self, schedule: Schedule) -> None:
        """Play this worker's share of a rollout and learn from it. `steps` counts all shares."""
        ppo, model, before = self.config.ppo, self.model, self.steps
        model.lr_schedule = lambda _: schedule.learning_rate
        model.ent_coef = schedule.entropy
        self.env.reward_per_trio = schedule.reward_per_trio
        self.league.update(self.export(), before)
        share = self.env.num_envs * ppo.rollout_steps
        try:
            model.learn(share, self._callback, log_interval=None, reset_num_timesteps=False)
        except AgentError as error:
            name = self.league.names[error.agent]
            raise ValueError(f"{name} failed at move {error.move}: {error.cause}") from error
        model.num_timesteps = before + ppo.games * ppo.rollout_steps
        model.logger.record("train/entropy_weight", model.ent_coef)
        model.logger.record("train/reward_per_trio", self.env.reward_per_trio)
        for name, payoff in self.league.payoffs_by_name().items():
            model.logger.record(f"payoff/{name}", payoff)

    def tensors(self) -> dict[str, torch.Tensor]:
        """The weights, the optimiser and the league, by name."""
        policy, league = self.model.policy, self.league
        tensors = {f"model/{name}": value for name, value in policy.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        for slot, agent in enumerate(league.own):
            weights = agent.policy.weights.items()
            tensors |= {f"league/{slot}/{name}": torch.tensor(value) for name, value in weights}
        frozen_at = [agent.policy.description.steps for agent in league.own]
        return tensors | {
            "frozen_at": torch.tensor(frozen_at),
            "mean_payoffs": torch.tensor(league.mean_payoffs),
            "snapshots_taken": torch.tensor(league.snapshots_taken),
        }

    def restore(self, tensors: dict[str, torch.Tensor]) -> None:
        def under(prefix: str) -> dict[str, torch.Tensor]:
            names = (name for name in tensors if name.startswith(prefix))
            return {name.removeprefix(prefix): tensors[name] for name in names}

        policy, league = self.model.policy, self.league
        policy.load_state_dict(under("model/"))
        indices = range(len(list(policy.parameters())))
        state = {index: moments for index in indices if (moments := under(f"optimizer/{index}/"))}
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})
        for slot, steps in enumerate(tensors["frozen_at"].tolist()):
            weights = {name: value.numpy() for name, value in under(f"league/{slot}/").items()}
            description = self._description(steps, self.config.network.temperature)
            league.own[slot].set_policy(Policy(description, weights))
        league.mean_payoffs[:] = tensors["mean_payoffs"].numpy()
        league.snapshots_taken = int(tensors["snapshots_taken"])

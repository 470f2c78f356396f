"""The model, its games and its league: all that one round of training changes."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed
from torch import Tensor

from trio_env.engine.streams import Purpose, root_key
from trio_env.knowledge.reading.reader import Reader
from trio_env.policies.file import Description, Policy, check_storable
from trio_env.policies.kinds import inputs_of
from trio_env.toolkits.sb3 import TrioVecEnv
from trio_training.config import Config
from trio_training.league import League
from trio_training.named_agents import NamedAgents
from trio_training.policies import Diverged, build_model, make_actor
from trio_training.process import find_device

_TRAINING_TEMPERATURE = 1.0
_MOST_WARMUP = 0.25  # of a run
_WARMUP_LEARNING_RATE = 2e-3


class Schedule(NamedTuple):
    """The settings that change during a run."""

    learning_rate: float
    entropy: float
    reward_per_trio: float
    warms_up: bool  # only the critic learns

    @classmethod
    def at(cls, steps: int, config: Config) -> Self:
        ppo, shaping, done = config.ppo, config.shaping, steps / config.steps
        span = (ppo.decays_from, 1)
        return cls(
            float(np.interp(done, span, (ppo.learning_rate, ppo.final_learning_rate))),
            float(np.interp(done, span, (ppo.entropy, ppo.final_entropy))),
            shaping.per_trio * max(1 - done / shaping.fades_by, 0.0),
            steps < ppo.critic_warmup and steps + ppo.rollout <= _MOST_WARMUP * config.steps,
        )


class _TellLeague(BaseCallback):
    def __init__(self, league: League) -> None:
        super().__init__()
        self._league = league

    def _on_step(self) -> bool:
        ended = [self.locals["infos"][index] for index in np.flatnonzero(self.locals["dones"])]
        self._league.note_results(*([one[key] for one in ended] for key in ("opponent", "payoff")))
        return True


class Learner:
    def __init__(
        self,
        config: Config,
        agents: NamedAgents,
        steps: int = 0,
        worker: int = 0,
        init: Policy | None = None,
        reader: Reader | None = None,
    ) -> None:
        """Deals and random draws follow from the seed and `steps`, so a resume gets new ones.

        `reader` is the one with which the run began.
        """
        self.inputs = inputs_of(config.network.kind, config.network.observation)
        if chosen := reader or config.network.reader or (init and init.reader):
            self.inputs = self.inputs.with_reader(chosen)
        self.reader = self.inputs.reader if self.inputs.reads_choices else None
        self.config, self.agents, self.steps = config, agents, steps
        seed = int(root_key(config.seed, Purpose.TRAINING, steps, worker))
        device = find_device(config.device)
        set_random_seed(seed % 2**32)  # Stable-Baselines3 draws from the global generators
        self.actor = make_actor(config.network)
        if init is not None:
            self._start_from(init)
        first_policy = Policy(self.description(0), self._weights(), self.reader)
        check_storable(first_policy)
        self.league = League(config, agents, first_policy)
        self.env = self._make_env(seed, worker)
        self.model: Any = build_model(config, self.actor, self.env, device, worker)
        self.model.set_logger(Logger(None, []))
        self._callback = _TellLeague(self.league)
        self._trained = [one for one in self.model.policy.parameters() if one.requires_grad]
        self.sum_over_workers: Callable[[Tensor], Tensor] | None = None
        learner = weakref.proxy(self)  # so that a sweep frees each run's memory at once
        self.model.policy.optimizer.register_step_pre_hook(lambda *_: learner._prepare_gradients())

    def with_reader(self, reader: Reader) -> "Learner":
        """The same network, before it has trained, on another reader."""
        return Learner(self.config, self.agents, init=self.export(), reader=reader)

    def _start_from(self, init: Policy) -> None:
        try:
            weights = {name: torch.tensor(value) for name, value in init.weights.items()}
            self.actor.saved().load_state_dict(weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            message = f"init = {self.config.init!r} does not fit the network: {cause}"
            raise ValueError(message) from error

    def _make_env(self, seed: int, worker: int) -> TrioVecEnv:
        config, network = self.config, self.config.network
        return TrioVecEnv(
            config.share_of(config.ppo.games, worker),
            tables=config.tables,
            max_turns=config.max_turns,
            observation=self.inputs,
            extras=("action_mask", "hidden_cards")[: 1 + network.critic_sees_state],
            opponents=self.league.opponents(),
            partner=self.league.partners(),
            trio_reward=config.shaping.per_trio,
            illegal_action="raise",
            seed=seed,
        )

    def description(self, steps: int, temperature: float = _TRAINING_TEMPERATURE) -> Description:
        return Description(
            network=self.config.network.kind,
            observation=self.config.network.observation,
            tables=tuple(self.config.tables),
            temperature=temperature,
            steps=steps,
        )

    def _weights(self) -> dict[str, Any]:
        try:
            tensors = self.actor.saved().state_dict().items()
            return {name: tensor.cpu().numpy().copy() for name, tensor in tensors}
        except (TypeError, AttributeError) as error:
            raise ValueError(f"a policy cannot hold this network's state: {error}") from error

    def export(self) -> Policy:
        """The actor alone, as it is saved."""
        description = self.description(self.steps, self.config.network.temperature)
        return Policy(description, self._weights(), self.reader)

    def learn_one_rollout(self, schedule: Schedule) -> None:
        """Play this worker's share of a rollout and learn from it. `steps` counts all shares."""
        model, league = self.model, self.league
        self._follow(schedule)
        league.update(Policy(self.description(self.steps), self._weights(), self.reader))
        self.env.set_opponents(league.opponents())
        self.env.set_partner(league.partners())
        # Our policies find their masks in the observation, which is faster than asking the env.
        options = {} if self.actor.memory_shape else {"use_masking": False}
        model.learn(
            1, callback=self._callback, log_interval=None, reset_num_timesteps=False, **options
        )
        self.steps += self.config.ppo.rollout
        model.logger.record("train/entropy_weight", schedule.entropy)
        model.logger.record("train/reward_per_trio", schedule.reward_per_trio)
        for name, payoff in league.payoffs_by_name().items():
            model.logger.record(f"payoff/{name}", payoff)

    def _follow(self, schedule: Schedule) -> None:
        saved = set(self.actor.saved().parameters())
        # A network that gives its own values has no fresh critic.
        warms_up = schedule.warms_up and not saved.issuperset(self._trained)
        for parameter in self._trained:
            parameter.requires_grad = not (warms_up and parameter in saved)
        learning_rate = _WARMUP_LEARNING_RATE if warms_up else schedule.learning_rate
        self.model.lr_schedule = lambda _: learning_rate
        self.model.ent_coef = schedule.entropy
        self.env.set_trio_reward(schedule.reward_per_trio)

    def _prepare_gradients(self) -> None:
        """Average them, then clip them, so that several workers step as one with a whole batch."""
        learning = [parameter for parameter in self._trained if parameter.requires_grad]
        # A user's module may leave a parameter unused in one worker's batch alone.
        own = [torch.zeros_like(one) if one.grad is None else one.grad for one in learning]
        gradient = torch.cat([one.flatten() for one in own])
        if self.sum_over_workers is not None:
            share = self.env.num_envs / self.config.ppo.games
            gradient = self.sum_over_workers((share * gradient).cpu()).to(gradient.device)
        norm = float(torch.linalg.vector_norm(gradient))
        if not np.isfinite(norm):
            raise Diverged("the gradients")
        if norm > (limit := self.config.ppo.max_grad_norm):
            gradient = gradient * (limit / norm)
        parts = gradient.split([one.numel() for one in own])
        for parameter, old, part in zip(learning, own, parts, strict=True):
            parameter.grad = old.copy_(part.view(old.shape))

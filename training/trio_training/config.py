"""The settings of a training run."""

import difflib
import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from trio_env import TABLES, Settings
from trio_env.engine.settings import MAX_TURNS_LIMIT

CONFIG_FORMAT = 3
MAX_ROLLOUT = 2**20  # steps kept in memory at once
SELF, SNAPSHOTS = "self", "snapshots"
# What Stable-Baselines3 calls a setting -> our name for it.
SB3_NAMES = {
    "total_timesteps": "steps",
    "ppo.n_envs": "ppo.games",
    "ppo.n_steps": "ppo.rollout_steps",
    "ppo.n_epochs": "ppo.epochs",
    "ppo.ent_coef": "ppo.entropy",
    "ppo.vf_coef": "ppo.value_weight",
}


def _whole_floats_as_ints(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _names_as_equal_weights(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(map(str, names), 1.0) if isinstance(names, list) else value


Whole = Annotated[int, BeforeValidator(_whole_floats_as_ints)]  # so that 1e6 is a count
Count = Annotated[Whole, Field(ge=1, le=10**15)]
Share = Annotated[float, Field(ge=0, le=1)]
Mix = Annotated[
    dict[str, Annotated[float, Field(gt=0, le=1e9)]],
    BeforeValidator(_names_as_equal_weights),
    Field(min_length=1),
]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = [name for name in _all_keys() if name.rpartition(".")[2] == key]
                close += difflib.get_close_matches(str(key), cls.model_fields, n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise ValueError(f"unknown key {key!r}{hint}; use {', '.join(cls.model_fields)}")
        return values


class NetworkConfig(Section):
    kind: str = "scorer"  # one of KINDS, or module:factory
    observation: str = "belief"
    reader: str | None = None  # a reader's name or file; by default init's, or else reading-v1
    reader_games: Whole = Field(default=0, ge=0, le=2_000_000)  # to tune it to the opponents on
    width: Whole = Field(default=64, ge=4, le=4096)  # with a user's network, the critic's
    critic_sees_state: bool = False
    temperature: float = Field(default=0.25, ge=0, le=100)  # of the saved policy alone

    @pydantic.model_validator(mode="after")
    def _check_level(self) -> Self:
        if not self.reads_choices and self.reader is not None:
            raise ValueError('a reader needs inputs that read choices: observation = "scorer-v2"')
        return self

    @property
    def reads_choices(self) -> bool:
        from trio_env.policies.kinds import inputs_of

        return inputs_of(self.kind, self.observation).reads_choices


class PPOConfig(Section):
    games: Count = 512
    rollout_steps: Count = 32
    batch_size: Whole = Field(default=1024, ge=2)
    epochs: Count = 2
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip_range: float = Field(default=0.2, gt=0)
    value_weight: float = Field(default=0.5, ge=0)
    max_grad_norm: float = Field(default=0.5, gt=0)
    # Each keeps its first value for this share of the run, then moves linearly to its final one.
    decays_from: float = Field(default=0.0, ge=0, lt=1)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    entropy: float = Field(default=0.02, ge=0)
    final_entropy: float = Field(default=0.002, ge=0)
    critic_warmup: Whole = Field(default=0, ge=0)  # first steps in which only the critic learns

    @property
    def rollout(self) -> int:
        return self.games * self.rollout_steps

    @pydantic.model_validator(mode="after")
    def _check_sizes(self) -> Self:
        rollout = self.rollout
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"games × rollout_steps is past the limit of {MAX_ROLLOUT:,}")
        if rollout % self.batch_size:
            raise ValueError(f"batch_size must divide games × rollout_steps, which is {rollout}")
        return self


class ShapingConfig(Section):
    per_trio: float = Field(default=0.0, ge=0, le=1000)
    fades_by: float = Field(default=0.5, gt=0, le=1)  # the share of the run after which it is 0


class LeagueConfig(Section):
    snapshot_every: Count = 500_000
    pool_size: Whole = Field(default=6, ge=1, le=64)


class EvaluationConfig(Section):
    every: Count = 250_000
    against: str = "bayes"
    deals: Count = 500  # in all, shared among the tables
    final_against: list[str] = Field(default=["random", "forgetful", "memory", "bayes"])
    final_deals: Count = 2000  # on each table
    final_max_turns: Whole = Field(default=10_000, ge=1, le=MAX_TURNS_LIMIT)


class Config(Section):
    version: Literal[1, 2, 3] = 3
    seed: Whole = Field(default=0, ge=0, lt=2**64)
    steps: Count = 1_000_000
    init: str | None = None  # the spec of a saved policy to start from
    imitate: str | None = Field(default=None, min_length=1)  # whose moves the network learns first
    device: str = "cpu"
    workers: Whole = Field(default=1, ge=1, le=256)
    threads: Whole = Field(default=2, ge=1, le=256)  # torch's, shared among a machine's workers
    checkpoint_every: Count = 100_000
    tables: Mix = Field(default={"simple-3": 1.0})
    max_turns: Whole = Field(default=300, ge=1, le=MAX_TURNS_LIMIT)
    opponents: Mix = Field(default={"bayes": 1.0})
    partner: Mix = Field(default={SELF: 1.0})
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    ppo: PPOConfig = PPOConfig()
    shaping: ShapingConfig = ShapingConfig()
    league: LeagueConfig = LeagueConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @pydantic.model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.share_of(self.ppo.batch_size, self.workers - 1) < 2:
            raise ValueError(
                f"{self.workers} workers cannot share ppo.games ({self.ppo.games}) and "
                f"ppo.batch_size ({self.ppo.batch_size}). Give both a common divisor of at least "
                f"{self.workers}, and leave each worker 2 or more of a batch"
            )
        return self

    def share_of(self, count: int, worker: int) -> int:
        """Of the games or of a batch. Both are cut alike, so all workers make as many updates."""
        parts = math.gcd(self.ppo.games, self.ppo.batch_size)
        return count // parts * len(range(worker, parts, self.workers))

    @pydantic.field_validator("tables")
    @classmethod
    def _check_tables(cls, tables: dict[str, float]) -> dict[str, float]:
        named = {Settings.from_name(name).name: tables[name] for name in tables if name != "all"}
        if len(named) + ("all" in tables) < len(tables):
            raise ValueError(f"two of these names are for one table: {', '.join(tables)}")
        return (dict.fromkeys(TABLES, tables["all"]) if "all" in tables else {}) | named

    @pydantic.field_serializer("partner")
    def _name_a_lone_partner(self, partner: dict[str, float]) -> str | dict[str, float]:
        return next(iter(partner)) if list(partner.values()) == [1] else partner

    def settings(self, max_turns: int | None = None) -> list[Settings]:
        """Of each table, by default with the limit on turns that training has."""
        return [Settings.from_name(name, max_turns or self.max_turns) for name in self.tables]

    @property
    def has_teams(self) -> bool:
        return any(table.teams for table in self.settings())

    @property
    def named_players(self) -> list[str]:
        """The specs among the opponents and partners."""
        return sorted({*self.opponents, *self.partner} - {SELF, SNAPSHOTS})

    @property
    def named_opponents(self) -> list[str]:
        return sorted(self.opponents.keys() - {SELF, SNAPSHOTS})

    @property
    def tunes_its_reader(self) -> bool:
        network = self.network
        return bool(network.reader_games and network.reads_choices and self.named_opponents)

    def idle_settings(self) -> Iterator[str]:
        """Why each setting that differs from its default, and yet changes nothing, does not."""
        has_snapshots = SNAPSHOTS in self.opponents | self.partner
        if not self.has_teams and self.partner.keys() != {SELF}:
            yield "partner has no effect, since none of the tables has teams"
        if not has_snapshots and self.league != LeagueConfig():
            yield f"[league] has no effect, since {SNAPSHOTS!r} is not an opponent or a partner"
        if has_snapshots and self.league.snapshot_every >= self.steps:
            yield f"{SNAPSHOTS!r} plays as {SELF!r}: the run ends before league.snapshot_every"
        if self.network.reader_games and not self.tunes_its_reader:
            yield "network.reader_games has no effect without scorer-v2 and a named opponent"
        if not self.shaping.per_trio and self.shaping != ShapingConfig():
            yield "shaping.fades_by has no effect, since shaping.per_trio is 0"

    def flattened(self) -> dict[str, Any]:
        """Every setting, by the key that `--set` takes."""
        settings: dict[str, Any] = {}
        for key, value in self:
            if isinstance(value, Section):
                settings |= {f"{key}.{name}": one for name, one in value}
            else:
                settings[key] = value
        return settings


def _all_keys() -> list[str]:
    return [*Config().flattened(), *SB3_NAMES]

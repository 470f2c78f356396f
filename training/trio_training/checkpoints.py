"""Checkpoints: one safetensors file with all that a run needs to go on."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self

import pydantic
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from trio_env._native.structs import Array
from trio_env._util.files import atomic_write
from trio_env.arena.reports.curves import Curve
from trio_env.policies.file import Policy, reader_among, reader_tensors
from trio_training.config import Config
from trio_training.exporter import check_same_code
from trio_training.learner import Learner
from trio_training.named_agents import NamedAgents, aliases_in
from trio_training.policies import Diverged

_KEY = "trio_checkpoint"
_ANSWERS = "answers"  # of a user's network to fixed positions; since format 3
_ILLEGAL = torch.finfo(torch.float32).min  # stands for -inf among the answers
_ALIASES_IN_FORMAT_1 = {"champion": "champion-v1"}
_DAMAGE = (safetensors.SafetensorError, ValueError, LookupError, TypeError)


class CurvePoint(pydantic.BaseModel):
    steps: int
    seconds: float
    times_fair_share: float
    margin95: float
    truncated: float = 0.0  # the share of the validation games that were cut off


class Progress(pydantic.BaseModel):
    steps: int = pydantic.Field(default=0, ge=0)
    seconds: float = 0.0  # spent learning, without evaluation
    curve: list[CurvePoint] = []

    def as_curve(self) -> Curve:
        return Curve(*([getattr(point, name) for point in self.curve] for name in Curve._fields))


class _Header(Progress):
    format_version: Literal[1, 2, 3] = 3
    agents: dict[str, str] | None = None  # each named agent's fingerprint; format 1 has none


class Checkpoint(NamedTuple):
    header: str
    tensors: dict[str, Tensor]

    @classmethod
    def of(cls, learner: Learner, progress: Progress, answers: Array | None = None) -> Self:
        header = _Header(**dict(progress), agents=learner.agents.fingerprints)
        tensors = tensors_of(learner)
        if answers is not None:
            tensors[_ANSWERS] = torch.tensor(answers).nan_to_num(neginf=_ILLEGAL)
        return cls(header.model_dump_json(), tensors)

    def save(self, path: Path) -> None:
        if not all(tensor.isfinite().all() for tensor in self.tensors.values()):
            raise Diverged("the weights")
        atomic_write(path, safetensors.torch.save(self.tensors, {_KEY: self.header}))


def saved_steps(path: Path) -> int:
    """0 for a checkpoint that is absent or damaged."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            return _Header.model_validate_json(file.metadata()[_KEY]).steps
    except (OSError, *_DAMAGE):
        return 0


def load_checkpoint(path: Path, config: Config) -> tuple[Learner, Progress]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header, names = _Header.model_validate_json(file.metadata()[_KEY]), file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
        stored = header.agents
        answers = tensors.pop(_ANSWERS, None)
        aliases = _ALIASES_IN_FORMAT_1 if stored is None else aliases_in(stored)
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, or not a checkpoint of format 1, 2 or 3") from error
    agents = NamedAgents(config.model_copy(update={"imitate": None}), aliases)  # that is over
    if changed := agents.changed_since(stored or agents.fingerprints):
        raise ValueError(
            f"an opponent or partner has changed since {path} was saved: "
            f"{', '.join(changed)}. Put it back, or start a new run from this one "
            f"with init={path.parent}"
        )
    with _blaming(path):
        reader = reader_among(tensors) if config.network.reads_choices else None
    learner = Learner(config, agents, header.steps, reader=reader)
    with _blaming(path):
        restore(learner, tensors)
    if answers is not None:
        check_same_code(learner.export(), answers.where(answers > _ILLEGAL, -torch.inf).numpy())
    return learner, Progress(steps=header.steps, seconds=header.seconds, curve=header.curve)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or not this config's checkpoint: {error}") from error


def tensors_of(learner: Learner) -> dict[str, Tensor]:
    """Copies of the weights, optimiser, league and reader, whose shapes a config fixes."""
    policy, league = learner.model.policy, learner.league
    tensors = {f"model/{name}": value for name, value in policy.state_dict().items()}
    for index, parameter in enumerate(policy.parameters()):
        zeros = torch.zeros_like(parameter)
        unused = {"step": torch.zeros((), device="cpu"), "exp_avg": zeros, "exp_avg_sq": zeros}
        moments = policy.optimizer.state.get(parameter) or unused
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    for slot, agent in enumerate(league.own):
        tensors |= {f"league/{slot}/{name}": one for name, one in agent.policy.weights.items()}
    tensors |= reader_tensors(learner.inputs) | {
        "frozen_at": [agent.policy.description.steps for agent in league.own],
        "mean_payoffs": league.mean_payoffs,
        "snapshots_taken": league.snapshots_taken,
    }
    return {
        name: torch.as_tensor(value, device="cpu").clone(memory_format=torch.contiguous_format)
        for name, value in tensors.items()
    }


def restore(learner: Learner, stored: dict[str, Tensor]) -> None:
    """Raise a ValueError, before anything is changed, unless every tensor fits."""
    policy, league, expected = learner.model.policy, learner.league, tensors_of(learner)
    tensors = _with_empty_slots(stored, expected)
    _check_tensors(tensors, expected)
    policy.load_state_dict(_under("model/", tensors))
    count = len(list(policy.parameters()))
    state = {index: _under(f"optimizer/{index}/", tensors) for index in range(count)}
    policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})
    for slot, steps in enumerate(tensors["frozen_at"].tolist()):
        weights = {name: one.numpy() for name, one in _under(f"league/{slot}/", tensors).items()}
        league.own[slot].set_policy(Policy(learner.description(steps), weights, learner.reader))
    league.mean_payoffs[:] = tensors["mean_payoffs"].numpy()
    league.snapshots_taken = int(tensors["snapshots_taken"])


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def _with_empty_slots(stored: dict[str, Tensor], fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """Format 1 has no weights for the places in the pool that await their first snapshot."""
    frozen_at = stored["frozen_at"].flatten().tolist() if "frozen_at" in stored else []
    empty = tuple(f"league/{slot}/" for slot, steps in enumerate(frozen_at) if not steps)
    return {name: tensor for name, tensor in fresh.items() if name.startswith(empty)} | stored


def _check_tensors(tensors: dict[str, Tensor], expected: dict[str, Tensor]) -> None:
    """torch's fused optimiser would write past the end of a moment that is too short."""
    for name in sorted(tensors.keys() | expected.keys()):
        found, wanted = (
            f"{one[name].dtype} {list(one[name].shape)}" if name in one else "absent"
            for one in (tensors, expected)
        )
        if found != wanted:
            raise ValueError(f"its {name} is {found}, and should be {wanted}")
        if not tensors[name].isfinite().all():
            raise ValueError(f"its {name} is not finite")

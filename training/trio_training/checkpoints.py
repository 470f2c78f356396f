"""Checkpoints: one safetensors file with all that a run needs to go on."""

from pathlib import Path
from typing import Literal

import pydantic
import safetensors
import safetensors.torch

from trio_env.files import write_whole
from trio_training.config import Config
from trio_training.learner import Learner

_KEY = "trio_checkpoint"


class CurvePoint(pydantic.BaseModel):
    steps: int
    seconds: float
    times_fair_share: float
    margin95: float


class Progress(pydantic.BaseModel):
    format_version: Literal[1] = 1
    steps: int = 0
    seconds: float = 0.0  # spent learning, without evaluation
    curve: list[CurvePoint] = []


def save_checkpoint(path: Path, learner: Learner, progress: Progress) -> None:
    write_whole(path, safetensors.torch.save(learner.tensors(), {_KEY: progress.model_dump_json()}))


def load_checkpoint(path: Path, config: Config) -> tuple[Learner, Progress]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            progress, names = Progress.model_validate_json(file.metadata()[_KEY]), file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except (safetensors.SafetensorError, pydantic.ValidationError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or not a checkpoint of format version 1") from error
    learner = Learner(config, progress.steps)
    try:
        learner.restore(tensors)
    except (RuntimeError, KeyError, IndexError, ValueError) as error:
        raise ValueError(f"{path} does not belong to this run's config") from error
    return learner, progress

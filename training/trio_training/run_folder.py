"""The folder of one run."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from trio_env.engine.settings import ENV_VERSION
from trio_env.files import write_whole
from trio_training.config import Config, load_config

_PACKAGES = ("trio-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")
_LOCK = ".lock"
_MAY_CHANGE = ("workers", "threads")  # a run may go on on another machine


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.checkpoint = path / "checkpoint.safetensors"
        self.policy = path / "policy.safetensors"
        self.best_policy = path / "best.safetensors"
        self.curve = path / "learning_curve.png"
        self.tensorboard = path / "tensorboard"

    def check_usable(self, config: Config, resume: bool) -> None:
        """Refuse to touch files that are not this very run's."""
        if self.config.exists():
            if not resume:
                raise ValueError(f"{self.path} holds a run: add --resume, or choose another --out")
            stored, wanted = load_config(self.config).model_dump(), config.model_dump()
            if changed := [k for k in stored if stored[k] != wanted[k] and k not in _MAY_CHANGE]:
                raise ValueError(
                    f"the run in {self.path} has other settings for {', '.join(changed)}"
                )
        elif self.path.exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
            raise ValueError(f"{self.path} is not empty and holds no run: choose another --out")

    @contextlib.contextmanager
    def opened(self, config: Config) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise ValueError(f"another process is training in {self.path}") from error
        with lock:
            if not self.config.exists():
                write_whole(self.config, tomli_w.dumps(config.model_dump()).encode())
            if not (self.path / "versions.json").exists():
                versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
                system = {"python": platform.python_version(), "platform": platform.platform()}
                about = {"seed": config.seed, "env_version": ENV_VERSION} | system | versions
                self.write_json("versions.json", about)
            yield

    def write_json(self, name: str, values: dict[str, Any]) -> None:
        write_whole(self.path / name, json.dumps({"format_version": 1} | values, indent=1).encode())

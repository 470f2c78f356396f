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

from trio_env._util.files import atomic_write
from trio_env.engine.settings import ENV_VERSION
from trio_env.policies.file import read_description
from trio_training.config import CONFIG_FORMAT, Config
from trio_training.config_sources import load_config

_PACKAGES = ("trio-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")
_LOCK = ".lock"
# A run may go on on another machine, to another total, and be scored anew.
_OF_THE_MACHINE = {"workers", "threads", "device"}
_MAY_CHANGE = {"steps", *(f"evaluation.final_{key}" for key in ("against", "deals", "max_turns"))}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.checkpoint = path / "checkpoint.safetensors"
        self.policy = path / "policy.safetensors"
        self.best_policy = path / "best.safetensors"
        self.curve = path / "learning_curve.png"
        self.results = path / "results.json"
        self.tensorboard = path / "tensorboard"
        self._versions = path / "versions.json"
        self._as_found = self._last_written()

    def _last_written(self) -> list[int]:
        return [one.stat().st_mtime_ns for one in (self.config, self.checkpoint) if one.exists()]

    def check_usable(self, config: Config, resume: bool) -> None:
        """Refuse to touch files that are not this very run's."""
        if self.path.is_file():
            raise ValueError(f"{self.path} is a file: --out takes a folder")
        if not self.config.exists():
            if self.path.exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
                raise ValueError(f"{self.path} is not empty and holds no run: choose another --out")
            return
        if not resume:
            raise ValueError(f"{self.path} holds a run: add --resume, or choose another --out")
        stored = load_config(self.config)
        if changed := sorted(_differences(stored, config) - _OF_THE_MACHINE - _MAY_CHANGE):
            raise ValueError(
                f"the run in {self.path} has other settings for {', '.join(changed)}. To resume "
                f"it with its own, name no config. Or start a new run with init={self.path}"
            )
        is_ours = any(one.exists() for one in (self._versions, self.checkpoint, self.path / _LOCK))
        if not is_ours and _differences(stored, config) - _OF_THE_MACHINE:
            raise ValueError(
                f"{self.config} is not a run's, and would be replaced: edit it yourself"
            )
        outputs = (self.policy, self.best_policy, self.results, self.curve)
        if not self.checkpoint.exists() and (kept := [one for one in outputs if one.exists()]):
            raise ValueError(
                f"{self.checkpoint} is missing, so resuming would start again and overwrite "
                f"{kept[0].name}. To go on from a policy, give it as init, with another --out"
            )

    def check_resumable(self, config: Config, steps: int) -> None:
        """`steps` are the checkpoint's."""
        has_new_total = config.steps != load_config(self.config).steps
        if has_new_total and config.steps + config.ppo.rollout <= steps:
            raise ValueError(
                f"the run in {self.path} has trained {steps:,} steps already, more than "
                f"steps = {config.steps:,}. To extend it, give the new total"
            )
        try:
            policy_steps = read_description(self.policy).steps
        except ValueError:
            return  # the checkpoint gives back a policy that is lost or damaged
        if policy_steps > steps:
            raise ValueError(
                f"{self.policy} has trained {policy_steps:,} steps and the checkpoint only "
                f"{steps:,}, so resuming would overwrite it. Move it away first"
            )

    @contextlib.contextmanager
    def opened(self, config: Config) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise ValueError(f"another process is training in {self.path}") from error
        with lock:
            if self._last_written() != self._as_found:
                raise ValueError(f"another process has trained in {self.path} since this one began")
            is_new = not self.config.exists()
            if is_new or _differences(load_config(self.config), config) - _OF_THE_MACHINE:
                values = config.model_dump(exclude_none=True) | {"version": CONFIG_FORMAT}
                atomic_write(self.config, tomli_w.dumps(values).encode())
            if not self._versions.exists():
                versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
                system = {"python": platform.python_version(), "platform": platform.platform()}
                about = {"seed": config.seed, "env_version": ENV_VERSION} | system | versions
                write_json(self._versions, about)
            yield


def write_json(path: Path, values: dict[str, Any]) -> None:
    atomic_write(path, json.dumps({"format_version": 1} | values, indent=1).encode())


def _differences(one: Config, other: Config) -> set[str]:
    first, second = one.flattened(), other.flattened()
    return {key for key in first if first[key] != second[key]} - {"version"}

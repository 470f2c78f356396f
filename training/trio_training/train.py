"""`train`: what `trio-train` does, as a function."""

import os
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trio_env._util.extras import require
from trio_env._util.files import user_path
from trio_training.config import Config
from trio_training.config_sources import Override, Source, load_config, overrides_of

if TYPE_CHECKING:
    from trio_training.checkpoints import Progress
    from trio_training.group import Group
    from trio_training.run import Finished

Lead = Callable[[Config, Path, "Group | None"], "Finished"]


def train(
    config: Source | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    report: Callable[["Progress"], object] | None = None,
    **settings: Any,
) -> "Finished":
    """Train a policy with PPO and score it, as the command `trio-train` does.

    Runs that are started in several threads of one process take turns. Under torchrun, every
    process makes the same call and gets the same result, and one of them writes the folder.

    Args:
        config: The name of a bundled config, the path of a TOML file, or a dict. Without one, a
            resumed run keeps its own config and a new run takes the defaults.
        out: The run's folder. The default is a new folder in `runs/`.
        resume: Whether to go on with the run in `out`.
        report: A function that gets the run's progress at the start and after every rollout.
        **settings: Any keys of a config, such as `steps=1e5` or `ppo={"epochs": 2}`. A dict for a
            section replaces only the keys that it has. A function or class at the top of a module
            stands for its `module:factory`.

    Returns:
        An object with `agent`, the path of the policy file; `scores`, a list of the final
        `Evaluation`s; and `progress`, which has `steps`, `seconds` and the validation `curve`.

    Raises:
        ValueError: If a setting is wrong, the network cannot be saved, or the folder holds other
            work. Nothing is written then.
    """

    def lead(chosen: Config, folder: Path, group: "Group | None") -> "Finished":
        run = require("trio_training.run", "train").run
        return run(chosen, folder, resume, report, group)  # type: ignore[no-any-return]

    return launch(config, overrides_of(settings), out, resume, lead)


def launch(
    source: Source | None,
    overrides: Sequence[Override],
    out: str | os.PathLike[str] | None,
    resume: bool,
    lead: Lead,
) -> "Finished":
    """Call `lead` with the config and the folder. Under torchrun, only one process does."""
    folder = folder_for(out, source, resume)
    if not is_under_torchrun():
        return lead(config_for(source, overrides, folder, resume), folder, None)
    lead_or_follow = require("trio_training.torchrun", "train").lead_or_follow
    return lead_or_follow(source, overrides, folder, resume, lead)  # type: ignore[no-any-return]


def is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def refuse_torchrun() -> None:
    if is_under_torchrun():
        raise ValueError("only trio-train runs under torchrun: start this command by itself")


def folder_for(out: str | os.PathLike[str] | None, name: Source | None, resume: bool) -> Path:
    """`out`, or a new folder in runs/ that is called after `name`."""
    if out is not None:
        return user_path(out)
    if resume:
        raise ValueError("--resume needs the folder to go on in: add --out DIR")
    stem = "run" if name is None or isinstance(name, Mapping | Config) else Path(name).stem
    # Runs that a script starts together begin in the same second.
    return Path("runs", f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")


def config_for(
    source: Source | None, overrides: Sequence[Override], out: Path, resume: bool
) -> Config:
    """The config of a run that starts, or goes on, in `out`."""
    stored = out / "config.toml"
    if resume and source is None:
        if not stored.is_file():
            raise ValueError(f"{out} holds no run to resume: it has no {stored.name}")
        source = stored
    return load_config({} if source is None else source, overrides)

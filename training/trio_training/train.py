"""`train`: what `trio-train` does, as a function."""

import os
import secrets
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trio_env._util.extras import require
from trio_env._util.files import user_path
from trio_training.config import Config
from trio_training.config_sources import Override, Source, load_config, overrides_of

if TYPE_CHECKING:
    from trio_training.checkpoints import Progress
    from trio_training.run import Finished

# Bundled configs whose settings were others in format 1.
_RETUNED = ("champion", "exploit", "mlp", "quick", "recurrent")


def train(
    config: Source | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    report: Callable[["Progress"], object] | None = None,
    **settings: Any,
) -> "Finished":
    """Train a policy in the folder `out`, and score it.

    `config` is a bundled name, a TOML file or a dict. Without one, a resumed run keeps its own and
    a new run takes the defaults. `settings` replace single keys, as in `steps=1e5` or
    `ppo={"epochs": 2}`. `report` is called with the progress after every rollout.
    """
    folder = folder_for(out, config, resume)
    chosen = config_for(config, overrides_of(settings), folder, resume)
    finished: Finished = require("trio_training.run", "train").run(chosen, folder, resume, report)
    return finished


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
    if resume and stored.is_file():
        if source is None:
            source = stored
        elif source in _RETUNED and load_config(stored).version == 1:
            message = f"{source!r} has other settings now, so the run in {out} keeps its own"
            warnings.warn(message, stacklevel=1)
            source = stored
    elif resume and source is None:
        raise ValueError(f"{out} holds no run to resume: it has no {stored.name}")
    return load_config({} if source is None else source, overrides)

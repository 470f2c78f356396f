"""Training under torchrun, which starts the same command in several processes, on any machines.

They need no shared folder. One leads, and sends the others all that they need but the user's code.
"""

import itertools
import os
import warnings
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import torch.distributed

from trio_env import __version__
from trio_env._util.signals import patient_stop
from trio_training.checkpoints import saved_steps
from trio_training.config_sources import Override, Source, as_written
from trio_training.group import Group
from trio_training.run import Finished
from trio_training.run_folder import RunFolder
from trio_training.train import Lead, config_for
from trio_training.workers import follow

_WAIT_TO_START = timedelta(minutes=5)
_WAIT_FOR_A_SIGN_OF_LIFE = timedelta(seconds=60)
_runs = itertools.count()  # a script may train several times


def lead_or_follow(
    source: Source | None, overrides: Sequence[Override], out: Path, resume: bool, lead: Lead
) -> Finished:
    """Call `lead` in one of the processes, and give its result in all."""
    with _join() as group:
        settings, changes = as_written(source, overrides)
        request = __version__, resume, settings, changes
        if any(other != request for other in group.gather(request)):
            raise ValueError(
                "the processes were given different configs or flags, or have different versions "
                "of trio-env. Start the same command, with the same config, on every machine"
            )
        # torchrun may give the ranks in another order each time, so rank 0 need not have the run.
        folder = RunFolder(out)
        found = group.gather((saved_steps(folder.checkpoint), folder.config.exists()))
        group.leader = found.index(max(found))
        if group.rank != group.leader:
            with patient_stop():
                return follow(group, may_have_other_code=True)  # type: ignore[no-any-return]
        if dict(changes).get("workers", group.size) != group.size:
            warnings.warn(f"workers has no effect: torchrun has started {group.size}", stacklevel=1)
        config = config_for(source, [*overrides, ("workers", group.size)], out, resume)
        group.result = result = lead(config, out, group)
        return result


def _join() -> Group:
    """A group of our own, so that a script keeps its default process group."""
    attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]  # the store outlasts a restart
    try:
        store, rank, size = next(torch.distributed.rendezvous("env://", timeout=_WAIT_TO_START))
        store = torch.distributed.PrefixStore(f"trio/{attempt}/{next(_runs)}", store)
        store.set(f"started/{rank}", "")
        store.wait([f"started/{other}" for other in range(size)], _WAIT_TO_START)
        return Group(
            torch.distributed.ProcessGroupGloo(store, rank, size, _WAIT_FOR_A_SIGN_OF_LIFE)
        )
    except RuntimeError as error:
        raise ConnectionError(
            f"the processes of torchrun cannot reach each other ({str(error).splitlines()[0]:.200})"
            ". On each machine, set GLOO_SOCKET_IFNAME to the interface that joins them"
        ) from error

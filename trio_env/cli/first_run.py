"""Shortens a first run: a second process compiles the game and belief into the cache.

Meanwhile the command compiles the reader, which the champion needs first, and then finds the rest.
"""

import contextlib
import subprocess
import sys

from trio_env._util.processes import inherited_by_workers, usable_cores

_SHORT_MATCH = "from trio_env.arena import evaluate; evaluate('bayes', 'bayes', deals=8)"


def compile_on_a_spare_core(ending: contextlib.ExitStack) -> None:
    """The process ends with `ending`. If it fails, the command compiles all that it needs."""
    if usable_cores() == 1:
        return
    with contextlib.suppress(OSError), inherited_by_workers():
        nowhere = subprocess.DEVNULL
        words = [sys.executable, "-P", "-c", _SHORT_MATCH]
        process = subprocess.Popen(words, stdin=nowhere, stdout=nowhere, stderr=nowhere)
        ending.callback(process.wait)
        ending.callback(process.kill)

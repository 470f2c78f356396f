"""Workers import this module by name."""

import os
import signal
import time
from pathlib import Path


def saving_job(path):
    try:
        Path(path).write_text("started")
        while Path(path).name != "quick" or len(list(Path(path).parent.iterdir())) < 2:
            time.sleep(0.01)
    except KeyboardInterrupt:
        time.sleep(0.1)
        Path(path).write_text("saved")
        raise


def job(task):
    if task == "raise":
        raise LookupError("no such job")
    if task == "die":
        os._exit(3)
    if task == "hang up":
        signal.raise_signal(signal.SIGHUP)
    if task == "hang":
        time.sleep(600)
    return os.getpid()

import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import safetensors
import safetensors.numpy
import torch.distributed

from trio_training import checkpoints
from trio_training.config_sources import load_config
from trio_training.group import Group
from trio_training.learner import Learner, Schedule
from trio_training.named_agents import NamedAgents

SAMPLES = Path(__file__).parents[1] / "samples"
ROLLOUT = 128
TINY = [
    f"steps={4 * ROLLOUT}",
    "threads=1",
    f"checkpoint_every={ROLLOUT}",
    "opponents=memory",
    "network.width=8",
    "ppo={games=16, rollout_steps=8, batch_size=64, epochs=1}",
    "evaluation={every=256, deals=4, against='memory', final_against=['memory'], final_deals=4}",
]
TINY_FLAGS = [flag for override in TINY for flag in ("--set", override)]
LEAGUE = [
    "opponents={memory=1, self=1, snapshots=1}",
    f"league={{snapshot_every={ROLLOUT}, pool_size=2}}",
]
NEVER_DUE = ["checkpoint_every=1e9", "evaluation.every=1e9"]
NETWORKS = {"scorer": "belief", "mlp": "recall", "recurrent": "table", "memoryless": "table"}

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a process")


def key_paths(value, above=()):
    children = value.items() if isinstance(value, dict) else ()
    if isinstance(value, list):
        children = [("[]", child) for child in value]
    return {above}.union(*(key_paths(child, (*above, key)) for key, child in children))


def assert_has_the_samples_keys(path):
    """Programs read these files, so a version may gain keys and lose none."""
    sample = SAMPLES / "training-results-v1" / path.name
    assert key_paths(json.loads(sample.read_text())) <= key_paths(json.loads(path.read_text()))


def tiny(*overrides):
    return load_config("smoke", [*TINY, *overrides])


def brief(*overrides):
    """One rollout."""
    return tiny(f"steps={ROLLOUT}", *overrides)


def tiny_learner(*overrides, **arguments):
    config = tiny(*overrides)
    return Learner(config, NamedAgents(config), **arguments)


def learn_one_rollout(learner):
    learner.learn_one_rollout(Schedule.at(learner.steps, learner.config))


def network(kind):
    return f"network.kind={kind}", f"network.observation={NETWORKS[kind]}"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def saved_steps(folder):
    return checkpoints.saved_steps(folder / "checkpoint.safetensors")


def rewrite_tensors(path, change):
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    tensors = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file(change(tensors), path, metadata)


def on_threads(*members):
    """Call each function with its side of one group. Give their results, or what they raised."""
    store = torch.distributed.HashStore()

    def call(rank):
        try:
            return members[rank](Group.on_loopback(store, rank, len(members)))
        except BaseException as error:
            return error

    with ThreadPoolExecutor(len(members)) as pool:
        return list(pool.map(call, range(len(members))))


def signal_at(steps, number=signal.SIGINT):
    return lambda progress: progress.steps == steps and signal.raise_signal(number)

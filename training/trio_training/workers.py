"""Several processes that train one model. One leads, and only that one reads and writes the run.

Each plays its share of the games, and they average their gradients before every update, so their
weights stay equal without being sent again.
"""

import contextlib
import multiprocessing
import os
import pickle
import re
import signal
import sys
import tempfile
import threading
import time
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cloudpickle
import safetensors.torch
from torch.distributed import FileStore

from trio_env._native.structs import Array
from trio_env._util.processes import can_start_processes, inherited_by_workers
from trio_env._util.signals import STOP_SIGNALS
from trio_env.knowledge.reading.reader import Reader
from trio_training.checkpoints import restore, tensors_of
from trio_training.config import Config
from trio_training.exporter import answers_of, gives_answers
from trio_training.group import LOST, Closed, Group
from trio_training.learner import Learner, Schedule
from trio_training.named_agents import NamedAgents
from trio_training.process import plain_memory_errors, tuned_for_training


class _State(NamedTuple):
    """All that a follower needs, but for the user's code."""

    config: Config
    agents: NamedAgents
    steps: int
    reader: Reader | None
    tensors: bytes
    answers: Array | None


def send_state(learner: Learner, group: Group) -> None:
    """Return once every follower has become a copy of `learner`, or raise why one cannot."""
    config, tensors = learner.config, safetensors.torch.save(tensors_of(learner))
    group.broadcast(
        _State(config, learner.agents, learner.steps, learner.reader, tensors, answers_of(learner))
    )
    group.gather(None)
    learner.sum_over_workers = group.sum


def follow(group: Group, may_have_other_code: bool) -> Any:
    """Learn as the leader says, and return its result."""
    try:
        state = group.broadcast()
        with tuned_for_training(state.config), plain_memory_errors():
            while True:
                learner = _copy_of(state, group, may_have_other_code)
                group.gather(None)
                while isinstance(state := group.broadcast(), Schedule):
                    learner.learn_one_rollout(state)
    except Closed as closed:
        return closed.args[0]


def _copy_of(state: _State, group: Group, may_have_other_code: bool) -> Learner:
    config, worker = state.config, (group.rank - group.leader) % group.size
    learner = Learner(config, state.agents, state.steps, worker, reader=state.reader)
    restore(learner, safetensors.torch.load(state.tensors))
    learner.sum_over_workers = group.sum
    if may_have_other_code:
        others = state.agents.differing_here(config.named_players)
        if state.answers is not None and not gives_answers(learner.export(), state.answers):
            others.append(config.network.kind)
        if others:
            raise ValueError(
                f"{', '.join(others)} plays differently on two of the machines. Give them all the "
                "same code and files"
            )
    return learner


@contextlib.contextmanager
def workers_for(
    learner: Learner, group: Group | None = None
) -> Iterator[Callable[[Schedule], None]]:
    """Give the function that has all learn one rollout. Without a group, start local workers."""
    if learner.config.workers == 1:
        yield learner.learn_one_rollout
        return
    with contextlib.nullcontext(group) if group else _local_group(learner.config) as joined:
        send_state(learner, joined)
        yield lambda schedule: learner.learn_one_rollout(joined.broadcast(schedule))


def check_local_workers(config: Config) -> None:
    if config.workers > 1 and not can_start_processes():
        raise ValueError(
            "a daemonic process, such as a worker of Dask or multiprocessing.Pool, can start no "
            "others: set workers=1"
        )
    if config.workers > 1:
        _factories_of_the_script(config)


def _factories_of_the_script(config: Config) -> bytes:
    """What the config names in a script or a notebook, which a worker cannot import."""
    script = sys.modules["__main__"]
    names = re.findall(r"\b__main__:(\w+)", config.model_dump_json())
    try:
        return bytes(
            cloudpickle.dumps({n: getattr(script, n) for n in names if hasattr(script, n)})
        )
    except Exception as error:
        raise ValueError(
            f"{', '.join(names)} cannot be sent to a worker ({type(error).__name__}: {error}). "
            "Define it in a module of its own, or set workers=1"
        ) from error


@contextlib.contextmanager
def _local_group(config: Config) -> Iterator[Group]:
    """The workers meet through a file, since torch's TCP store would listen on every interface."""
    context, size = multiprocessing.get_context("spawn"), config.workers
    with contextlib.ExitStack() as leaving, contextlib.ExitStack() as killing:
        with tempfile.TemporaryDirectory(prefix="trio-train-") as folder:
            store, processes = FileStore(path := os.path.join(folder, "store")), []
            for rank in range(1, size):
                processes.append(context.Process(target=_follow_parent, args=(path, rank, size)))
                with inherited_by_workers(), _script_left_out():
                    processes[-1].start()
                killing.callback(processes[-1].join)
                killing.callback(processes[-1].kill)
            while store.add("started", 0) < len(processes):  # gloo would wait for a dead one
                if not all(process.is_alive() for process in processes):
                    raise ChildProcessError(LOST)
                time.sleep(0.05)
            group = leaving.enter_context(Group.on_loopback(store, 0, size))
            group.broadcast(_factories_of_the_script(config))
        yield group


def _follow_parent(path: str, rank: int, size: int) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # the leader decides when to stop
    threading.Thread(target=end_with_parent, daemon=True).start()
    store = FileStore(path)
    store.add("started", 1)
    with contextlib.suppress(Exception), Group.on_loopback(store, rank, size) as group:
        vars(sys.modules["__main__"]).update(pickle.loads(group.broadcast()))
        follow(group, may_have_other_code=False)


@contextlib.contextmanager
def _script_left_out() -> Iterator[None]:
    """A spawned process would run the caller's script again."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script

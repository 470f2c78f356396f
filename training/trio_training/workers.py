"""Several processes that train one model.

Each plays its share of the games, and they average their gradients before every update, so their
weights stay equal without being sent again.
"""

import contextlib
import multiprocessing
import pickle
import re
import signal
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle
import safetensors.torch
import torch
from torch import Tensor

from trio_env._util.processes import can_start_processes, inherited_by_workers
from trio_env._util.signals import STOP_SIGNALS
from trio_training.checkpoints import restore, tensors_of
from trio_training.config import Config
from trio_training.learner import Learner, Schedule
from trio_training.process import tuned_for_training

_LOST = "a training worker has ended, perhaps for lack of memory"
_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.2  # on Windows, Ctrl-C does not end every wait


def check_workers(config: Config) -> None:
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


def _follow(leader: Any, config: Config, steps: int, worker: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # the leader decides when to stop

    def average(gradient: Tensor) -> Tensor:
        leader.send(gradient.cpu().numpy())
        return torch.as_tensor(leader.recv(), device=gradient.device)

    with contextlib.suppress(EOFError, ConnectionError), tuned_for_training(config):
        try:
            factories, agents, reader, tensors = leader.recv()
            vars(sys.modules["__main__"]).update(pickle.loads(factories))
            learner = Learner(config, agents, steps, worker, reader=reader)
            restore(learner, safetensors.torch.load(tensors))
            learner.average = average
            leader.send(None)
            while True:
                learner.learn_one_rollout(leader.recv())
        except Exception as error:
            leader.send(_sendable(error))


def _sendable(error: Exception) -> Exception:
    try:
        return pickle.loads(pickle.dumps(error))  # type: ignore[no-any-return]
    except Exception:
        return ChildProcessError(f"a training worker failed: {type(error).__name__}: {error}")


def _tell(followers: Sequence[Any], message: object) -> None:
    for follower in followers:
        with contextlib.suppress(ConnectionError):  # `_hear` reports why
            follower.send(message)


def _hear(follower: Any) -> Any:
    try:
        while not follower.poll(_SECONDS_BETWEEN_SIGNAL_CHECKS):
            pass
        message = follower.recv()
    except (EOFError, ConnectionError) as error:
        raise ChildProcessError(_LOST) from error
    if isinstance(message, Exception):
        raise message
    return message


@contextlib.contextmanager
def _script_left_out() -> Iterator[None]:
    """A spawned process would run the caller's script again."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextlib.contextmanager
def workers_for(learner: Learner) -> Iterator[Callable[[Schedule], None]]:
    """Start the config's other workers, and give the function that has all learn one rollout."""
    config, context = learner.config, multiprocessing.get_context("spawn")
    followers: list[Any] = []

    def average(gradient: Tensor) -> Tensor:
        mean = sum(map(_hear, followers), gradient.cpu().numpy()) / config.workers
        _tell(followers, mean)
        return torch.as_tensor(mean, device=gradient.device)

    def learn_one_rollout(schedule: Schedule) -> None:
        _tell(followers, schedule)
        learner.learn_one_rollout(schedule)

    with contextlib.ExitStack() as stack:
        for worker in range(1, config.workers):
            near, far = context.Pipe()
            process = context.Process(target=_follow, args=(far, config, learner.steps, worker))
            with inherited_by_workers(), _script_left_out():
                process.start()
            far.close()
            for undo in (near.close, process.join, process.kill):
                stack.callback(undo)
            followers.append(near)
        if followers:
            tensors = safetensors.torch.save(tensors_of(learner))
            factories = _factories_of_the_script(config)
            _tell(followers, (factories, learner.agents, learner.reader, tensors))
            for follower in followers:
                _hear(follower)  # it is ready
            learner.average = average
        yield learn_one_rollout

"""Several processes that train one model.

Each plays its share of the games, and they average their gradients before every update, so their
weights stay equal without being sent again.
"""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import safetensors.torch
import torch

from trio_env.arena.workers import inherited_by_workers
from trio_env.engine.structs import Array
from trio_training.config import Config
from trio_training.learner import Learner, Schedule
from trio_training.process import tuned_for_training

_LOST = "a training worker has ended, perhaps for lack of memory"


def _combine_gradients_with(learner: Learner, combine: Callable[[Array], Array]) -> Any:
    parameters = list(learner.model.policy.parameters())

    def before_update(*_: object) -> None:
        gradients = [p.grad for p in parameters if p.grad is not None]
        combined = combine(torch.cat([gradient.flatten() for gradient in gradients]).numpy())
        parts = torch.from_numpy(combined).split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view_as(gradient))

    return learner.model.policy.optimizer.register_step_pre_hook(before_update)


def _follow(leader: Any, config: Config, steps: int, worker: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the leader decides when to stop

    def combine(gradient: Array) -> Any:
        leader.send(gradient)
        return leader.recv()

    with contextlib.suppress(EOFError, ConnectionError), tuned_for_training(config):
        try:
            tensors = safetensors.torch.load(leader.recv())
            learner = Learner(config, steps, worker)
            learner.restore(tensors)
            _combine_gradients_with(learner, combine)
            while True:
                learner.learn_one_rollout(leader.recv())
        except Exception as error:
            leader.send(error)


def _tell(followers: Sequence[Any], message: object) -> None:
    for follower in followers:
        with contextlib.suppress(ConnectionError):  # `_hear` reports why
            follower.send(message)


def _hear(follower: Any) -> Any:
    try:
        message = follower.recv()
    except (EOFError, ConnectionError) as error:
        raise ChildProcessError(_LOST) from error
    if isinstance(message, Exception):
        raise message
    return message


@contextlib.contextmanager
def workers_for(learner: Learner) -> Iterator[Callable[[Schedule], None]]:
    """Start the config's other workers, and give the function that has all learn one rollout."""
    config, context = learner.config, multiprocessing.get_context("spawn")
    followers: list[Any] = []

    def combine(gradient: Array) -> Any:
        mean = sum(map(_hear, followers), gradient) / config.workers
        _tell(followers, mean)
        return mean

    def learn_one_rollout(schedule: Schedule) -> None:
        _tell(followers, schedule)
        learner.learn_one_rollout(schedule)

    with contextlib.ExitStack() as stack:
        for worker in range(1, config.workers):
            near, far = context.Pipe()
            process = context.Process(target=_follow, args=(far, config, learner.steps, worker))
            with inherited_by_workers():
                process.start()
            far.close()
            for undo in (near.close, process.join, process.kill):
                stack.callback(undo)
            followers.append(near)
        if followers:
            _tell(followers, safetensors.torch.save(learner.tensors()))
            stack.callback(_combine_gradients_with(learner, combine).remove)
        yield learn_one_rollout

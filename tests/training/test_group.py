import threading
import time
from datetime import timedelta

import pytest
import torch

from tests.training.support import on_threads
from trio_training.group import Closed


def test_all_get_the_sum_and_every_value():
    def member(group):
        with group:
            group.leader = 1
            total = group.sum(torch.tensor([1.0, group.rank])).tolist()
            return total, group.gather("x" * group.rank), group.broadcast(group.rank)

    assert on_threads(*[member] * 3) == [([3, 3], ["", "x", "xx"], 1)] * 3


def test_sums_of_any_size_and_type_follow_each_other_while_one_process_lags(monkeypatch):
    monkeypatch.setattr("trio_training.group._SECONDS_BETWEEN_ROLL_CALLS", 0.005)
    monkeypatch.setattr("trio_training.group._FEW_VALUES", 30)
    parts = [torch.arange(size) + at / 4 for at, size in enumerate((4, 4, 4, 5, 50, 50, 5))]
    parts += [parts[-1].double()] * 2

    def member(group):
        totals = []
        with group:
            for part in parts:
                time.sleep(0.02 * (group.rank == 1))
                totals.append(group.sum(part * (1 + group.rank)).tolist())
                group.gather(None)
        return totals

    assert on_threads(*[member] * 3) == [[(6 * part).tolist() for part in parts]] * 3


def waiting(group):
    with group:
        group.gather(None)


class Unpicklable(Exception):
    def __init__(self):
        super().__init__("mine", threading.Lock())


@pytest.mark.parametrize(
    ("error", "expected"),
    [(ValueError("mine"), ValueError), (Unpicklable(), ChildProcessError), (None, Closed)],
)
def test_the_others_hear_why_one_has_left(error, expected):
    def leaving(group):
        with group:
            group.result = "mine"
            if error:
                raise error

    first, own, last = on_threads(waiting, leaving, waiting)
    assert own is error and type(first) is type(last) is expected
    assert "mine" in str(first) and "rank 1" in first.__notes__[0]


def test_a_slow_process_is_waited_for_and_a_silent_one_is_not(monkeypatch):
    monkeypatch.setattr("trio_training.group._SECONDS_BETWEEN_ROLL_CALLS", 0.05)
    monkeypatch.setattr("trio_training.group._FOR_EVER", timedelta(seconds=1))
    has_ended = threading.Event()

    def slow_and_then_silent(group):
        with group:
            time.sleep(1.2)
            group.gather(None)
            group._sum = lambda roll: has_ended.wait(60) and roll.fill_(1)
            group._gather = lambda _: [b"."]

    def patient(group):
        with group:
            found = group.gather("met")
            with pytest.raises(ChildProcessError, match="cannot be reached"):
                group.gather(None)
        has_ended.set()
        return found

    assert on_threads(patient, slow_and_then_silent)[0] == ["met", None]

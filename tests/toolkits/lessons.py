"""What must hold of the data that any learner learns from."""

from typing import NamedTuple

import numpy as np


class Lesson(NamedTuple):
    action_mask: object
    action: object
    reward: object
    chances: object  # of each action, by the policy that is being updated


def assert_sound(lessons):
    masks, actions, rewards, chances = (
        np.concatenate([np.asarray(part) for part in parts]) for parts in zip(*lessons, strict=True)
    )
    masks = masks.astype(bool)
    assert masks[np.arange(len(masks)), actions.astype(int).ravel()].all()
    assert not masks.all(axis=1).any()
    assert chances[~masks].max() == 0
    assert set(rewards.ravel().tolist()) == {1.0, -0.5, 0.0}
    return rewards


def assert_two_losses_for_each_win(rewards):
    assert (rewards == -0.5).sum() == 2 * (rewards == 1).sum()


def assert_evaluated(printed, example):
    assert f"{example}:make_agent against random on simple-3" in printed
    assert "Games         6, of which 0 truncated" in printed

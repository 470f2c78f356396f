"""What must hold of the data that any learner learns from."""

from typing import NamedTuple

import numpy as np


class Lesson(NamedTuple):
    action_mask: object
    action: object
    reward: object
    chances: object  # of each action, by the policy that is being updated


def assert_sound(lessons):
    """For three players and a `trio_reward` of 0.3."""
    masks, actions, rewards, chances = (
        np.concatenate([np.asarray(part) for part in parts]) for parts in zip(*lessons, strict=True)
    )
    masks = masks.astype(bool)
    assert masks[np.arange(len(masks)), actions.astype(int).ravel()].all()
    assert not masks.all(axis=1).any()
    assert chances[~masks].max() == 0
    assert {0.0, 0.3, -0.15} <= set(rewards.astype(float).round(3).ravel().tolist())
    return rewards


def assert_wins_and_losses(payoffs):
    """Of self-play with three players."""
    assert set(np.asarray(payoffs).ravel().tolist()) == {1.0, -0.5, 0.0}
    assert (payoffs == -0.5).sum() == 2 * (payoffs == 1).sum()


def assert_evaluated(printed):
    for opponent in "memory", "bayes":
        assert f" against {opponent} on simple-3" in printed

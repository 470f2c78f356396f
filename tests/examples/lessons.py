"""What must hold of the data that any learner learns from, and of the file that it saves."""

import re
from typing import NamedTuple

import numpy as np

from trio_env import make_agent
from trio_env.records import self_play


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


def assert_scored_as_trained(printed, stem, trained):
    """The example scored its policy file, which makes the moves of the agent or spec `trained`."""
    for opponent in "memory", "bayes":
        assert re.search(f"^{stem}.* against {opponent} on simple-3", printed, re.MULTILINE)
    views = [view for record in self_play("memory", 3, seed=0) for view, _ in record.decisions()]
    saved = make_agent(f"{stem}.safetensors")
    trained = make_agent(trained) if isinstance(trained, str) else trained
    moves = [saved.act(view) for view in views]
    assert moves == [trained.act(view) for view in views] and len(set(moves)) > 3

from collections import Counter

import numpy as np
import pytest

from trio_env import Game, observe
from trio_env.toolkits.agent import NetworkAgent


def constant(logits):
    return lambda observations: np.tile(logits, (len(observations), 1))


def test_it_draws_by_the_softmax_over_the_legal_actions_alone():
    logits = np.full(35, -np.inf)
    logits[[0, 12, 10, 34]] = 1000, 1000 + np.log(3), 5000, np.nan  # 10 and 34 are illegal
    agent, view = NetworkAgent(constant(logits), seed=0), Game(seed=0).view()
    counts = Counter(agent.act(view) for _ in range(1000))
    assert counts.keys() == {0, 12}
    assert counts[12] == pytest.approx(750, abs=50)


def test_the_network_reads_the_chosen_level_and_a_seed_fixes_the_moves():
    seen, view = [], Game(seed=0).view()

    def flat(observations):
        seen.append(observations[0])
        return np.zeros((1, 35))

    agents = [NetworkAgent(flat, "belief", seed) for seed in (1, 1, 2)]
    first, again, other = ([agent.act(view) for _ in range(20)] for agent in agents)
    assert first == again != other
    np.testing.assert_array_equal(seen[0], observe(view, "belief")["observation"])


@pytest.mark.parametrize(
    ("logits", "message"), [(np.zeros(22), r"\(1, 35\)"), (np.full(35, np.nan), "not finite")]
)
def test_a_broken_network_is_named(logits, message):
    with pytest.raises(ValueError, match=message):
        NetworkAgent(constant(logits)).act(Game(seed=0).view())


def test_a_temperature_sharpens_the_probabilities_and_greedy_play_takes_the_best():
    logits = np.full(35, -50.0)
    logits[[0, 12, 34]] = 0, np.log(3), 9
    view = Game(seed=0).view()
    for arguments, best in ({}, 0.75), ({"temperature": 0.5}, 0.9), ({"greedy": True}, 1):
        agent = NetworkAgent(constant(logits), "scorer-v1", **arguments)
        assert agent.probabilities(view)[[12, 34]] == pytest.approx([best, 0])
    assert {agent.act(view) for _ in range(20)} == {12}
    with pytest.raises(ValueError, match="give one of the two"):
        NetworkAgent(constant(logits), greedy=True, temperature=1)

"""The champions finish their games, with any company."""

import pytest

from trio_env import TABLES
from trio_env.arena import evaluate


@pytest.mark.parametrize("table", TABLES)
def test_no_game_stalls(table):
    pairs = [("champion-v2", other) for other in ("champion-v2", "champion-v1", "bayes", "random")]
    for agent, against in (*pairs, ("champion-v1", "champion-v1")):
        assert not evaluate(agent, against, table, deals=4, max_turns=300).truncated


def test_the_second_champion_beats_the_first():
    result = evaluate("champion-v2", "champion-v1", deals=500)
    assert result.ci95[0] > result.fair_share

"""Partners and mixed tables."""

import pytest

from tests.arena.test_evaluation import recorded
from trio_env.arena import evaluate

DIARIST = "tests.arena.agents:Diarist"


@pytest.mark.parametrize(("partner", "players"), [("forgetful", 6), (DIARIST, 4)])
def test_with_a_partner_the_agent_holds_every_hand_of_a_deal(partner, players, tmp_path):
    table = f"simple-{players}-teams"
    result, records = recorded(tmp_path, "bayes", "memory", table, deals=3, partner=partner)
    assert (result.partner, result.games, result.fair_share) == (partner, 3 * players, 2 / players)
    assert [record.agents.index("bayes") for record in records] == 3 * [*range(players)]
    assert len({record.deal for record in records[:players]}) == 1
    for record in records:
        assert record.agents[record.agents.index("bayes") - players // 2] == partner
        assert record.agents.count("memory") == players - 2
    assert result.wins == sum(one.agents.index("bayes") in one.result.winners for one in records)


def test_a_partner_needs_teams():
    with pytest.raises(ValueError, match="a partner needs a table with teams"):
        evaluate("memory", "memory", "simple-4", partner="bayes")

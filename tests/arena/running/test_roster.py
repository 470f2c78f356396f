"""Two agents never share a name, whichever roles they have."""

import pytest

from tests.arena.agents import Picky
from trio_env import Settings
from trio_env.arena import crossplay, diagnose, evaluate, score, suites
from trio_env.records import read_records

TABLE = Settings(4, teams=True, max_turns=3)
pytestmark = pytest.mark.usefixtures("elsewhere")


def test_an_agent_its_opponent_and_its_partner_are_named_apart():
    result = evaluate(Picky(0), Picky(1), TABLE, 1, partner=Picky(-1), records="games.jsonl")
    assert (result.agent, result.against, result.partner) == ("Picky", "Picky (2)", "Picky (3)")
    assert read_records("games.jsonl")[0].agents == ("Picky", "Picky (2)", "Picky (3)", "Picky (2)")


def test_one_agent_keeps_one_name():
    for agent in (Picky(), Picky, "memory", {"mine": "memory"}):
        result = evaluate(agent, agent, TABLE, 1, partner=agent)
        assert (result.against, result.partner) == (result.agent, None)


def test_a_coach_and_a_teams_opponent_are_named_apart():
    result = diagnose(Picky(0), Picky(1), TABLE, 1, coach=Picky(-1))
    assert len({result.agent, result.coach, result.against}) == 3
    result = crossplay([Picky(0), Picky(-1)], Picky(1), TABLE, 1)
    assert len({*result.agents, result.against}) == 3


def test_an_object_with_a_bots_name_is_not_taken_for_that_bot(monkeypatch):
    monkeypatch.setitem(suites.SUITES, "tiny", suites.Suite(("simple-3",), 1, ("memory",)))
    (match,) = score({"memory": Picky()}, "tiny").matches
    assert (match.agent, match.against) == ("memory", "memory (2)")


def test_each_record_of_a_diagnosis_says_which_champion_coached():
    diagnose("memory", "memory", TABLE, 1, records="games.jsonl")
    records = [one for one in read_records("games.jsonl") if "champion" in str(one.agents)]
    assert len(records) == 2 * 7
    assert all(one.info["stands_for"] == {"champion": "champion-v2"} for one in records)

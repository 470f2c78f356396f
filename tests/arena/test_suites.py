"""Published scores compare only while a suite stays as it is.

If a test here fails, keep the old suite's deals and opponents and add a suite with a new name.
A change to anyone's play also needs a new `PLAY_VERSION`, or stored games would still count.
"""

import hashlib

import pytest

from trio_env import TABLES
from trio_env.arena import SUITES
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.matches import Match, Shard
from trio_env.arena.running.playing import play_shard
from trio_env.arena.suites import Suite

OPPONENTS_V1 = {
    "forgetful": "5ae5b7e719d401dd",
    "memory": "87688f857a0df220",
    "bayes": "e8a4fc6c6e3f11af",
}
CHAMPIONS = {"champion-v1": "66b8c968efd8d5fa", "champion-v2": "35b36ff12781ad80"}
TABLES_V1 = (
    *(f"{mode}-{players}" for mode in ("simple", "spicy") for players in (3, 4, 5, 6)),
    *(f"{mode}-{players}-teams" for mode in ("simple", "spicy") for players in (4, 6)),
    *(f"nana-{players}" for players in (2, 3, 4, 5)),
)


def test_the_suites_of_version_1_are_unchanged():
    fixed = {"opponents": tuple(OPPONENTS_V1), "seed": 777_001, "max_turns": 10_000}
    assert SUITES["classic-v1"] == Suite(("simple-3",), 2000, **fixed)
    assert SUITES["full-v1"] == Suite(TABLES_V1, 500, **fixed)


def digest_of_play(name, deals=10):
    digest, bot = hashlib.sha256(), Entrant.of(name, [])
    for table in TABLES_V1:
        match = Match(TABLES[table], bot, (bot,), deals=deals, seed=777_001, keep_moves=True)
        digest.update(play_shard(Shard(match, range(deals))).moves.tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", OPPONENTS_V1)
def test_the_opponents_make_the_same_moves_on_the_same_deals(name):
    assert digest_of_play(name) == OPPONENTS_V1[name]


def test_the_expert_suite_is_unchanged():
    assert SUITES["expert-v1"] == Suite(TABLES_V1, 500, tuple(CHAMPIONS), 777_001, 10_000)


@pytest.mark.parametrize("name", CHAMPIONS)
def test_the_champions_make_the_same_moves_on_the_same_deals(name):
    assert digest_of_play(name, deals=1) == CHAMPIONS[name]


def test_the_teamwork_suite_keeps_its_partners_and_their_seats():
    tables = ("simple-4-teams", "simple-6-teams", "spicy-4-teams", "spicy-6-teams")
    partners = ("forgetful", "memory", "bayes", "champion-v1")
    assert SUITES["teamwork-v1"] == Suite(tables, 500, ("bayes",), 777_001, 10_000, partners)
    agent, against, partner = (Entrant.of(name, []) for name in ("memory", "bayes", "forgetful"))
    match = Match(
        TABLES[tables[3]], agent, (against,), 4, 777_001, keep_moves=True, partner=partner
    )
    assert (
        hashlib.sha256(play_shard(Shard(match, range(4))).moves).hexdigest()[:16]
        == "a6983bbcc0b63394"
    )

"""Recorded playthroughs pin `trio_v0`: its deals, observations, masks and rewards.

A change that breaks them makes a new version of the environment, since saved policies and
published scores rest on this one. `python -m tests.engine.test_playthroughs` records them anew.
"""

import hashlib
import json
import random
from pathlib import Path

import numpy as np
import pytest

from tests.support.model import Model
from tests.support.playing import TABLE_NAMES, make_env, peeking_move
from trio_env import observation_layout

RECORDED = Path(__file__).parents[1] / "samples" / "playthroughs-trio_v0.jsonl"
RECORDED_ODDS = RECORDED.with_name("playthroughs-odds.json")  # of the same games
MAX_TURNS = 150


def start(table, seed):
    return make_env(table, seed=seed, observation="belief", max_turns=MAX_TURNS)


def deal_of(env):
    game = env._game
    hands, middle = [*map(list, game.hands)], list(game.middle)
    return {"hands": hands, "middle": middle, "first_player": game.player}


def playthrough(table, seed, moves):
    """All that is exact is pinned by digests. Probabilities are pinned by weighted sums, since
    their last bits depend on the processor."""
    env, exact = start(table, seed), observation_layout("recall").size
    record = {"table": table, "seed": seed, "deal": deal_of(env), "moves": moves}
    digests = {name: hashlib.sha256() for name in ("observations", "masks", "states")}
    weights, beliefs = np.sin(np.arange(env.layout.size - exact)), []
    for move in [*moves, None]:
        seen = [env.observe(agent) for agent in env.possible_agents]
        for observation in seen:
            digests["observations"].update(observation["observation"][:exact].astype("<f4"))
            digests["masks"].update(observation["action_mask"])
        digests["states"].update(env.state().astype("<f4"))
        beliefs.append(sum(observation["observation"][exact:] @ weights for observation in seen))
        if move is not None:
            env.step(move)
    record |= {name: digest.hexdigest()[:16] for name, digest in digests.items()}
    record |= {"beliefs": np.round(beliefs[::8], 4).tolist(), "rewards": [*env.rewards.values()]}
    env.reset()
    return record | {"next_deal": deal_of(env)}


def recorded_game(table):
    records = map(json.loads, RECORDED.read_text().splitlines())
    return next(record for record in records if record["table"] == table)


def odds_in(recorded):
    """A weighted sum of each part over all seats and moves, so that a failure names the part."""
    table, seed = recorded["table"], recorded["seed"]
    env, rows = make_env(table, seed=seed, observation="odds", max_turns=MAX_TURNS), []
    for move in [*recorded["moves"], None]:
        rows += [env.observe(agent)["observation"] for agent in env.possible_agents]
        if move is not None:
            env.step(move)
    weighted = np.array(rows) * np.sin(np.arange(np.size(rows))).reshape(len(rows), -1)
    return {name: round(weighted[:, part].sum(), 5) for name, part in env.layout.items()}


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_the_odds_are_as_recorded(table):
    recorded, played = json.loads(RECORDED_ODDS.read_text())[table], odds_in(recorded_game(table))
    assert played == pytest.approx(recorded, abs=1e-4)


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_trio_v0_plays_as_recorded(table):
    recorded = recorded_game(table)
    played = playthrough(table, recorded["seed"], recorded["moves"])
    assert played.pop("beliefs") == pytest.approx(recorded.pop("beliefs"), abs=3e-4)
    assert played == recorded


if __name__ == "__main__":
    with RECORDED.open("w") as file:
        for seed, table in enumerate(TABLE_NAMES):
            model = Model(table, **deal_of(start(table, seed)), max_turns=MAX_TURNS)
            rng, moves = random.Random(seed), []
            while not model.ending:
                moves.append(peeking_move(model, rng))
                model.step(moves[-1])
            print(json.dumps(playthrough(table, seed, moves), separators=(",", ":")), file=file)
    odds = {table: odds_in(recorded_game(table)) for table in TABLE_NAMES}
    RECORDED_ODDS.write_text(json.dumps(odds, separators=(",", ":")) + "\n")

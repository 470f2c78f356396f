"""A mixture plays each game with one of its members, drawn by their weights."""

from collections import Counter

import numpy as np
import pytest

from tests.envs.support import COPIERS, SEATED, STEPPED, last_legal
from tests.games.test_seated import SAMPLES, Follower, Remembering
from trio_env import BatchAgent, BatchEnv, Game, Settings, make_agent
from trio_env.games.seated import SeatedGames
from trio_env.mixture import Mixture
from trio_env.records import self_play
from trio_env.registry import parse_spec
from trio_env.toolkits.sb3 import TrioVecEnv


class Fixed(BatchAgent):
    """It always opens at one end of its own hand, so its moves tell who it is."""

    def __init__(self, action):
        self.action, self.batches = action, []

    def act_batch(self, views):
        self.batches.append(len(views))
        return np.full(len(views), self.action)


def low_or_high(seed=None):
    return Mixture({Fixed(0): 3, Fixed(1): 1}, seed)


def first_moves(lineup, players, games=2000):
    """As [game, seat]."""
    seated = SeatedGames(games, [Settings(max_turns=3)], players)
    seated.agent_of[:, :3] = lineup
    seated.deal(seated.all, np.arange(games, dtype=np.uint64))
    moves = np.full((games, 3), -1)
    while not seated.over.all():
        seats = seated.public["player"].copy()
        indices, actions = seated.move_agents()
        moves[indices, seats[indices]] = actions
    return moves[(moves >= 0).all(1)]


def test_each_game_draws_one_member_for_all_seats_and_members_play_in_batches():
    mixture = low_or_high()
    moves = first_moves([0, 0, 0], [mixture])
    assert (moves == moves[:, :1]).all()
    assert moves.mean() == pytest.approx(0.25, abs=0.03)
    assert sum(member.batches[0] for member in mixture.weights) == 2000
    np.testing.assert_array_equal(first_moves([0, 0, 0], [mixture], 50)[:40], moves[:40])


def test_two_mixtures_in_one_game_draw_independently():
    moves = first_moves([0, 1, 0], [low_or_high(), low_or_high])
    assert (moves[:, 0] == moves[:, 2]).all()
    assert (moves[:, 0] & moves[:, 1]).mean() == pytest.approx(1 / 16, abs=0.02)


@pytest.mark.parametrize("driver", SEATED)
def test_a_mixture_and_its_spec_play_the_games_of_its_dict_of_weights(driver):
    weights, table = {"memory": 3, "bayes": 0, "random": 2}, {"table": "simple-6-teams"}
    spec = "mixture@memory=3,bayes=0,random=2"
    for role in ("opponents", "partner"):
        games = {driver(**table, **{role: one}).play() for one in (weights, Mixture(weights), spec)}
        assert len(games) == 1


def test_one_mixture_as_opponents_and_partner_has_one_member():
    mixture = Mixture({"memory": 1, "random": 1})
    env = TrioVecEnv(30, table="simple-4-teams", max_turns=1, opponents=mixture, partner=mixture)
    env.reset()
    infos = [info for _ in range(5) for info in env.step(last_legal(env.action_masks()))[3] if info]
    drawn = {(info["opponent"], info["partner"]) for info in infos}
    assert drawn == {("memory", "memory"), ("random", "random")}


@pytest.mark.parametrize("driver", STEPPED)
@pytest.mark.parametrize("duplicate", COPIERS)
def test_members_keep_their_memories_in_an_env_and_in_its_copy(driver, duplicate):
    mixture = Mixture({Follower: 1, Remembering(): 1})
    original = driver(opponents={(mixture, "random"): 1, mixture: 1}, max_turns=6)
    original.play(steps=5)
    original.env.set_partner(None)  # which lets unused agents go
    twin = duplicate(original)
    for _ in range(25):
        np.testing.assert_array_equal(twin.step(), original.step())


def test_act_draws_anew_for_each_game_and_keeps_the_member_for_all_seats():
    def play(agent, seed):
        game = Game(Settings(max_turns=3), seed=seed)
        while not game.over:
            game.step(agent.act(game.view()))
        return frozenset(game.moves)

    mixture = low_or_high(seed=0)
    played = [play(mixture, seed // 2) for seed in range(200)]
    assert Counter(map(len, played)) == {1: 200}
    assert played.count({1}) == pytest.approx(50, abs=20)
    for twin in [duplicate(low_or_high(seed=0)) for duplicate in COPIERS]:
        assert [play(twin, seed // 2) for seed in range(20)] == played[:20]
    assert {mixture.act(Game(seed=seed).view()) for seed in range(30)} == {0, 1}
    remembering = Mixture({Follower: 1, Remembering(): 1}, seed=0)
    assert all(play(remembering, seed) for seed in range(8))


def test_act_batch_keeps_each_games_member():
    mixture, batch = low_or_high(), BatchEnv(400)
    batch.reset(seed=0)
    first = mixture.act_batch(batch.views())
    assert first.mean() == pytest.approx(0.25, abs=0.07)
    for _ in range(5):
        batch.step(first)
        np.testing.assert_array_equal(mixture.act_batch(batch.views()), first)
    with pytest.raises(TypeError, match="'Follower' does not play in batches"):
        Mixture({Follower: 1, "memory": 1}).act_batch(batch.views())


def test_a_mixtures_name_is_its_spec():
    weights = {"memory": 1e13 / 100, "forgetful@0.2": 0.5, "forgetful@rate=0.3,seed=1": 2}
    assert parse_spec(Mixture(weights).name).mixture == weights
    assert make_agent("mixture@memory=1, forgetful@0.2=2,memory=2").weights == {
        "memory": 3,
        "forgetful@0.2": 2,
    }
    nested = Mixture({"memory": 1, "mixture@memory=1,random=3": 2})
    assert nested.weights == make_agent(nested.name).weights == {"memory": 1.5, "random": 1.5}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "above 0"),
        ({"memory": 0}, "above 0"),
        ({"memory": -1}, "weight"),
        ({"memory": float("nan")}, "weight"),
        ({"mine": Follower()}, "weight"),
        ({"memroy": 1}, "did you mean 'memory'"),
        ("mixture@", "as in mixture@"),
        ("mixture@memory,bayes", "as in mixture@"),
        ("mixture@memory=-1", "as in mixture@"),
        ("mixture@champion@temperature=1", "brackets"),
        ("mixture@memory=1,nobody=1", "unknown agent 'nobody'"),
    ],
)
def test_a_bad_mixture_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        make_agent(given) if isinstance(given, str) else Mixture(given)


def test_a_member_that_cannot_play_the_table_is_refused_before_any_game():
    mixture = Mixture({"memory": 1000, SAMPLES / "mlp.safetensors": 1})
    with pytest.raises(ValueError, match="not for simple-3-top"):
        self_play(mixture, 1, "easy")
    with pytest.raises(ValueError, match="not for simple-3-top"):
        TrioVecEnv(1, table="easy", opponents=mixture)

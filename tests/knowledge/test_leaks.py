"""Two games that a seat cannot tell apart must give it the same everything.

The plain model alone decides which games those are, so the engine's own idea of what is hidden
plays no part.
"""

import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest

from tests.support.model import Model
from tests.support.playing import (
    BOTS,
    LEVELS,
    TABLE_NAMES,
    arguments_for,
    make_env,
    peeking_game,
    random_tables,
)
from trio_env import INPUTS, Game, belief, make_agent, sample_deals, trio_v0, win_probability
from trio_env.registry import CHAMPIONS


class Leak(AssertionError):
    pass


def with_two_cards_exchanged(deal, seat, rng):
    twin = copy.deepcopy(deal)
    piles = [hand for other, hand in enumerate(twin["hands"]) if other != seat]
    piles += [twin["middle"]] * 2 if twin["middle"] else []
    first, second = rng.sample(piles, 2)
    here, there = rng.randrange(len(first)), rng.randrange(len(second))
    first[here], second[there] = second[there], first[here]
    return twin


def paired_moves(table, deal, twin_deal, moves, seat, rng, fickleness):
    """Moves for both games, for as long as `seat` cannot tell them apart.

    In the twin, each swap choice of the others is a different one with the chance `fickleness`.
    """
    model, twin, pairs = Model(table, **deal), Model(table, **twin_deal), []
    for move in moves:
        twin_move = move
        if model.phase == "swap" and model.player != seat:
            legal = twin.legal_actions()
            if move not in legal or rng.random() < fickleness:
                twin_move = rng.choice([action for action in legal if action != move])
        model.step(move)
        twin.step(twin_move)
        if model.known_to(seat) != twin.known_to(seat):
            break
        pairs.append((move, twin_move))
    return pairs


def twin_games(table, seat):
    """Yield two deals and their moves: of several tries, those that stay alike for longest."""
    deal, moves = peeking_game(table, seat, max_turns=12)
    rng = random.Random(seat)
    twins = [with_two_cards_exchanged(deal, seat, rng) for _ in range(20)]
    twins = [twin for twin in twins if sorted_deal(twin) != sorted_deal(deal)]
    # The longest tries tend to have the same offers, so one pair differs in all of them.
    for fickleness in (0.4, 1) if "-teams" in table else (0,):
        tries = [(t, paired_moves(table, deal, t, moves, seat, rng, fickleness)) for t in twins]
        yield deal, *max(tries, key=lambda tried: len(tried[1]))


def sorted_deal(deal):
    return [*map(sorted, deal["hands"]), deal["middle"]]


class Witness:
    """Collects all that one seat is given in one game."""

    def __init__(self, env_class, table, deal, seat):
        self.agent = f"player_{seat}"
        self.envs = [
            env_class(
                **arguments_for(table), observation=level, render_mode=mode, render_for=self.agent
            )
            for level, mode in zip(LEVELS, ("ansi", "rgb_array", None, None), strict=True)
        ]
        self.is_fitted = table in TABLE_NAMES  # elsewhere the shipped models refuse to answer
        names = (*BOTS, *(f"{name}@any_table=true" for name in CHAMPIONS))
        self.bots = {name: make_agent(name, seed=0) for name in names}
        self.pictures_left = int(seat == 0)  # they are slow to draw
        for env in self.envs:
            env.reset(seed=0, options=deal)

    def step(self, action):
        for env in self.envs:
            env.step(action)

    def given(self):
        env, view = self.envs[0], self.envs[0].view(self.agent)
        given = {"view": pickle.dumps(view), "info": repr(env.infos[self.agent])}
        given["reward"] = env.rewards[self.agent]
        is_exact, reading = view.turn == 2, self.is_fitted  # exact is slow on large tables
        chances = belief(view, is_exact, reading=reading)
        given["belief"] = b"".join(map(np.ndarray.tobytes, chances))
        given["deals"] = is_exact and sample_deals(view, 2, seed=0, reading=reading)
        given["events"] = INPUTS["events-v1"].encode(view).tobytes()
        if self.is_fitted:
            given["win probability"] = win_probability(view)
            given["read inputs"] = INPUTS["scorer-v2"].encode(view).tobytes()
        for level, at_level in zip(LEVELS, self.envs, strict=True):
            observation = at_level.observe(self.agent)
            given[f"observation ({level})"] = observation["observation"].tobytes()
            given[f"mask ({level})"] = observation["action_mask"].tobytes()
        given["rendering (text)"] = env.render()
        if self.pictures_left and (view.turn > 1 or view.offer):
            self.pictures_left -= 1
            given["rendering (picture)"] = self.envs[1].render().tobytes()
        if view.legal_actions:
            given |= {f"move of {name}": bot.act(view) for name, bot in self.bots.items()}
        return given


def look_for_leaks(table, seats, env_class=trio_v0.env):
    """Raise Leak, or return how often each kind of moment was compared."""
    moments = Counter()
    games = [(seat, *twins) for seat in seats for twins in twin_games(table, seat)]
    for seat, deal, twin_deal, pairs in games:
        real, twin = (Witness(env_class, table, cards, seat) for cards in (deal, twin_deal))
        for move, twin_move in pairs:
            real.step(move)
            twin.step(twin_move)
            given, twin_given = real.given(), twin.given()
            if differing := [name for name in given if given[name] != twin_given[name]]:
                raise Leak(f"seat {seat} can tell the games apart by: {', '.join(differing)}")
            view = real.envs[0].view(real.agent)
            moments[view.phase, view.player == seat] += 1
    return moments


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_nothing_tells_twin_games_apart(table):
    settings = arguments_for(table)
    moments = look_for_leaks(table, range(4 if settings["teams"] else 2))
    for phase in ("reveal", "swap") if settings["teams"] else ("reveal",):
        assert moments[phase, True] >= 3
        assert moments[phase, False] >= 3


def test_nothing_tells_twin_games_apart_on_tables_of_other_sizes():
    # Twins need two piles that a seat does not hold, with different cards.
    tables = [t for t in random_tables(16, seed=1) if "-2-" not in t and "-top1-" not in t][:8]
    moments = sum((look_for_leaks(table, [1]) for table in tables), Counter())
    assert all(moments[phase, turn] >= 3 for phase in ("reveal", "swap") for turn in (True, False))


class ObservationShowsHands(trio_v0.env):
    def observe(self, agent):
        observation = super().observe(agent)
        if agent != self.agent_selection:
            observation["observation"][0] = hash(self._game.hands) % 997 / 997
        return observation


class MaskShowsTheMoversHand(trio_v0.env):
    def observe(self, agent):
        mask = super().observe(self.agent_selection)["action_mask"]
        return super().observe(agent) | {"action_mask": mask}


class InfoShowsSwapChoices(trio_v0.env):
    def step(self, action):
        super().step(action)
        self.infos = {agent: {"last_action": action} for agent in self.agents}


class RenderingShowsHands(trio_v0.env):
    def render(self):
        return f"{self._game.hands}" if self.render_mode == "ansi" else super().render()


class ViewShowsThePartnersOffer(trio_v0.env):
    def view(self, agent):
        view = super().view(agent)
        view._record["offer"] = self._game.view((view.seat + 2) % 4).offer or 0
        return view

    def render(self):
        return np.zeros(1) if self.render_mode == "rgb_array" else ""


@pytest.mark.parametrize(
    ("leaky_env", "channel"),
    [
        (ObservationShowsHands, "observation"),
        (MaskShowsTheMoversHand, "mask"),
        (InfoShowsSwapChoices, "info"),
        (RenderingShowsHands, "rendering"),
        (ViewShowsThePartnersOffer, "view"),
    ],
)
def test_a_planted_leak_is_caught(leaky_env, channel):
    with pytest.raises(Leak, match=channel):
        look_for_leaks("simple-4-teams", range(4), leaky_env)


def test_a_view_holds_no_path_to_the_game():
    env = make_env("simple-4-teams")
    view = env.view("player_1")
    held = [getattr(view, name) for name in type(view).__slots__]
    assert not hasattr(view, "__dict__")
    secrets = [value for value in vars(env._game).values() if isinstance(value, np.ndarray)]
    for array in held:
        while array is not None:
            assert isinstance(array, np.ndarray)
            assert not any(np.shares_memory(array, secret) for secret in secrets)
            array = array.base


def test_a_view_is_a_snapshot():
    game = Game(seed=0)
    view, kept = game.view(), copy.deepcopy(game.view())
    game.step(0)
    assert view == kept != game.view(view.seat)

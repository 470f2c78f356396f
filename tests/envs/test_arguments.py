"""Impossible tables and deals are refused by name."""

import pytest

from tests.envs.support import snapshot
from tests.support.playing import (
    chosen_deal,
    make_env,
    single_seat,
)
from trio_env import BatchEnv, trio_v0


@pytest.mark.parametrize("make", [trio_v0.env, lambda **kw: BatchEnv(2, **kw)])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_players": 2}, "num_players.*3, 4, 5, 6"),
        ({"num_players": "3"}, "num_players"),
        ({"num_players": 6, "mode": "nana"}, "2, 3, 4, 5"),
        ({"num_players": 5, "teams": True}, "4, 6"),
        ({"num_players": 4, "mode": "nana", "teams": True}, "no teams"),
        ({"mode": "spicey"}, "'simple', 'spicy', 'nana'"),
        ({"teams": "false"}, "teams"),
        ({"observation": "full"}, "'table', 'recall', 'belief'"),
        ({"max_turns": 0}, "max_turns"),
        ({"illegal_action": "ignore"}, "'raise', 'forfeit'"),
    ],
)
def test_an_impossible_table_is_refused(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


@pytest.mark.parametrize("size", [0, -1, 1.5, 10**12])
def test_an_impossible_batch_size_is_refused(size):
    with pytest.raises(ValueError, match="from 1 to"):
        BatchEnv(size)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hands": [[1] * 9] * 3}, "three of each"),
        ({"hands": [[1] * 9] * 2}, "3 hands"),
        ({"hands": [[1] * 8] * 3}, "9 cards"),
        ({"middle": [13] * 9}, "from 1 to 12"),
        ({"middle": ["1"] * 9}, "middle"),
        ({"middle": None}, "middle"),
        ({"first_player": 3}, "first_player"),
        ({"first_plaeyr": 1}, "first_player"),
    ],
)
def test_a_malformed_deal_is_refused_with_nothing_changed(change, message):
    env, twin, single, single_twin = make_env(), make_env(), single_seat(), single_seat()
    single.reset(seed=0)
    single_twin.reset(seed=0)
    for refusing in (env, single):
        with pytest.raises(ValueError, match=message):
            refusing.reset(seed=5, options=chosen_deal("simple-3") | change)
    for _ in range(2):
        assert snapshot(env) == snapshot(twin)
        assert single.view() == single_twin.view()
        for each in (env, twin, single, single_twin):
            each.reset()

"""The three environments, against the ways in which such environments break."""

import copy
import pickle
import random

import numpy as np
import pytest

from tests.support.model import Model
from tests.support.playing import (
    LEVELS,
    SOME_TABLES,
    Repeater,
    arguments_for,
    chosen_deal,
    make_env,
    make_game,
    peeking_game,
    random_actions,
    same_observation,
    single_seat,
)
from trio_env import BatchEnv, Game, Settings, make_agent, observe, trio_v0

ODD_ACTIONS = [-1, 35, 268, 2**70, 1.5, 3.0, "3", True, None, np.array([1, 2]), np.array([1]), [1]]
SEVENS_FIRST = [7, 7, 7, 8, 8, 9, 9, 10, 10]
COPIERS = [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]


class Script:
    shareable = True  # one list of moves for all seats

    def __init__(self, moves):
        self.moves = iter(moves)

    def act(self, view):
        return next(self.moves)


def snapshot(env):
    views = [env.view(agent) for agent in env.possible_agents]
    return views, env.state().tobytes(), env.agent_selection, list(env.agents), dict(env.rewards)


def same_step(first, second):
    return all(map(np.array_equal, first, second))


class TestRewards:
    @pytest.mark.parametrize("table", SOME_TABLES)
    def test_last_and_rewards_agree_with_the_payoff(self, table):
        deal, moves = peeking_game(table, 0)
        env, model, script = make_env(table, deal, max_turns=150), Model(table, **deal), iter(moves)
        from_last, from_rewards = (dict.fromkeys(env.agents, 0.0) for _ in range(2))
        for agent in env.agent_iter():
            _, reward, terminated, truncated, _ = env.last()
            from_last[agent] += reward
            action = None if terminated or truncated else next(script)
            env.step(action)
            if action is not None:
                model.step(action)
            for rewarded, value in env.rewards.items():
                from_rewards[rewarded] += value
        assert any(model.payoffs())
        assert [*from_last.values()] == [*from_rewards.values()] == model.payoffs()

    @pytest.mark.parametrize(
        ("table", "winner", "payoff"),
        [("simple-3", 1, -0.5), ("nana-2", 1, -1), ("simple-4", 2, -1 / 3)],
    )
    def test_the_learner_gets_its_loss_without_ever_moving(self, table, winner, payoff):
        size = Settings.from_name(table).hand_size
        hands = [[]] * winner + [[*SEVENS_FIRST, 10][:size]]
        env = single_seat(table)
        observation, _ = env.reset(options=chosen_deal(table, *hands, first_player=winner))
        _, reward, terminated, truncated, info = env.step(observation["action_mask"].argmax())
        assert (reward, terminated, truncated) == (pytest.approx(payoff), True, False)
        assert not info["forfeit"]

    def test_the_learner_gets_its_partners_win(self):
        env = single_seat("simple-4-teams", opponents=Repeater(), partner="memory")
        env.reset(options=chosen_deal("simple-4-teams", [], [], SEVENS_FIRST, first_player=2))
        assert env.step(34)[1:4] == (1.0, True, False)

    @pytest.mark.parametrize(
        ("table", "payoffs"),
        [("simple-3", [0.5, -1, 0.5]), ("spicy-6-teams", [0.5, -1, 0.5, 0.5, -1, 0.5])],
    )
    def test_a_forfeit_costs_the_offenders_side(self, table, payoffs):
        env = make_env(table, {"first_player": 1}, illegal_action="forfeit")
        env.step(21)
        assert list(env.rewards.values()) == payoffs
        assert all(env.terminations.values())
        assert not any(env.truncations.values())
        batch = BatchEnv(4, **arguments_for(table), illegal_action="forfeit")
        offenders, now = batch.reset(seed=0).player, batch.step([21] * 4)
        assert now.terminated.all()
        for offender, rewards in zip(offenders, now.rewards, strict=True):
            assert np.roll(rewards, 1 - offender).tolist() == payoffs

    def test_the_gymnasium_env_flags_each_forfeit_and_warns_once(self):
        env = single_seat(opponents=Repeater())
        with pytest.warns(UserWarning, match="illegal action") as caught:
            for seed in range(3):
                assert not env.reset(seed=seed)[1]["forfeit"]
                _, reward, terminated, _, info = env.step(34)
                assert (reward, terminated, info["forfeit"]) == (-1, True, True)
        assert len(caught) == 1


class TestEndings:
    @pytest.mark.parametrize("max_turns", [3, 150])
    def test_each_finished_agent_is_selected_once_and_takes_only_none(self, max_turns):
        deal, moves = peeking_game("simple-4-teams", 0, max_turns)
        env, selected = make_env("simple-4-teams", deal, max_turns=max_turns), []
        for move in moves:
            env.step(move)
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            assert (terminated, truncated) == (max_turns != 3, max_turns == 3)
            assert observation["action_mask"].sum() == 1
            with pytest.raises(ValueError, match="None"):
                env.step(34)
            env.step(None)
            selected.append(agent)
        assert sorted(selected) == env.possible_agents
        with pytest.raises(ValueError, match="reset"):
            env.step(None)

    def test_a_reset_at_any_point_equals_a_fresh_env(self):
        deal, moves = peeking_game("spicy-4-teams", 0)
        env, moves = make_env("spicy-4-teams", max_turns=150), [*moves, *[None] * 4]
        fresh = snapshot(env)
        for stop in [*range(12), *range(len(moves) - 6, len(moves) + 1)]:
            env.reset(options=deal)
            for move in moves[:stop]:
                env.step(move)
            env.reset(seed=0)
            assert snapshot(env) == fresh
            assert env.last()[1:] == (0, False, False, {})

    def test_a_batch_and_a_single_seat_reset_in_mid_game(self):
        batch = BatchEnv(5, num_players=4, teams=True)
        env = single_seat("simple-4-teams", opponents="random")
        fresh = now = batch.reset(seed=1)
        first, _ = env.reset(seed=1)
        for _ in range(7):
            now = batch.step(now.action_mask.argmax(axis=1))
            env.step(env.action_masks().argmax())
        assert same_step(batch.reset(seed=1), fresh)
        assert same_observation(env.reset(seed=1)[0], first)

    @pytest.mark.parametrize(
        "use",
        [
            lambda: trio_v0.env().step(0),
            lambda: trio_v0.env().observe("player_0"),
            lambda: trio_v0.env().last(),
            lambda: trio_v0.env().state(),
            lambda: next(iter(trio_v0.env().agent_iter())),
            lambda: BatchEnv(2).step([0, 0]),
            lambda: single_seat().step(0),
            lambda: single_seat().action_masks(),
        ],
    )
    def test_use_before_reset_is_a_clear_error(self, use):
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            use()

    def test_repeating_players_are_truncated_in_the_aec_env(self):
        env, moves = make_env(max_turns=40), 0
        for agent in env.agent_iter():
            _, reward, terminated, truncated, _ = env.last()
            assert (reward, terminated, truncated) == (0, False, moves >= 80)
            env.step(None if truncated else Repeater().act(env.view(agent)))
            moves += 1
        assert moves == 83

    def test_repeating_players_are_truncated_in_the_batch(self):
        batch = BatchEnv(8, max_turns=40)
        batch.reset(seed=0)
        for move in range(160):
            now = batch.step([move % 2] * 8)
            assert now.truncated.tolist() == [move % 80 == 79] * 8
            assert not now.terminated.any()
            assert not now.rewards.any()

    def test_repeating_players_are_truncated_in_the_gymnasium_env(self):
        env = single_seat("spicy-4-teams", opponents=Repeater(), max_turns=40)
        env.reset(seed=0)
        outcomes = [env.step(Repeater().act(env.view()))[1:4] for _ in range(21)]
        assert outcomes == [(0, False, False)] * 20 + [(0, False, True)]
        with pytest.raises(ValueError, match="reset"):
            env.step(0)

    def test_a_long_game_keeps_its_whole_history(self):
        game = Game(Settings(max_turns=3000), seed=0)
        for move in range(6000):
            game.step(move % 2)
        history = game.view().history
        assert game.over
        assert history == history[:6] * 1000

    def test_views_share_the_history_and_each_keeps_its_own_part(self):
        game, views = Game(seed=0), []
        for move in range(300):
            views.append(game.view())
            game.step(move % 2)
        history = game.view().history
        assert [view.history for view in views] == [history[:move] for move in range(300)]
        assert len({id(view._events.base) for view in views}) < 5  # and not a copy for each


class TestOddActions:
    @pytest.mark.parametrize("kind", [int, np.int8, np.int64, np.uint64, np.array])
    def test_numpy_integers_work(self, kind):
        env, plain, single = make_env(), make_env(), single_seat()
        env.step(kind(13))
        plain.step(13)
        assert snapshot(env) == snapshot(plain)
        single.reset(options={"first_player": 0})
        single.step(kind(13))
        assert single.view().history[0].place == 1

    @pytest.mark.parametrize("illegal_action", ["raise", "forfeit"])
    @pytest.mark.parametrize("action", ODD_ACTIONS, ids=repr)
    def test_what_is_no_action_is_refused_with_nothing_changed(self, action, illegal_action):
        env = make_env(illegal_action=illegal_action)
        single = single_seat(illegal_action=illegal_action)
        batch = BatchEnv(3, illegal_action=illegal_action)
        single.reset(seed=0)
        batch.reset(seed=0)
        before = snapshot(env), single.view(), batch.state().tobytes()
        for step in (env.step, single.step, lambda odd: batch.step([odd] * 3)):
            with pytest.raises(ValueError, match="action"):
                step(action)
        assert (snapshot(env), single.view(), batch.state().tobytes()) == before

    @pytest.mark.parametrize("bad", [21, 34, 35, 268, -1, 1.5, "3", None])
    def test_one_bad_action_leaves_a_whole_batch_unchanged(self, bad):
        batch, twin = BatchEnv(4), BatchEnv(4)
        batch.reset(seed=0)
        twin.reset(seed=0)
        with pytest.raises(ValueError, match=r"game 2: action"):
            batch.step([0, 0, bad, 0])
        assert same_step(batch.step([1] * 4), twin.step([1] * 4))

    @pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
    def test_a_batch_takes_any_integer_array(self, dtype):
        batch, twin = BatchEnv(4), BatchEnv(4)
        batch.reset(seed=0)
        twin.reset(seed=0)
        assert same_step(batch.step(np.arange(8, dtype=dtype)[::2] // 2), twin.step([0, 1, 2, 3]))

    @pytest.mark.parametrize(
        ("table", "earlier", "action", "reason"),
        [
            ("simple-3", [], 6, "only 3 seats"),
            ("simple-3", [], 21, "9 places"),
            ("simple-3", [12], 12, "face up"),
            ("simple-3", [], 34, "no swap"),
            ("simple-4-teams", [], 0, "offer a card or decline"),
            ("simple-4-teams", [], 33, "holds no 12"),
        ],
    )
    def test_an_illegal_action_is_named_with_its_reason(self, table, earlier, action, reason):
        env = make_env(table, chosen_deal(table))
        for move in earlier:
            env.step(move)
        with pytest.raises(ValueError, match=rf"action {action} .*player_0.*{reason}.*Legal"):
            env.step(action)


class TestBadSettings:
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
    def test_an_impossible_table_is_refused(self, make, arguments, message):
        with pytest.raises(ValueError, match=message):
            make(**arguments)

    @pytest.mark.parametrize("size", [0, -1, 1.5, 10**12])
    def test_an_impossible_batch_size_is_refused(self, size):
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
    def test_a_malformed_deal_is_refused_with_nothing_changed(self, change, message):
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


class TestArraysAndCopies:
    def test_what_an_env_hands_out_belongs_to_the_caller(self):
        def handed_out(scribble):
            env, batch, single, kept = make_env(), BatchEnv(3), single_seat(), []
            arrays = [*batch.reset(seed=0), *single.reset(seed=0)[0].values()]
            for move in range(12):
                kept += [(array, array.copy()) for array in arrays]
                for array in arrays if scribble else ():
                    array[...] = 1
                if move == 6:
                    for each in (env, batch, single):
                        each.reset()
                env.step(move % 2)
                observation, *_, info = single.step(move % 2)
                arrays = [*env.last()[0].values(), env.state(), env.view("player_0").action_mask]
                arrays += [*batch.step([move % 2] * 3), batch.state(), single.action_masks()]
                arrays += [*observation.values(), info["action_mask"]]
            return kept

        for (kept, copied), (_, scribbled) in zip(handed_out(False), handed_out(True), strict=True):
            assert np.array_equal(kept, copied)
            assert np.array_equal(scribbled, copied)

    @pytest.mark.parametrize("part", [lambda rows: rows[1, ::2], lambda rows: rows.T, memoryview])
    def test_a_kept_part_of_a_batch_observation_survives(self, part):
        batch = BatchEnv(3)
        kept = part(batch.reset(seed=0).observation)
        before = np.array(kept)
        for move in range(6):
            batch.step([move % 2] * 3)
        assert np.array_equal(kept, before)

    def test_infos_are_not_shared(self):
        env = make_env()
        env.infos["player_0"]["note"] = 1
        kept = env.infos
        assert kept["player_1"] == {}
        env.reset()
        assert (env.infos["player_0"], kept["player_0"]) == ({}, {"note": 1})

    def test_a_chosen_deal_is_copied(self):
        deal = chosen_deal("simple-3")
        env = make_env(deal=deal)
        before = snapshot(env)
        assert deal == chosen_deal("simple-3")
        deal["hands"][0][0] = deal["middle"][0] = 5
        assert snapshot(env) == before

    @pytest.mark.parametrize("copier", COPIERS)
    @pytest.mark.parametrize("moment", [2, 5], ids=["mid-swap", "mid-turn"])
    def test_a_copied_aec_env_goes_on_alike(self, copier, moment):
        deal, moves = peeking_game("simple-4-teams", 1)
        env = make_env("simple-4-teams", deal, max_turns=150, render_mode="ansi")
        for move in moves[:moment]:
            env.step(move)
        twin, before, trails = copier(env), snapshot(env), []
        for each in (twin, env):
            assert snapshot(env) == before
            trails.append([])
            for move in moves[moment:]:
                each.step(move)
                trails[-1].append((snapshot(each), each.last()[0]["observation"].tobytes()))
            each.reset()
            trails[-1].append((snapshot(each), each.render()))
        assert trails[0] == trails[1]

    @pytest.mark.parametrize("copier", COPIERS)
    @pytest.mark.parametrize("moment", [2, 5], ids=["mid-swap", "mid-turn"])
    def test_a_copied_batch_goes_on_alike(self, copier, moment):
        batch, rng = BatchEnv(4, 4, teams=True, max_turns=6), np.random.default_rng(0)
        now = batch.reset(seed=0)
        for _ in range(moment):
            now = batch.step(random_actions(now.action_mask, rng))
        twin = copier(batch)
        for _ in range(50):
            actions = random_actions(now.action_mask, rng)
            twin_now, now = twin.step(actions), batch.step(actions)
            assert same_step(twin_now, now)

    @pytest.mark.parametrize("copier", COPIERS)
    def test_a_copied_gymnasium_env_goes_on_alike(self, copier):
        env, rng = single_seat("simple-4-teams", opponents="forgetful"), np.random.default_rng(0)
        env.reset(seed=0)
        twin, endings = copier(env), 0
        while endings < 2:
            action = random_actions(env.action_masks(), rng)
            twin_step, step = twin.step(action), env.step(action)
            assert same_observation(twin_step[0], step[0])
            assert twin_step[1:4] == step[1:4]
            if step[2]:
                endings += 1
                assert same_observation(twin.reset()[0], env.reset()[0])

    @pytest.mark.parametrize("copier", [*COPIERS, Game.clone])
    def test_a_copied_game_is_its_own(self, copier):
        game = Game(seed=0)
        game.step(0)
        twin, before = copier(game), game.view()
        twin.step(1)
        assert (game.view(), game.moves, twin.moves) == (before, (0,), (0, 1))

    @pytest.mark.parametrize("copier", COPIERS)
    def test_a_copied_game_has_its_own_of_what_a_user_added(self, copier):
        game = Game(seed=0)
        game.notes = [game]
        twin = copier(game)
        assert twin.notes == [twin] != game.notes


class TestTheFrontsAgree:
    @pytest.mark.parametrize("level", LEVELS)
    @pytest.mark.parametrize("table", ["nana-3", "spicy-4-teams"])
    def test_the_batch_matches_the_aec_env_across_many_endings(self, table, level):
        settings = arguments_for(table) | {"observation": level, "max_turns": 25}
        env, batch, bot = trio_v0.env(**settings), BatchEnv(1, **settings), make_agent("memory", 0)
        env.reset(seed=4)
        now, endings = batch.reset(seed=4), []
        while len(endings) < 8:
            observation = env.last()[0]
            assert np.array_equal(now.observation[0], observation["observation"])
            assert np.array_equal(now.action_mask[0], observation["action_mask"])
            assert env.agent_selection == f"player_{now.player[0]}"
            action = bot.act(env.view(env.agent_selection))
            env.step(action)
            now = batch.step([action])
            assert now.rewards[0].tolist() == pytest.approx(list(env.rewards.values()))
            assert (now.terminated[0], now.truncated[0]) == env.last()[2:4]
            if any(env.last()[2:4]):
                endings.append(env.last()[2])
                env.reset()
        assert any(endings)

    @pytest.mark.parametrize("level", LEVELS)
    @pytest.mark.parametrize("table", ["simple-4", "spicy-6-teams"])
    def test_the_gymnasium_env_shows_what_seat_0_sees(self, table, level):
        deal, moves = peeking_game(table, 2)
        script, game = Script(moves), make_game(table, deal, 150)
        env = single_seat(table, observation=level, opponents=script, max_turns=150)
        (observation, info), reward, replay = env.reset(options=deal), 0, iter(moves)
        while True:
            while not game.over and game.player != 0:
                game.step(next(replay))
            assert env.view() == game.view(0)
            assert same_observation(observation, observe(game.view(0), level))
            assert np.array_equal(info["action_mask"], observation["action_mask"])
            assert set(info) == {"action_mask", "forfeit"}
            assert reward == pytest.approx(game.payoffs[0])
            if game.over:
                break
            game.step(next(replay))
            observation, reward, _, _, info = env.step(script.act(None))

    def test_a_games_course_depends_on_no_batch_size_or_thread_count(self):
        def course(size, threads):
            batch = BatchEnv(size, num_players=4, teams=True, max_turns=5, threads=threads)
            steps, rng = [batch.reset(seed=9)], random.Random(0)
            for _ in range(60):
                pick = rng.randrange(100)
                legal = map(np.flatnonzero, steps[-1].action_mask)
                steps.append(batch.step([actions[pick % len(actions)] for actions in legal]))
            return [array[:7].tobytes() for step in steps for array in step]

        assert course(7, 1) == course(7, 2) == course(20, 3) == course(7, 16)

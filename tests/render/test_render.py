import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test

from tests.support.recorded import SAMPLE, look_alike, played, positions
from trio_env import TABLES, Game, Settings, trio_v0
from trio_env.knowledge.view import Reveal
from trio_env.records import GameRecord, read_records
from trio_env.render import Renderer
from trio_env.render.picture import draw_picture
from trio_env.render.scene import FACE_UP, Card, seat_scene, spectator_scene
from trio_env.render.text import draw_text
from trio_env.render.window import Window


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def test_pettingzoos_render_test():
    render_test(trio_v0.env)


def rows_of(scene):
    return [*(seat.cards for seat in scene.seats), scene.middle]


@pytest.mark.parametrize("table", TABLES)
def test_scenes_show_true_cards_in_their_true_places(table):
    """A turn's cards, the last one included, lie where they were before it ended."""
    record, before = played(table), None
    for game in positions(record):
        now, view = [*game.hands, game.middle], game.view(0)
        revealed = before is not None and before[1] == "reveal"
        truth = before[0] if revealed else now
        spectator, seat = spectator_scene(game), seat_scene(view)
        assert [tuple(card.number for card in row) for row in rows_of(spectator)] == truth
        for row, numbers in zip(rows_of(seat), truth, strict=True):
            assert all(c.number in (None, n) for c, n in zip(row, numbers, strict=True))
        face_up = [card for row in rows_of(seat) for card in row if card.look in FACE_UP]
        assert sorted(face_up, key=repr) == sorted(seat.face_up, key=repr)
        if revealed:
            (event,) = view.last_events(1)
            assert seat.face_up[-1] == Card(event.result, event.number)
            assert seat.log[-1].cards == seat.face_up
        else:
            assert not face_up
        before = now, view.phase
    for subject in (game, view):
        assert Renderer("rgb_array").render(subject).shape == (656, 960, 3)
        assert " won with " in Renderer("ansi").render(subject)


def test_the_text_of_a_turn_under_way():
    assert Renderer("ansi").render(read_records(SAMPLE)[0].replay(2).view(2)) == (
        "Simple, 3 players | turn 1 | seen by seat 2\n\n"
        "  0 player_0 [ 1] ##  ##  ##  ##  ##  ##  ##  ##\n"
        "> 1 player_1 [ 1] ##  ##  ##  ##  ##  ##  ##  ##\n"
        "  2 player_2   2   2   7   8  10  10  11  11  12\n\n"
        "  middle      ##  ##  ##  ##  ##  ##  ##  ##  ##\n"
        "  place        0   1   2   3   4   5   6   7   8\n\n"
        "  player_1    1 (low 0), 1 (low 1)\n\n"
        "player_1 revealed their own lowest card: a 1.\n"
        "player_1 to find another 1.\n"
    )


@pytest.mark.parametrize("table", ["simple-3", "spicy-4-teams"])
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_games_that_a_seat_cannot_tell_apart_are_drawn_alike(table, mode):
    whole = played(table)
    record = GameRecord(whole.settings, whole.deal, whole.moves[:8])
    twin = look_alike(record, record.replay().player)

    def drawn(record, render_for):
        env = trio_v0.env(**vars(record.settings), render_mode=mode, render_for=render_for)
        env.reset(options=vars(record.deal))
        for action in record.moves:
            env.step(action)
        return env.render()

    assert np.array_equal(drawn(record, None), drawn(twin, None))
    assert not np.array_equal(drawn(record, "spectator"), drawn(twin, "spectator"))


def test_only_partners_see_what_they_swapped():
    game = read_records(SAMPLE)[1].replay(4)  # seats 1, 2, 3 and 0 offered 11, 1, 1 and 12
    assert seat_scene(game.view(0)).caption == "All teams swapped: gave 12, got 1."
    assert Card("swapped", 11) in seat_scene(game.view(3)).seats[3].cards


def test_the_spectator_sees_offers_and_swaps():
    def marked(scene):
        return [[c.number for c in seat.cards if c.look == "swapped"] for seat in scene.seats]

    record = read_records(SAMPLE)[1]
    assert marked(spectator_scene(record.replay(2))) == [[], [11], [1], []]
    scene = spectator_scene(record.replay(4))
    assert marked(scene) == [[1], [1], [12], [11]]
    assert scene.caption == scene.log[-1].note == "Team A swapped 12 for 1, B 11 for 1."


def test_a_single_seat_sees_every_card_since_its_last_move():
    env = gymnasium.make("Trio-v0", num_players=6, render_mode="ansi").unwrapped
    env.reset(seed=0)
    for _ in range(4):
        seen = len(env.view().history)
        env.step(env.view().legal_actions[-1])
        missed = [e.number for e in env.view().history[seen:] if isinstance(e, Reveal)]
        logged = [card.number for turn in seat_scene(env.view()).log for card in turn.cards]
        assert logged[-len(missed) :] == missed
        assert "seen by seat 0" in env.render()


@pytest.mark.parametrize("mode", ["simple", "spicy", "nana"])
def test_connections_are_shown_where_they_count(mode):
    connections = seat_scene(Game(Settings(3, mode), seed=0).view()).connections
    assert connections.get(5) == {"simple": None, "spicy": (2, 12), "nana": (2,)}[mode]


def test_names_stay_text():
    scene = spectator_scene(Game(seed=0), ["[red]\x1b[2J\n", "Zoë 七", "x" * 500 + "/end"])
    text = draw_text(scene).plain
    assert "[red]?[2J?" in text and "Zoë 七" in text and "...xxxxxxxxxxx/end" in text
    assert draw_picture(scene).size == (960, 656)


def test_human_prints_without_a_display_and_the_env_still_copies(capsys):
    env = trio_v0.env(render_mode="human", render_for="player_2")
    env.reset(seed=0)
    printed = capsys.readouterr().out
    assert "seen by seat 2" in printed
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert twin.render() is None
        assert capsys.readouterr().out == printed


def test_the_window_shows_the_picture_until_it_is_closed(monkeypatch, capsys):
    import pygame

    pygame.display.init()
    window, view = Window(pygame), Game(seed=0).view()
    monkeypatch.setattr(Window, "open", lambda: window)
    renderer = Renderer("human", fps=1000)
    renderer.render(view)
    pixels = pygame.surfarray.array3d(window._window.get_surface()).swapaxes(0, 1)
    assert np.array_equal(pixels, Renderer("rgb_array").render(view))
    assert copy.deepcopy(renderer).mode == "human"
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=window._window))
    renderer.render(view)
    assert "seen by seat" in capsys.readouterr().out


def test_a_renderer_names_what_it_cannot_use():
    for mode in (None, "ansi"):
        with pytest.raises(TypeError, match="expected a View or a Game, not a dict"):
            Renderer(mode).render({})
    with pytest.raises(ValueError, match="fps must be a number"):
        Renderer("human", fps="2")
    renderer = Renderer("ansi")
    renderer.mode = "text"
    with pytest.raises(ValueError, match="render_mode must be one of"):
        renderer.render(Game(seed=0))


def test_an_unknown_viewer_is_refused():
    with pytest.raises(ValueError, match="render_for must be one of None, 'spectator', 'player_0'"):
        trio_v0.env(render_for="player_3")


def test_making_an_env_loads_no_graphics_library():
    code = (
        "import sys; from trio_env import trio_v0; trio_v0.env(render_mode='rgb_array');"
        "assert not {'PIL', 'pygame'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

import numpy as np
import pytest

from tests.support.recorded import (
    BROKEN,
    COUNTING,
    SAMPLE,
    played,
    positions,
    twins,
    with_three_ones,
)
from tests.web.support import LINES, serving
from trio_env import Settings, belief, win_probability
from trio_env.records import read_records
from trio_env.records.lines import to_line
from trio_env.render.scene import game_scene
from trio_env.render.words import Narrator
from trio_env.web import board
from trio_env.web.choices import describe_choice

KINDS = ("mistake", "disagreement")


@pytest.mark.parametrize("table", ["nana-2", "spicy-6", "simple-4-teams"])
@pytest.mark.parametrize("bot", ["forgetful", "memory", "bayes"])
def test_a_bot_does_not_disagree_with_itself(table, bot):
    rows = serving(to_line(played(table, 1, bot)))("/moves", agent=bot)["moves"]
    assert {row["disagrees"] for row in rows} == {False}


@pytest.mark.parametrize("agent", ["bayes", "champion"])
def test_the_jumps_visit_the_marked_moves_of_the_seat(agent):
    record = played(agent="random", max_turns=15)
    get, movers = serving(to_line(record)), [view.seat for view, _ in record.decisions()]
    everyone = get("/moves", agent=agent)["moves"]
    for kind, mark in (("disagreement", "disagrees"), ("mistake", "mistake")):
        marked = [row["move"] for row in everyone if row[mark]]
        assert len({movers[move] for move in marked}) > 1
        assert get(agent=agent, move=marked[0])["opinion"][mark] == everyone[marked[0]][mark]
        for seat in ({}, {"seat": movers[marked[-1]]}):
            visited = [0]
            while visited[-1] is not None:
                at = {"move": visited[-1]}
                if seat:
                    at = {"after": visited[-1], "move": len(record.moves), **seat}
                visited.append(get("/next", agent=agent, kind=kind, **at)["move"])
            wanted = [move for move in marked if move and seat.get("seat") in (None, movers[move])]
            assert visited[1:-1] == wanted


def test_a_sure_trio_that_is_left_is_a_mistake():
    rows = serving(to_line(with_three_ones(0, 0, 12)))("/moves", agent="bayes")["moves"]
    assert [row["mistake"] for row in rows] == [None, None, "left a sure trio"]
    assert [row["card"] for row in rows[1:]] == [
        {"look": "match", "number": 1},
        {"look": "miss", "number": 10},
    ]
    assert rows[2]["label"] == "Reveal middle card 0" and rows[2]["disagrees"]


def test_a_mistake_comes_with_the_sound_moves():
    get = serving(to_line(with_three_ones(0, 0, 12)))
    assert get(move=1)["opinion"]["sound"] == []
    (sound,) = get(move=2)["opinion"]["sound"]
    assert (sound["label"], sound["cards"]) == ("Reveal their own lowest card", ["0-2"])


def test_a_sound_card_is_found_while_the_last_trio_still_lies_in_the_hand():
    answer = serving(to_line(with_three_ones(0, 0, 0, 12)))(move=3)
    assert answer["scene"]["lingering"]
    cards = {move["action"]: move["cards"] for move in answer["opinion"]["sound"]}
    assert cards == {0: ["1-0"], 1: ["1-8"]}
    scene, words = game_scene(with_three_ones(0, 0, 0).replay(), None), Narrator(Settings())
    assert describe_choice(4, 1, scene, words)["cards"] == ["0-3"]


def test_unseen_middle_places_are_one_move():
    get = serving(to_line(with_three_ones(12)), to_line(with_three_ones(5)))
    opinions = [get(agent=COUNTING, game=game)["opinion"] for game in (1, 2)]
    assert opinions[0]["actions"][0]["label"] == "Reveal middle card 8"
    assert [opinion["disagrees"] for opinion in opinions] == [False, True]


def test_a_seat_sees_only_its_own_offer_in_the_list():
    def labels(**seat):
        rows = serving(LINES[1])("/moves", move=4, **seat)["moves"]
        return [row["label"] for row in rows[:4]]

    assert labels() == [f"Offer the {number}" for number in (11, 1, 1, 12)]
    assert labels(seat=0) == [*["Choose in secret"] * 3, "Offer the 12"]


def test_a_long_game_is_listed_in_parts_and_without_a_failing_agent(monkeypatch):
    monkeypatch.setattr(board, "MOVES_PER_PAGE", 13)
    get = serving(LINES[0])
    listed = [get("/moves", agent=BROKEN, move=move)["moves"] for move in (12, 13, 38, 39)]
    assert [row["move"] for rows in listed for row in rows] == list(range(39))
    assert {row["disagrees"] for rows in listed for row in rows} == {None}
    assert "failed" in get("/next", agent=BROKEN, kind="disagreement")["detail"]


def test_the_graph_holds_each_sides_own_chances_in_parts(monkeypatch):
    record = read_records(SAMPLE)[1]
    total, get = len(record.moves), serving(LINES[1])
    own = [[win_probability(game.view(seat)) for game in positions(record)] for seat in range(4)]
    for seat in range(4):
        (line,) = get("/chances", move=total, seat=seat)["sides"]
        assert (line["side"], line["chances"]) == (seat % 2, pytest.approx(own[seat], abs=1e-4))
    monkeypatch.setattr(board, "MOVES_PER_PAGE", total - 5)
    page = get("/chances", agent="memory", move=total)
    assert page["first"] == total - 5
    for side, line in enumerate(page["sides"]):
        assert line["chances"] == pytest.approx(np.mean(own[side::2], 0)[-6:], abs=1e-4)
        assert line["chances"][-1] == (side in record.result.winners)


@pytest.mark.parametrize("reading", [False, True])
def test_the_heat_map_shows_either_belief(reading):
    row = serving(LINES[0])(agent="memory", move=8, seat=0, reading=reading)["belief"][3]
    believed = belief(read_records(SAMPLE)[0].replay(8).view(0), reading=reading)
    assert row["chances"] == pytest.approx(believed.hands[1, 3], abs=1e-4)


@pytest.mark.parametrize("table", ["nana-2", "simple-3", "spicy-6-teams"])
def test_the_board_shows_belief_and_opinion_at_any_move(client, table):
    record = played(table)
    file = client.post("/api/files", content=to_line(record)).json()["id"]

    def at(**query):
        return client.get(f"/api/files/{file}", params={"agent": COUNTING, **query}).json()

    for move in (9, 2, len(record.moves) - 1):  # in any order, though the agent has a memory
        game, answer = record.replay(move), at(move=move, seat=1)
        exact = belief(game.view(1))
        for row in answer["belief"]:
            cards = exact.middle if row["holder"] is None else exact.hands[row["holder"]]
            expected = cards[row["place"], : record.settings.top_number]
            np.testing.assert_allclose(row["chances"], expected, atol=1e-4)
            assert row["truth"] is None and row["holder"] != 1
        actions = at(move=move, seat=game.player)["opinion"]["actions"]
        assert len(actions) == len(game.legal_actions) and actions[0]["chosen"]
        assert sum(action["probability"] for action in actions) == pytest.approx(1)
        assert sum(action["played"] for action in actions) == 1
    end = at(move=len(record.moves))
    assert end["opinion"] is None
    assert all(row["chances"][row["truth"] - 1] > 0 for row in end["belief"])
    assert at(agent="memory")["opinion"]["actions"][0]["probability"] is None
    assert "failed" in at(agent=BROKEN)["opinion"]["problem"]
    assert "from 0 to" in at(move=999)["detail"]
    assert "'seet'" in at(seet=1)["detail"]


def shown_to(seat, record, move):
    """The answer of every route that reads a file."""
    get = serving(to_line(record))
    paths = get.client.app.openapi()["paths"]
    routes = {path.removeprefix("/api/files/{key}") for path in paths if "files/{key}" in path}
    at = {"agent": COUNTING, "move": move}
    questions = {
        "": [at, at | {"reading": True}],
        "/moves": [at, {"move": move}],
        "/chances": [at],
        "/next": [at | {"kind": kind, **after} for kind in KINDS for after in ({}, {"after": -1})],
        "/games": [{}, {"agent": "player_0"}],
    }
    assert questions.keys() == routes
    answers = {
        route: [get(route, **query, **seat) for query in queries]
        for route, queries in questions.items()
    }
    assert not any("detail" in answer for some in answers.values() for answer in some)
    return answers


@pytest.mark.parametrize(
    ("table", "moves"), [("simple-3", (0, 9)), ("simple-4-teams", (2, 10)), ("spicy-6-teams", (7,))]
)
def test_every_route_tells_a_seat_the_same_of_twin_games(table, moves):
    record = played(table)
    for move in moves:
        mover = record.replay(move).player
        for seat in (mover, (mover + 1) % record.settings.num_players):
            first, second = (
                shown_to({"seat": seat}, one, move) for one in twins(record, seat, move)
            )
            assert first == second
    first, second = (shown_to({}, one, move) for one in twins(record, seat, move))
    assert all(first[route] != second[route] for route in first)

"""The board's ways to the games and the moves that matter."""

import io
import json
import operator

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.support.recorded import BROKEN, COUNTING, SAMPLE, look_alike, played, positions
from trio_env import Deal, Settings, belief, win_probability
from trio_env.cli.main import main
from trio_env.play.human_game import Host
from trio_env.records import GameRecord, read_records
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.web import boards, catalogue, server

LINES = SAMPLE.read_text().splitlines()


def serving(*lines):
    file = RecordFile(io.BytesIO("\n".join(lines).encode()), "games.jsonl")
    app = server.make_app(Host(Settings(), [BROKEN] * 2, COUNTING), server.Opening(file))
    client = TestClient(app, base_url="http://127.0.0.1")

    def get(route="", key="given", **query):
        return client.get(f"/api/files/{key}{route}", params=query).json()

    get.client = client
    return get


def with_three_ones(*moves):
    """Seat 0 moves first, and holds all three 1s."""
    cards = [number for number in range(1, 13) for _ in range(3)]
    hands = tuple(tuple(cards[start : start + 9]) for start in (0, 9, 18))
    return GameRecord(Settings(), Deal(hands, tuple(cards[27:])), moves)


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
                visited.append(
                    get("/next", agent=agent, kind=kind, move=visited[-1], **seat)["move"]
                )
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


def test_unseen_middle_places_are_one_move():
    get = serving(to_line(with_three_ones(12)), to_line(with_three_ones(5)))
    opinions = [get(agent=COUNTING, game=game)["opinion"] for game in (1, 2)]
    assert opinions[0]["actions"][0]["label"] == "Reveal middle card 8"
    assert [opinion["disagrees"] for opinion in opinions] == [False, True]


def test_a_seat_sees_only_its_own_offer_in_the_list():
    def labels(**seat):
        rows = serving(LINES[1])("/moves", agent="memory", **seat)["moves"]
        return [row["label"] for row in rows[:4]]

    assert labels() == [f"Offer the {number}" for number in (11, 1, 1, 12)]
    assert labels(seat=0) == [*["Choose in secret"] * 3, "Offer the 12"]


def test_a_long_game_is_listed_in_parts_and_without_a_failing_agent(monkeypatch):
    monkeypatch.setattr(boards, "MOVES_IN_LIST", 13)
    get = serving(LINES[0])
    listed = [get("/moves", agent=BROKEN, move=move)["moves"] for move in (12, 13, 38, 39)]
    assert [row["move"] for rows in listed for row in rows] == list(range(39))
    assert {row["disagrees"] for rows in listed for row in rows} == {None}
    assert "failed" in get("/next", agent=BROKEN, kind="disagreement")["detail"]


def test_games_are_filtered_by_agent_table_and_result(monkeypatch):
    first = read_records(SAMPLE)[0]
    unfinished = to_line(GameRecord(first.settings, first.deal, first.moves[:3], first.agents))
    without_result = json.dumps(json.loads(LINES[0]) | {"result": None})
    get = serving(LINES[0], LINES[2], unfinished, without_result, LINES[0][:99])

    def games(**search):
        return [row["game"] for row in get("/games", **search)["games"]]

    assert games() == [1, 2, 3, 4, 5]
    assert games(table="nana-2") == [2]
    assert games(agent="forgetful") == [1, 3, 4]
    assert games(agent="bayes", result="won") == games(agent="memory", result="lost") == [1, 2, 4]
    assert games(agent="bayes", result="lost") == []
    assert (games(result="unfinished"), games(result="damaged")) == ([3], [5])
    assert "result must be one of" in get("/games", result="won")["detail"]
    monkeypatch.setattr(catalogue, "PAGE_SIZE", 2)
    assert games(first=2) == games(near=4) == [3, 4]


def test_an_address_outlasts_new_games_but_not_another_file():
    key = serving(*LINES[:2]).client.get("/api/setup").json()["opening"]["file"]
    assert serving(*LINES)(key=key, agent="memory")["games"] == 3
    for lines in (LINES[:1], LINES[1:]):
        assert (
            "for another file than games.jsonl"
            in serving(*lines)(key=key, agent="memory")["detail"]
        )


def test_a_file_opens_at_its_first_whole_game(tmp_path, monkeypatch, capsys):
    content = f"My games\n\n{LINES[0][:99]}\n".encode() + b"\xff\n" + LINES[2].encode()
    opened = serving(*LINES).client.post("/api/files?name=a", content=content).json()
    assert opened["game"] == 4 and "a, line 1: not valid JSON" in opened["problem"]
    (tmp_path / "a").write_bytes(content)
    openings = []
    monkeypatch.setattr("trio_env.cli.replay.serve_page", lambda *words: openings.append(words[2]))
    main(["replay", str(tmp_path / "a"), "--web"])
    assert openings[0].game == 4 and "line 1: not valid JSON" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["results-v1.json", "training-v1/mlp.safetensors"])
def test_a_file_of_another_kind_is_called_that(name):
    content = (SAMPLE.parent / name).read_bytes()
    refusal = serving(*LINES).client.post("/api/files?name=a", content=content).json()["detail"]
    assert refusal.startswith("a is not a file of game records")


def test_the_graph_holds_each_sides_own_chances_in_parts(monkeypatch):
    record = read_records(SAMPLE)[1]
    total, get = len(record.moves), serving(LINES[1])
    own = [[win_probability(game.view(seat)) for game in positions(record)] for seat in range(4)]
    for seat in range(4):
        (line,) = get("/chances", agent="memory", seat=seat)["sides"]
        assert (line["side"], line["chances"]) == (seat % 2, pytest.approx(own[seat], abs=1e-4))
    monkeypatch.setattr(boards, "MOVES_IN_LIST", total - 5)
    page = get("/chances", agent="memory", move=total)
    assert page["first"] == total - 5
    for side, line in enumerate(page["sides"]):
        assert line["chances"] == pytest.approx(np.mean(own[side::2], 0)[-6:], abs=1e-4)
        assert line["chances"][-1] == (side in record.result.winners)


@pytest.mark.parametrize("table", ["spicy-5", "simple-6-teams"])
def test_a_seats_graph_and_read_belief_are_the_same_on_a_deal_that_it_cannot_tell_apart(table):
    record = played(table, max_turns=5)
    get = serving(to_line(record), to_line(look_alike(record, 1)))

    def both(route, **query):
        return [get(route, agent="memory", game=game, **query) for game in (1, 2)]

    for route, query in (("/chances", {}), ("", {"reading": True, "move": len(record.moves)})):
        assert operator.eq(*both(route, **query, seat=1))
        assert operator.ne(*both(route, **query))


@pytest.mark.parametrize("reading", [False, True])
def test_the_heat_map_shows_either_belief(reading):
    row = serving(LINES[0])(agent="memory", move=8, seat=0, reading=reading)["belief"][3]
    believed = belief(read_records(SAMPLE)[0].replay(8).view(0), reading=reading)
    assert row["chances"] == pytest.approx(believed.hands[1, 3], abs=1e-4)

import mimetypes
import re
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.support.recorded import BROKEN, COUNTING, SAMPLE, played
from trio_env import TABLES, Settings, belief
from trio_env.play.human_game import Host
from trio_env.records import read_records
from trio_env.records.lines import to_line
from trio_env.web import server, tables


def connect(bound_to="127.0.0.1", record_to=None):
    host = Host(Settings(), ["memory", BROKEN], COUNTING, seed=1, record_to=record_to)
    return TestClient(server.make_app(host, None, bound_to), base_url="http://127.0.0.1:7777")


@pytest.fixture
def client():
    return connect()


def start(client, table="simple-3", agent="memory", **more):
    agents = [agent] * (TABLES[table].num_players - 1)
    return client.post("/api/games", json={"table": table, "agents": agents, **more})


def step(client, frame, **fields):
    return client.post(f"/api/games/{frame['id']}/step", json={"moves": frame["moves"], **fields})


def advance(client, frame):
    while frame["waiting_for"] == "agent":
        frame = step(client, frame).json()
    return frame


def finish(client, frame):
    while (frame := advance(client, frame))["waiting_for"]:
        frame = step(client, frame, action=frame["choices"][0]["action"]).json()
    return frame


def test_stale_and_illegal_clicks_change_nothing(client):
    frame = start(client).json()
    assert frame["waiting_for"] == "agent"
    assert step(client, frame, action=0).json() == {"detail": "it is not your move"}
    frame = advance(client, frame)
    assert step(client, frame, action=0, moves=frame["moves"] - 1).status_code == 409
    for action in (None, 34, -1, 35, 10**30, 1.5, "3", True):
        assert step(client, frame, action=action).status_code == 422
    assert client.get(f"/api/games/{frame['id']}").json() == frame


def test_a_hint_agent_with_a_memory_sees_each_view_once(client):
    frame = start(client).json()
    for asks in (0, 0, 2, 0, 1):
        frame = advance(client, frame)
        for _ in range(asks):
            hint = client.get(f"/api/games/{frame['id']}/hint").json()
            assert hint["action"] == frame["choices"][-1]["action"]
        frame = step(client, frame, action=frame["choices"][0]["action"]).json()


def test_a_failing_agent_is_named_and_the_game_stays(client):
    frame = start(client, agent=BROKEN).json()
    assert f"agent '{BROKEN}' failed" in step(client, frame).json()["detail"]
    assert client.get(f"/api/games/{frame['id']}").json() == frame


def test_the_record_is_given_only_after_the_game_and_every_game_is_saved(tmp_path):
    with connect(record_to=tmp_path / "games.jsonl") as client:
        frame = start(client).json()
        assert client.post(f"/api/games/{frame['id']}/review").status_code == 409
        finish(client, frame)
        assert client.post(f"/api/games/{frame['id']}/review").status_code == 200
        frame = advance(client, start(client, replaces=frame["id"]).json())
        step(client, frame, action=0)
    finished, left = read_records(tmp_path / "games.jsonl")
    assert finished.result and finished.agents == ("You", "memory", "memory")
    assert left.result is None and left.info == {"seed": 2}


@pytest.mark.parametrize("spec", ["tests.support.recorded:Script", "policy.safetensors", "."])
def test_a_request_cannot_name_a_module_or_a_path(client, spec):
    file = client.post("/api/files", content=SAMPLE.read_bytes()).json()["id"]
    board = client.get(f"/api/files/{file}", params={"agent": spec})
    for response in (start(client, agent=spec), board):
        assert response.json()["detail"].startswith("an agent must be one of 'random'")


@pytest.mark.parametrize(
    ("bound_to", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("127.0.0.1", {"Host": "[::1]:7777"}, 200),
        ("127.0.0.1", {"Host": "other.test:7777"}, 400),
        ("127.0.0.1", {"Host": "localhost.other.test"}, 400),
        ("127.0.0.1", {"Host": "192.0.2.1:7777"}, 400),
        ("0.0.0.0", {"Host": "192.0.2.1:7777"}, 200),
        ("0.0.0.0", {"Host": "other.test:7777"}, 400),
        ("127.0.0.1", {"Origin": "http://other.test"}, 403),
        ("127.0.0.1", {"Origin": "http://127.0.0.1:8888"}, 403),
        ("127.0.0.1", {"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(bound_to, headers, status):
    client = connect(bound_to)  # called in this process: nothing listens or connects
    for path in ("/", "/api/setup"):
        assert client.get(path, headers=headers).status_code == status


def test_open_games_are_capped_without_closing_a_running_one(client, monkeypatch):
    monkeypatch.setattr(tables, "MAX_OPEN_GAMES", 2)
    first, second = start(client).json(), start(client).json()
    assert start(client).status_code == 429
    finish(client, second)
    third = start(client).json()
    assert client.get(f"/api/games/{second['id']}").status_code == 404
    assert client.get(f"/api/games/{first['id']}").json() == first
    assert start(client, replaces=third["id"]).status_code == 200
    monkeypatch.setattr(tables, "ABANDONED_AFTER", -1)
    assert start(client).status_code == 200


def test_large_and_damaged_uploads_are_refused(client):
    assert client.post("/api/games", content=b" " * 70_000).status_code == 413
    assert client.post("/api/files", content=bytes(33 * 2**20)).status_code == 413
    assert client.post("/api/files", content=iter([b"{}"])).status_code == 411
    damaged = client.post("/api/files?name=a.jsonl", content=b"\n{")
    assert damaged.json()["detail"].startswith("a.jsonl, line 2: not valid JSON")


@pytest.mark.parametrize("table", ["nana-2", "simple-3", "spicy-6-teams"])
def test_the_board_shows_belief_and_opinion_at_any_move(client, table):
    record = played(table)
    file = client.post("/api/files", content=to_line(record)).json()["id"]

    def board(**query):
        return client.get(f"/api/files/{file}", params={"agent": COUNTING, **query}).json()

    for move in (9, 2, len(record.moves) - 1):  # in any order, though the agent has a memory
        game, answer = record.replay(move), board(move=move, seat=1)
        exact = belief(game.view(1))
        for row in answer["belief"]:
            cards = exact.middle if row["holder"] is None else exact.hands[row["holder"]]
            expected = cards[row["place"], : record.settings.top_number]
            np.testing.assert_allclose(row["chances"], expected, atol=1e-4)
            assert row["truth"] is None and row["holder"] != 1
        actions = board(move=move, seat=game.player)["opinion"]["actions"]
        assert len(actions) == len(game.legal_actions) and actions[0]["chosen"]
        assert sum(action["probability"] for action in actions) == pytest.approx(1)
        assert sum(action["played"] for action in actions) == 1
    end = board(move=len(record.moves))
    assert end["opinion"] is None
    assert all(row["chances"][row["truth"] - 1] > 0 for row in end["belief"])
    assert board(agent="memory")["opinion"]["actions"][0]["probability"] is None
    assert "failed" in board(agent=BROKEN)["opinion"]["problem"]
    assert "from 0 to" in board(move=999)["detail"]
    assert "'seet'" in board(seet=1)["detail"]


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    for path, kind in (("/main.js", "javascript"), ("/page.css", "css"), ("/", "html")):
        assert client.get(path).headers["Content-Type"].startswith(f"text/{kind}")


def test_a_game_in_which_the_person_never_moved_is_not_recorded(tmp_path):
    with connect(record_to=tmp_path / "games.jsonl") as client:
        frame = advance(client, start(client).json())
        assert frame["moves"]
        advance(client, start(client, replaces=frame["id"]).json())
    assert not list(tmp_path.iterdir())


def test_play_goes_on_when_a_game_cannot_be_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    client = connect(record_to=tmp_path)
    frame = finish(client, start(client).json())
    assert frame["problem"].startswith(f"cannot write records to {tmp_path}: Is a directory. ")
    frame = advance(client, start(client, replaces=frame["id"]).json())
    assert frame["problem"] is None
    step(client, frame, action=0)
    assert "The game is in" in start(client, replaces=frame["id"]).json()["problem"]
    assert len(list(tmp_path.iterdir())) == 2


def test_the_page_loads_nothing_from_elsewhere_and_parses_no_html(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    assert client.get("/docs").status_code == 404
    for path in Path(server.__file__).with_name("static").iterdir():
        text = client.get(f"/{path.name}").raise_for_status().text
        assert not re.search(r"https?://(?!www.w3.org/)|innerHTML|insertAdjacentHTML", text)

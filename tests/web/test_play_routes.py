from concurrent.futures import ThreadPoolExecutor

from tests.support.recorded import BROKEN, SLOW, Slow
from tests.web.support import advance, connect, finish, start, step
from trio_env.records import read_records
from trio_env.web import open_games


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


def test_open_games_are_capped_without_closing_a_running_one(client, monkeypatch):
    monkeypatch.setattr(open_games, "MAX_OPEN_GAMES", 2)
    first, second = start(client).json(), start(client).json()
    assert start(client).status_code == 429
    finish(client, second)
    third = start(client).json()
    assert client.get(f"/api/games/{second['id']}").status_code == 404
    assert client.get(f"/api/games/{first['id']}").json() == first
    assert start(client, replaces=third["id"]).status_code == 200
    monkeypatch.setattr(open_games, "ABANDONED_AFTER", -1)
    assert start(client).status_code == 200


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


def test_a_game_that_ends_before_the_persons_first_move_is_not_recorded(tmp_path):
    with connect(record_to=tmp_path / "games.jsonl", max_turns=1) as client:
        assert advance(client, start(client).json())["waiting_for"] is None
    assert not list(tmp_path.iterdir())


def test_a_record_says_which_champion_played(tmp_path):
    with connect(record_to=tmp_path / "games.jsonl", max_turns=3) as client:
        assert finish(client, start(client, agent="champion").json())["agents"] == ["champion"] * 2
    (record,) = read_records(tmp_path / "games.jsonl")
    assert record.info["stands_for"] == {"champion": "champion-v2"}


def test_a_failing_agent_is_named_with_its_seat_and_the_game_stays(client, caplog):
    frame = start(client, agent=BROKEN).json()
    seat = next(seat["seat"] for seat in frame["scene"]["seats"] if seat["active"])
    cause = step(client, frame).json()["detail"]
    assert cause.startswith(f"agent '{BROKEN}' failed in seat {seat}: ")
    assert client.get(f"/api/games/{frame['id']}").json() == frame | {"failure": cause}
    assert "Traceback" in caplog.text


def test_an_illegal_offer_does_not_give_the_agents_cards_away(client, monkeypatch, caplog):
    monkeypatch.setattr("tests.support.recorded.Broken.act", lambda self, view: 0)
    frame = start(client, "simple-4-teams", BROKEN).json()
    if frame["waiting_for"] == "person":
        frame = step(client, frame, action=34).json()
    assert step(client, frame).json()["detail"].endswith("in a swap")
    assert "Legal actions" in caplog.text


def test_a_slow_agent_is_asked_once_for_two_tabs_and_moves_in_no_closed_game():
    with connect() as client, ThreadPoolExecutor() as pool:
        for closes, statuses in ((False, [200, 409]), (True, [404, 404])):
            Slow.hold()
            frame = start(client, agent=SLOW).json()
            while frame["waiting_for"] == "person":
                frame = step(client, frame, action=frame["choices"][-1]["action"]).json()
            steps = [pool.submit(step, client, frame) for _ in range(2)]
            assert Slow.asked.wait(60)
            assert client.get(f"/api/games/{frame['id']}").json() == frame
            if closes:
                advance(client, start(client, replaces=frame["id"]).json())
            Slow.go.set()
            assert sorted(one.result().status_code for one in steps) == statuses

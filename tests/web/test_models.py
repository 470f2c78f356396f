"""A language model at the table and on the analysis board."""

import pytest
from fastapi.testclient import TestClient

from tests.support.chat_server import Answer, ChatServer, legal_move
from tests.text.support import views_of
from tests.web.support import advance, serving, start, step
from trio_env import Settings
from trio_env.play.advice import Adviser
from trio_env.play.human_game import Dealer
from trio_env.records import read_records
from trio_env.records.lines import to_line
from trio_env.web.server import make_app


@pytest.fixture
def server():
    with ChatServer(lambda messages: f"SECRET {legal_move(messages)}") as server:
        yield server


def test_a_model_plays_a_person_and_its_replies_reach_only_its_own_seat(server, tmp_path):
    spec, path = f"{server.spec},retries=0", tmp_path / "games.jsonl"
    dealer = Dealer(Settings(), [spec] * 2, "memory", seed=1, record_to=path)
    client = TestClient(make_app(dealer), base_url="http://127.0.0.1")
    frame = start(client, agent=spec).json()
    assert [seat["name"] for seat in frame["scene"]["seats"]] == ["You", "stand-in 1", "stand-in 2"]
    for _ in range(3):
        frame = advance(client, frame)
        frame = step(client, frame, action=frame["choices"][0]["action"]).json()
        assert "SECRET" not in str(frame)
    while frame["waiting_for"] == "person":
        frame = step(client, frame, action=frame["choices"][0]["action"]).json()

    server.answer = lambda messages: Answer(messages[-1]["content"], status=400)
    refused = step(client, frame)
    assert refused.status_code == 422 and "Your hand" not in refused.text
    server.answer = lambda messages: "SECRET: I pass"
    frame = step(client, frame).json()
    assert frame["waiting_for"] is None and "forfeited" in frame["scene"]["status"]

    (record,) = read_records(path)
    movers = [view.seat for view, _ in record.decisions()] + [record.replay().player]
    assert record.result.ending == "forfeit" and len(record.replies[len(record.moves)]) == 2
    assert list(record.replies) == [move for move, seat in enumerate(movers) if seat]
    get = serving(to_line(record))
    for move in (min(record.replies), len(record.moves)):
        assert get(move=move)["replies"] == list(record.replies[move])
        for seat in range(3):
            shown = [get(route, move=move, seat=seat) for route in ("", "/moves", "/games")]
            assert ("SECRET" in str(shown)) == (seat == movers[move])


def test_a_models_opinion_of_a_move_takes_one_call(server):
    views = [view for view in views_of("simple-3")[:-1] if view.seat == 0]
    adviser = Adviser(server.spec, views)
    for decision in (5, 2, 5):
        assert adviser.advice(decision).action in views[decision].legal_actions
    assert len(server.requests) == 2

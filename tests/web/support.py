"""The server, called in this process."""

import io

from fastapi.testclient import TestClient

from tests.support.recorded import (
    BROKEN,
    COUNTING,
    SAMPLE,
    SLOW,
)
from trio_env import TABLES, Settings
from trio_env.play.human_game import Dealer
from trio_env.records.files import RecordFile
from trio_env.web import server

LINES = SAMPLE.read_text().splitlines()


def serving(*lines):
    file = RecordFile(io.BytesIO("\n".join(lines).encode()), "games.jsonl")
    app = server.make_app(Dealer(Settings(), [BROKEN] * 2, COUNTING), server.StartPosition(file))
    client = TestClient(app, base_url="http://127.0.0.1")

    def get(route="", key="given", **query):
        return client.get(f"/api/files/{key}{route}", params=query).json()

    get.client = client
    return get


def connect(bound_to="127.0.0.1", record_to=None, max_turns=10_000):
    dealer = Dealer(
        Settings(max_turns=max_turns), [SLOW, BROKEN], COUNTING, seed=1, record_to=record_to
    )
    return TestClient(server.make_app(dealer, None, bound_to), base_url="http://127.0.0.1:7777")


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

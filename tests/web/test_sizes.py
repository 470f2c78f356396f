"""Tables of other sizes, on the page."""

from fastapi.testclient import TestClient

from tests.support.recorded import SAMPLE
from tests.web.support import LINES, finish, serving
from trio_env import Settings
from trio_env.play.human_game import Dealer
from trio_env.web.server import make_app

SIZED = SAMPLE.with_name("records-v2.jsonl").read_text().splitlines()


def test_a_table_of_another_size_is_offered_played_and_reviewed():
    table = Settings(2, top_number=4, hand_size=3, trios_to_win=2)
    client = TestClient(make_app(Dealer(table, ["memory"], seed=1)), base_url="http://127.0.0.1")
    listed = client.get("/api/setup").json()["tables"]
    assert len({one["title"] for one in listed}) == len(listed) == 19
    assert (listed[-1]["name"], listed[-1]["agent"]) == (table.name, "bayes")
    refused = client.post("/api/games", json={"table": table.name, "agents": ["champion"]})
    assert refused.status_code == 422 and table.name in refused.text
    frame = client.post("/api/games", json={"table": table.name, "agents": ["memory"]}).json()
    assert frame["adviser"] == "bayes" and frame["scene"]["goal"] == "Win with two trios"
    frame = finish(client, frame)
    assert frame["scene"]["status"].endswith("won with two trios.")
    key = client.post(f"/api/games/{frame['id']}/review").json()["id"]
    shown = client.get(f"/api/files/{key}", params={"agent": "bayes", "reading": True}).json()
    assert not shown["can_read"] and not shown["can_forecast"] and shown["opinion"]["actions"]
    assert {len(row["chances"]) for row in shown["belief"]} == {4}


def test_draws_and_other_sizes_are_listed():
    get = serving(LINES[0], *SIZED)
    (row,) = get("/games", result="draw")["games"]
    assert (row["game"], row["outcome"]) == (2, "Drawn") and "numbers to 4" in row["title"]
    assert get("/games", table="simple-2-top4-hand3")["games"] == [row]
    assert len(get("/games")["choices"]["table"]) == 3
    assert get(game=2, move=get(game=2)["moves"])["scene"]["status"].startswith("A draw")

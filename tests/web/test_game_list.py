import json

from tests.support.recorded import SAMPLE
from tests.web.support import LINES, serving
from trio_env.records import GameRecord, read_records
from trio_env.records.lines import to_line
from trio_env.web import game_list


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
    monkeypatch.setattr(game_list, "PAGE_SIZE", 2)
    assert games(first=2) == games(near=4) == [3, 4]


def test_the_list_tells_a_seat_no_result():
    get = serving(*LINES)
    assert all(row["winners"] and row["outcome"] for row in get("/games")["games"])
    assert not any(row["winners"] or row["outcome"] for row in get("/games", seat=0)["games"])
    assert "a seat does not know" in get("/games", seat=0, result="sevens")["detail"]

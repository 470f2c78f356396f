import pytest

from tests.support.recorded import SAMPLE
from tests.web.support import LINES, serving
from trio_env.cli.main import main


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


def test_large_and_damaged_uploads_are_refused(client):
    assert client.post("/api/games", content=b" " * 70_000).status_code == 413
    assert client.post("/api/files", content=bytes(33 * 2**20)).status_code == 413
    assert client.post("/api/files", content=iter([b"{}"])).status_code == 411
    damaged = client.post("/api/files?name=a.jsonl", content=b"\n{")
    assert damaged.json()["detail"].startswith("a.jsonl, line 2: not valid JSON")

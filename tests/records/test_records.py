import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recorded import SAMPLE, played
from trio_env import TABLES, Game, trio_v0
from trio_env.records import GameRecord, Result, files, iter_records, read_records, write_records
from trio_env.records.lines import from_line, to_line

LINES = SAMPLE.read_text().splitlines()


def test_the_version_1_sample_still_opens():
    records = read_records(SAMPLE)
    assert [record.settings.name for record in records] == ["simple-3", "spicy-4-teams", "nana-2"]
    assert records[0].agents == ("bayes", "memory", "forgetful")
    assert records[1].result == Result("connected", (0, 2), (1.0, -1.0, 1.0, -1.0), 12)
    assert [to_line(record) for record in records] == LINES


def test_the_version_2_sample_still_opens():
    path = SAMPLE.with_name("records-v2.jsonl")
    drawn, teams, model = records = read_records(path)
    assert drawn.settings.name == "simple-2-top4-hand3-win3"
    assert drawn.result[:3] == ("draw", (), (0, 0))
    assert (teams.settings.middle_size, teams.result.ending) == (4, "sevens")
    assert model.forfeit and model.replies[len(model.moves)] == ("Move: mid 11", "")
    assert [to_line(record) for record in records] == path.read_text().splitlines()


def test_every_table_and_ending_survives_a_file(tmp_path):
    whole = played()
    records = [
        *(played(table) for table in TABLES),
        played(agent="random", max_turns=5),
        GameRecord(whole.settings, whole.deal, np.array(whole.moves[:7])),
        GameRecord(whole.settings, whole.deal, whole.moves[:7], forfeit=True),
    ]
    assert write_records(tmp_path / "new" / "games.jsonl", iter(records)) == 19
    assert read_records(tmp_path / "new" / "games.jsonl") == records
    truncated, unfinished, forfeited = (record.result for record in records[-3:])
    assert truncated == Result("truncated", (), (0, 0, 0), 5)
    assert unfinished is None
    assert forfeited.ending == "forfeit" and sorted(forfeited.payoffs) == [-1, 0.5, 0.5]


@pytest.mark.parametrize("level", ["table", "recall", "belief", "odds"])
def test_episodes_are_what_the_environment_gave(level):
    record = read_records(SAMPLE)[1]
    env = trio_v0.env(4, "spicy", True, observation=level)
    env.reset(options=vars(record.deal))
    seen = {agent: [] for agent in env.agents}
    for action in record.moves:
        seen[env.agent_selection].append((*env.observe(env.agent_selection).values(), action))
        env.step(action)
    for agent, episode in zip(seen, record.episodes(level), strict=True):
        for got, expected in zip(episode[:3], zip(*seen[agent], strict=True), strict=True):
            np.testing.assert_array_equal(got, expected)
        assert episode.payoff == env.rewards[agent]


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    whole = played()
    record = GameRecord(whole.settings, whole.deal, whole.moves, ["Zoë", "José\u2028", "七"])
    path = tmp_path / "soirée.jsonl"
    path.write_bytes(f"\ufeff\r\n{to_line(record)}  \r\n \r\n{LINES[0]}".encode())
    assert read_records(path) == [record, from_line(LINES[0])]
    write_records(path, [record], append=True)  # after a last line with no line break
    assert read_records(path) == [record, from_line(LINES[0]), record]


def changed(**fields):
    return json.dumps(json.loads(LINES[0]) | fields).encode()


RESULT = json.loads(LINES[0])["result"]
DAMAGE = {
    "not valid JSON": LINES[0][:-20].encode(),
    "not a game record": b"[1, 2]",
    "not UTF-8": LINES[0].replace("bayes", "Zoë").encode("cp1252"),
    "version is 3, but this release reads only 1 and 2": changed(version=3, news=1),
    "the move of a reply must be": changed(replies=[{"move": 999, "texts": ["x"]}]),
    "unknown key 'text'; the keys there are move, texts": changed(replies=[{"text": "x"}]),
    "env is 'trio_v1'": changed(env="trio_v1"),
    "unknown key 'move'; the keys there are .*moves": changed(move=[]),
    r"unknown key '\\x1b": changed(settings={"\x1b[2J": 1}),
    "settings.mode is missing": changed(settings={"num_players": 3}),
    "settings should be an object": changed(settings=3),
    "must be one of 3, 4, 5, 6, not 9": changed(settings={"num_players": 9, "mode": "simple"}),
    "three of each number": LINES[0].replace("[1,3,4", "[3,3,4").encode(),
    r"moves\[1\] should be a valid integer, not '0'": changed(moves=[4, "0"]),
    "move 2: action 34 .* no swap is under way": changed(moves=[4, 34]),
    "move 1: action 268 is not": changed(moves=[268]),
    "do not finish the game": changed(moves=[4]),
    r"result.winners is \[1\], but the moves lead to \[0\]": changed(
        result=RESULT | {"winners": [1]}
    ),
    "result.payoffs": changed(result=RESULT | {"payoffs": [1, -1, -1]}),
    "nobody can forfeit": changed(result=RESULT | {"ending": "forfeit"}),
    "a name for each of the 3 seats": changed(agents=["one"]),
    "at most 4,096 characters": changed(agents=["x" * 5000] * 3),
    "at most 1,000,000 moves": changed(moves=[0] * 1_000_001),
    "over the limit of 8 MiB": b" " * 9 * 2**20,
    "recursion limit": b"[" * 100_000,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_with_its_line_and_cause(tmp_path, cause):
    path = tmp_path / "games.jsonl"
    path.write_bytes(f"{LINES[1]}\n\n".encode() + DAMAGE[cause] + b"\n")
    records = iter_records(path)
    assert next(records).settings.teams
    with pytest.raises(ValueError, match=f"games.jsonl, line 3: .*{cause}"):
        next(records)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path, whole = tmp_path / "games.jsonl", played()
    write_records(path, [whole])
    with pytest.raises(ValueError, match="only JSON values"):
        write_records(path, [GameRecord(whole.settings, whole.deal, (), info={"set": {1}})])
    assert read_records(path) == [whole]
    assert list(tmp_path.iterdir()) == [path]


def test_replies_survive_a_file_and_long_ones_keep_their_end(tmp_path):
    whole, path = played(), tmp_path / "games.jsonl"
    replies = {0: ["a\ud800\n<b>", ""], 7: ["\x00" * 3_000_000 + "Move: low 9"]}
    record = GameRecord(whole.settings, whole.deal, whole.moves[:7], forfeit=True, replies=replies)
    write_records(path, [record])
    assert read_records(path) == [record] and path.read_text().startswith('{"version":2,')
    assert record.replies[0] == ("a?\n<b>", "")
    assert record.replies[7][0].startswith("…") and record.replies[7][0].endswith("Move: low 9")
    with pytest.raises(ValueError, match="a list of texts"):
        GameRecord(whole.settings, whole.deal, whole.moves, replies={0: "Move: low 1"})


def test_a_sampled_game_is_not_recorded():
    with pytest.raises(ValueError, match="no deal"):
        GameRecord.from_game(Game.sample(Game(seed=0).view(), seed=0))


def test_browsing_has_a_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_BROWSED_GAMES", 2)
    with SAMPLE.open("rb") as file, pytest.raises(ValueError, match="2 games for viewing"):
        files.RecordFile(file, "sample")


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 40)
    | st.sampled_from([2**63, 10**400, 1e308, float("nan"), "forfeit", "nana", "\ud800", "\x1b"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@st.composite
def edited_values(draw):
    fields = parent = json.loads(draw(st.sampled_from(LINES)))
    while True:
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        key = draw(st.sampled_from(keys))
        if not (parent[key] and isinstance(parent[key], dict | list) and draw(st.integers(0, 3))):
            break
        parent = parent[key]
    parent[key] = draw(JSON)
    if not draw(st.integers(0, 4)):
        del parent[key]
    return json.dumps(fields).encode()


@st.composite
def edited_bytes(draw):
    line = draw(st.sampled_from(LINES)).encode()
    start = draw(st.integers(0, len(line)))
    return line[:start] + draw(st.binary(max_size=3)) + line[start + draw(st.integers(0, 3)) :]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(content=edited_values() | edited_bytes())
def test_any_input_loads_or_gets_a_clear_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    path.write_bytes(content)
    try:
        records = read_records(path)
    except ValueError as error:
        assert str(error).startswith(f"{path}, line ") and str(error).isprintable()
    else:
        assert [from_line(to_line(record)) for record in records] == records

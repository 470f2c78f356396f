"""Writing records spoils no other file, and no earlier game."""

import json
import os
import signal
import sys
import threading

import filelock
import pytest

from tests.support.recorded import SAMPLE
from trio_env import Game
from trio_env.records import GameRecord, iter_records, read_records, write_records
from trio_env.records.writing import check_records_path

CONTENT = SAMPLE.read_bytes()
FIRST_LINE = CONTENT.splitlines()[0]
RESULTS = (SAMPLE.parent / "results-v1.json").read_bytes()
OTHER_KINDS = {
    "policy": (SAMPLE.parent / "training-v1" / "mlp.safetensors").read_bytes(),
    "results": RESULTS,
    "results on one line": json.dumps(json.loads(RESULTS), separators=(",", ":")).encode(),
    "metrics": b'{"step": 1}\n{"step": 2}\n',
    "notes that quote games": b"My best games:\n" + CONTENT,
    "records in UTF-16": CONTENT.decode().encode("utf-16"),
    "one long line": b"{" * 9 * 2**20,
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


@pytest.fixture(scope="module")
def records():
    return read_records(SAMPLE)


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_a_file_of_another_kind_is_refused_before_any_record_is_made(path, kind):
    path.write_bytes(OTHER_KINDS[kind])
    never_made = (pytest.fail("a record was asked for") for _ in range(1))
    for write in (
        lambda: check_records_path(path),
        lambda: write_records(path, never_made),
        lambda: write_records(path, never_made, append=True),
    ):
        with pytest.raises(ValueError, match="not a file of game records"):
            write()
    assert path.read_bytes() == OTHER_KINDS[kind]


@pytest.mark.parametrize(
    ("content", "holds_games"),
    [
        (b"", False),
        (b"\xef\xbb\xbf\r\n", False),
        (json.dumps(json.loads(FIRST_LINE), sort_keys=True).encode(), True),
        (b'{"damaged\n' + CONTENT, True),
    ],
)
def test_blank_and_edited_files_take_records(path, records, content, holds_games):
    path.write_bytes(content)
    assert check_records_path(path) is holds_games
    write_records(path, records[:1], append=True)
    assert path.read_bytes().startswith(content)
    assert read_records(path, skip_damaged=True)[-1] == records[0]


def test_the_check_explains_a_place_that_cannot_be_written(path, tmp_path):
    assert check_records_path(path) is False and not list(tmp_path.iterdir())
    path.touch()
    for place in (tmp_path, path / "below.jsonl"):
        with pytest.raises(ValueError, match=r"^cannot write records to \S+: [A-Z]"):
            check_records_path(place)


@posix_only
def test_an_append_to_a_full_disk_leaves_whole_lines(path, records):
    import resource

    path.write_bytes(CONTENT)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    assert handler == signal.SIG_IGN  # as Python sets it, so that the write fails instead
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(CONTENT) + len(FIRST_LINE) + 50, limits[1]))
    try:
        with pytest.raises(OSError, match=r"games\.jsonl"):
            write_records(path, records, append=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_records(path) == [*records, records[0]]


@pytest.mark.parametrize(("before", "cut"), [(CONTENT, 1), (CONTENT, -1), (b"", 9), (b"", 200)])
def test_what_a_killed_writer_left_hides_no_later_record(path, records, before, cut, caplog):
    path.write_bytes(before + FIRST_LINE[:cut])
    write_records(path, records, append=True)
    assert path.read_bytes() == before + CONTENT
    assert "a part of a record" in caplog.text


@posix_only
def test_a_line_that_another_writer_is_still_writing_is_kept(path, records):
    with path.open("wb", buffering=0) as other:
        filelock.lock_descriptor(other.fileno())
        other.write(FIRST_LINE[:99])
        writer = threading.Thread(target=write_records, args=(path, records, True))
        writer.start()
        writer.join(0.2)
        other.write(FIRST_LINE[99:] + b"\n")
    writer.join()
    assert read_records(path) == [records[0], *records]


def test_the_games_around_a_damaged_line_can_be_read(path, records, caplog):
    path.write_bytes(CONTENT + FIRST_LINE[:99] + b"\n\xff\n" + CONTENT)
    with pytest.raises(ValueError, match="skip_damaged=True"):
        read_records(path)
    assert read_records(path, skip_damaged=True) == records * 2
    assert "line 4: not valid JSON" in caplog.text and "line 5: not UTF-8" in caplog.text


def test_a_file_that_appears_while_records_are_made_is_kept(path, records):
    made = (record for record in records if path.write_text("Buy milk"))
    with pytest.raises(FileExistsError, match=r"games-2\.jsonl"):
        write_records(path, made)
    assert (path.read_text(), read_records(path.with_stem("games-2"))) == ("Buy milk", records)


def test_a_file_can_be_appended_to_itself(path):
    path.write_bytes(CONTENT)
    first_few = (record for _, record in zip(range(9), iter_records(path), strict=False))
    assert write_records(path, first_few, append=True) == 3


@posix_only
def test_links_and_pipes_stay_what_they_are(path, tmp_path, records):
    link, pipe, received = tmp_path / "link", tmp_path / "pipe", []
    link.symlink_to(path)
    write_records(link, records)
    assert link.is_symlink() and path.read_bytes() == CONTENT
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.extend(iter_records(pipe)), daemon=True)
    reader.start()
    assert not check_records_path(pipe) and write_records(pipe, records) == 3
    reader.join()
    assert received == records


def test_what_is_no_record_is_named(path, records):
    game = Game(seed=0)
    for call, cause in [
        (lambda: write_records(path, [game]), "GameRecord.from_game"),
        (lambda: GameRecord.from_game(game.view()), "from a Game"),
        (lambda: GameRecord("simple-3", game.deal, []), "must be a Settings"),
        (lambda: GameRecord(game.settings, None, []), "needs the game's deal"),
        (lambda: GameRecord.from_game(game, dict.fromkeys("abc", "bayes")), "a name for each"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()
    assert write_records(path, records[0]) == 1

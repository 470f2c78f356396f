"""What Windows does differently, simulated."""

import concurrent.futures
import errno
import os
import shlex
import sys

import pytest

from trio_env._util import files, processes
from trio_env._util.console import shell_command


def test_a_command_is_quoted_for_the_platforms_shell(monkeypatch):
    words = ["trio", r"runs\a", "my runs\\", "bot:Bot@a=1,b=2", "R&D", 'say "hi"', ""]
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(shell_command(words)) == words
    monkeypatch.setattr(sys, "platform", "win32")
    quoted = shell_command(words)
    assert quoted == r'trio runs\a "my runs\\" "bot:Bot@a=1,b=2" "R&D" "say ""hi""" ""'


def test_windows_gets_at_most_61_workers_and_no_endless_wait(monkeypatch):
    sizes, timeouts, wait = [], [], concurrent.futures.wait

    def threads(count, *_):
        sizes.append(count)
        return concurrent.futures.ThreadPoolExecutor(2)

    def timed_wait(futures, timeout, until):
        timeouts.append(timeout)
        return wait(futures, timeout, until)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(concurrent.futures, "ProcessPoolExecutor", threads)
    monkeypatch.setattr(concurrent.futures, "wait", timed_wait)
    monkeypatch.setattr(processes, "_run_interruptibly", lambda function, job: function(job))
    with pytest.warns(UserWarning, match="only 61 workers"):
        assert dict(processes.map_jobs(abs, [-1, -2], workers=100)) == {-1: 1, -2: 2}
    assert sizes == [61]
    assert max(timeouts) < 1


@pytest.fixture
def held_open(tmp_path, monkeypatch):
    """A file that cannot be replaced for so many attempts."""

    def hold(attempts, replace=os.replace):
        refusals = iter(range(attempts))

        def replace_unless_open(source, target):
            if next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied", str(source))
            replace(source, target)

        monkeypatch.setattr(os, "replace", replace_unless_open)
        monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))
        (tmp_path / "file").write_bytes(b"old")
        return tmp_path / "file"

    return hold


def test_replacing_waits_for_a_reader_to_close_the_file(held_open):
    files.atomic_write(path := held_open(3), b"new")
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(held_open):
    with pytest.raises(PermissionError, match=r"open in another program: '.*file'"):
        files.atomic_write(path := held_open(4), b"new")
    assert [one.read_bytes() for one in path.parent.iterdir()] == [b"old"]

"""What Windows does differently, simulated."""

import errno
import os
import shlex
import sys

import pytest

from trio_env import files
from trio_env.cli.common import shell_command


def test_a_command_is_quoted_for_the_platforms_shell(monkeypatch):
    words = ["trio", r"runs\a", "my runs\\", "bot:Bot@a=1,b=2", "R&D", 'say "hi"', ""]
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(shell_command(words)) == words
    monkeypatch.setattr(sys, "platform", "win32")
    assert (
        shell_command(words) == r'trio runs\a "my runs\\" "bot:Bot@a=1,b=2" "R&D" "say ""hi""" ""'
    )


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
    files.write_whole(path := held_open(3), b"new")
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_and_kept(held_open):
    with pytest.raises(PermissionError, match=r"open in another program: '.*file'"):
        files.write_whole(path := held_open(4), b"new")
    assert [one.read_bytes() for one in path.parent.iterdir()] == [b"old"]

"""The files of records that the page can open, each by a key."""

import re
import secrets

from fastapi import HTTPException

from trio_env.records.files import RecordFile

MAX_OPEN_FILES = 16
_GIVEN = "given"  # the command line's file, whichever that is
_GIVEN_KEY = re.compile(rf"{_GIVEN}-(\d{{1,9}})-(\w+)")


class OpenFiles:
    """The key of the command line's file tells its games, so a saved address opens no others."""

    def __init__(self, given: RecordFile | None) -> None:
        self._given = given
        self.given_key = given and f"{_GIVEN}-{len(given)}-{given.fingerprint(len(given))}"
        self._given_keys = {_GIVEN, self.given_key}
        self._added: dict[str, RecordFile] = {}

    def add(self, file: RecordFile) -> str:
        key = secrets.token_hex(12)
        self._added[key] = file
        if len(self._added) > MAX_OPEN_FILES:
            del self._added[next(iter(self._added))]
        return key

    def __getitem__(self, key: str) -> RecordFile:
        if key in self._added:
            return self._added[key]
        parts = _GIVEN_KEY.fullmatch(key)
        if self._given is None or not (parts or key == _GIVEN):
            raise HTTPException(404, "That file is no longer open.")
        if parts and key not in self._given_keys:
            if self._given.fingerprint(int(parts[1])) != parts[2]:
                name = self._given.name
                raise HTTPException(404, f"That address is for another file than {name}.")
            self._given_keys.add(key)
        return self._given

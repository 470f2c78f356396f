"""A run's folder: its plan, and the shards that are finished."""

import contextlib
import hashlib
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trio_env._util.files import atomic_write
from trio_env.arena.running.entrants import what_names_stand_for
from trio_env.arena.running.matches import Match, Outcomes, Shard
from trio_env.arena.running.transcripts import Transcript, outcomes_of
from trio_env.engine.settings import ENV_VERSION

FORMAT_VERSION = 1
PLAN = "plan.json"
RESULT_FILES = ("report.html", "results.json", "matches.csv", "ratings.csv", "differences.csv")
FOLDER_NAMES = (PLAN, "shards", *RESULT_FILES)  # any run's
_OF_TRAINING = ("checkpoint.safetensors",)  # training will write a results.json of its own

# Raise it when the rules, a built-in agent or a saved policy would play any game differently.
PLAY_VERSION = "1"
# Releases 0.1.0 and 0.2.0 stored a hash of their source instead: the version of each one's play.
_RELEASED = {
    "67a29c50a75477a844fda3c810c07bd2bb9f7ce3a693e9f59d2ed188cd00c083": "1",
    "47e68101733301700afec79d3c70cc31035fe1309d189c189d32b2f176307ef6": "1",
}
_SAME_PLAY = [PLAY_VERSION, *(code for code, play in _RELEASED.items() if play == PLAY_VERSION)]
_ARRAYS = Outcomes._fields[:-1]  # all but a model's answers, which its transcripts hold
_RESUME = "pass --resume (in Python, resume=True)"


def plan_of(matches: Sequence[Match]) -> dict[str, Any]:
    """All that decides which games are played."""
    entrants = dict.fromkeys(one for match in matches for one in match.entrants)
    return {
        "version": FORMAT_VERSION,
        "env": ENV_VERSION,
        "agents": [entrant.name for entrant in entrants],
        "stands_for": what_names_stand_for(entrants),
        "company": list(dict.fromkeys(filter(None, map(_company, matches)))),
        "tables": list(dict.fromkeys(match.settings.name for match in matches)),
        "matches": len(matches),
        "deals": matches[0].deals,
        "seed": matches[0].seed,
        "max_turns": matches[0].settings.max_turns,
        "purpose": matches[0].purpose.name.lower(),
        "policies": {one.name: one.files_sha256 for one in entrants if one.files_sha256},
    }


def _company(match: Match) -> str:
    """Empty for an agent that is its own partner, against one opponent."""
    if match.partner is not None:
        return f"with {match.partner.name} against {match.against}"
    return f"against {match.against}" if len(match.opponents) > 1 else ""


def _upgraded(plan: dict[str, Any]) -> dict[str, Any]:
    """A plan of release 0.1.0 has fewer keys. That release had one champion."""
    named = (re.fullmatch(r"champion(@.*?)?( \(\d+\))?", name) for name in plan.get("agents", ()))
    champions = {name[0]: f"champion-v1{name[1] or ''}" for name in named if name}
    return {"stands_for": champions, "company": []} | plan


def _read_plan(path: Path) -> dict[str, Any]:
    try:
        return _upgraded(dict(json.loads(path.read_text(encoding="utf-8-sig"))))
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is not a run's plan ({error}): choose a new folder") from None


def what_names_stood_for(folder: Path | None) -> dict[str, str]:
    """When the folder's run began. Empty for a new folder."""
    if folder is None or not (folder / PLAN).exists():
        return {}
    stored = _read_plan(folder / PLAN)["stands_for"]
    return {name: str(spec) for name, spec in stored.items()} if isinstance(stored, dict) else {}


def read_shard(path: Path) -> tuple[str, Outcomes]:
    """The hash of what decided the shard's games, and their outcomes."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return str(arrays["code"]), Outcomes(*(arrays[name] for name in _ARRAYS))


class Store:
    def __init__(
        self,
        folder: Path,
        matches: Sequence[Match],
        resume: bool = False,
        writes: Sequence[str] = (),
    ) -> None:
        """Start a folder, or take up one that holds the same plan. Any other is left alone.

        `resume` is the user's word that agents which run their code still play the same.
        """
        self._folder = folder
        self._number_of = {match: number for number, match in enumerate(matches)}
        self.outdated: set[Path] = set()  # met so far: damaged, or their agents have changed
        plan = plan_of(matches)
        if (folder / PLAN).exists():
            stored = _read_plan(folder / PLAN)
            self._check_same(plan, stored)
            if not resume:
                self._check_certain(plan, stored)
        else:
            stored = {}
            self._check_unused(writes)
        if stored.get("policies") != plan["policies"]:
            folder.mkdir(parents=True, exist_ok=True)
            atomic_write(folder / PLAN, f"{json.dumps(plan, indent=2)}\n".encode())
        (folder / "shards").mkdir(exist_ok=True)

    def _check_unused(self, writes: Sequence[str]) -> None:
        if self._folder.is_file():
            raise ValueError(f"{self._folder} is a file, not a folder")
        for name in (*FOLDER_NAMES, *_OF_TRAINING, *writes):
            if (self._folder / name).exists():
                raise ValueError(f"{self._folder} has a {name} but no {PLAN}: choose a new folder")

    def _check_same(self, plan: dict[str, Any], stored: dict[str, Any]) -> None:
        for key, value in plan.items():
            if key == "policies" or (before := stored.get(key)) == value:
                continue
            difference = f"{key} {before!r:.500}, not {value!r}"
            if key == "stands_for" and isinstance(before, dict) and before:
                named = (f"{name}={spec}" for name, spec in before.items())
                difference = f"agents that must be named {' '.join(named)}"
            raise ValueError(
                f"{self._folder} holds a run with {difference}. "
                "Resume it as it was started, or choose a new folder"
            )

    def _check_certain(self, plan: dict[str, Any], stored: dict[str, Any]) -> None:
        """Refuse the games of an agent that has changed, or that may have."""
        begun = {path.name.partition("-")[0] for path in self._folder.glob("shards/*")}
        for match, number in self._number_of.items():
            if not match.is_ours and str(number) in begun:
                agent = next(one for one in match.players if not one.is_ours)
                kind = "asks a language model" if agent.is_model else "runs your own code"
                raise ValueError(
                    f"{self._folder} holds games of {agent.name!r}, which {kind} and may "
                    f"have changed since. If it still plays the same, {_RESUME}. "
                    "If not, choose a new folder"
                )
        before = stored["policies"] if isinstance(stored.get("policies"), dict) else {}
        if changed := [name for name, now in plan["policies"].items() if before.get(name) != now]:
            raise ValueError(
                f"{self._folder} holds a run with another version of the policy "
                f"{', '.join(changed)}. To replace its games, {_RESUME}. "
                "To keep them, choose a new folder"
            )

    def _path(self, shard: Shard) -> Path:
        return self._folder / "shards" / f"{self._number_of[shard.match]}-{shard.deals.start}.npz"

    def load(self, shard: Shard) -> Outcomes | None:
        """None if the shard has to be played."""
        if shard.match.has_model:
            seatings = range(shard.match.seatings)
            return outcomes_of([self.load_transcript(shard, one) for one in seatings])
        path = self._path(shard)
        if not path.exists():
            return None
        try:
            code, outcomes = read_shard(path)
        except Exception:  # a damaged archive can fail in a dozen ways
            code = None
        if all(code != _code_of(shard, version) for version in _SAME_PLAY):
            self.outdated.add(path)
            return None
        return None if shard.match.keep_moves and not len(outcomes.moves) else outcomes

    def save(self, shard: Shard, outcomes: Outcomes) -> None:
        archive = io.BytesIO()
        arrays = {name: getattr(outcomes, name) for name in _ARRAYS}
        np.savez_compressed(archive, code=_code_of(shard, PLAY_VERSION), **arrays)
        atomic_write(self._path(shard), archive.getvalue())

    def load_transcript(self, shard: Shard, seating: int) -> Transcript:
        """An empty one if the game has to be played from its start."""
        path = self._path(shard).with_suffix(f".{seating}.json")
        if not path.exists():
            return Transcript()
        with contextlib.suppress(ValueError, RecursionError):
            stored = Transcript.model_validate(json.loads(path.read_bytes()))
            if stored.code == f"{_code_of(shard, PLAY_VERSION)}.{seating}":
                return stored
        self.outdated.add(path)
        return Transcript()

    def save_transcript(self, shard: Shard, seating: int, transcript: Transcript) -> None:
        fields = transcript.model_dump() | {"code": f"{_code_of(shard, PLAY_VERSION)}.{seating}"}
        atomic_write(self._path(shard).with_suffix(f".{seating}.json"), json.dumps(fields).encode())


def _code_of(shard: Shard, play_version: str) -> str:
    """It covers only this match's agents, so a mended agent plays only its own games again."""
    match = shard.match
    games = [match.settings.name, match.seed, shard.deals.start, shard.deals.stop]
    if company := _company(match):
        games.append(company)
    players = [one.identity() for one in match.entrants]
    return hashlib.sha256(json.dumps([play_version, players, games]).encode()).hexdigest()

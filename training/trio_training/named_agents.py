"""The agents that a config names, held as they were when the run began."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from stable_baselines3.common.utils import set_random_seed

from trio_env import Agent, Mixture, Settings, make_agent
from trio_env.agents.base import check_table
from trio_env.arena.running.hashes import factory_sha256, files_sha256
from trio_env.policies.agent import PolicyAgent
from trio_env.records import self_play
from trio_env.records.names import resolved
from trio_env.registry import CHAMPIONS, Spec, parse_spec
from trio_training.config import Config
from trio_training.process import keeping_random_state

_TRIAL_GAMES, _TRIAL_TURNS = 8, 30  # by which a change to an agent's play is noticed
_UNRECORDED = ("imitate", "evaluation.final_against")  # a checkpoint does not rest on their games


class NamedAgents:
    """A saved policy is read once, since another run may go on writing it."""

    def __init__(self, config: Config, aliases: Mapping[str, str] | None = None) -> None:
        """Raise a ValueError that names the setting, if an agent cannot be made or cannot play.

        `aliases` are what specs such as "champion" stood for when the run began.
        """
        self._held: dict[str, str | Agent] = {}
        self._aliases = dict(aliases or {})
        self._mixtures: dict[str, dict[str, float]] = {}
        self._tables_of: dict[str, Sequence[Settings]] = {}  # that went into each fingerprint
        self.fingerprints: dict[str, str] = {}  # of those on whose games a checkpoint rests
        tables, named = config.settings(), set(config.named_players)
        for key, specs in {
            "opponents": named & config.opponents.keys(),
            "partner": named & config.partner.keys(),
            "imitate": {config.imitate} if config.imitate else set(),
            "evaluation.against": {config.evaluation.against},
            "evaluation.final_against": set(config.evaluation.final_against),
        }.items():
            played = [table for table in tables if table.teams or key != "partner"]
            for spec in sorted(specs):
                try:
                    self._add(spec, played, key not in _UNRECORDED)
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from error

    def _add(self, spec: str, tables: Sequence[Settings], is_trained_on: bool) -> None:
        parsed = parse_spec(meant := self._aliases.get(spec, spec))
        if parsed.mixture is not None:
            self._mixtures[spec] = {one: weight for one, weight in parsed.mixture.items() if weight}
            make_agent(spec)  # which checks the weights
            for member in self._mixtures[spec]:
                self._add(member, tables, is_trained_on)
            return
        files, agent = _files_sha256(parsed), make_agent(meant, 0)
        while parsed.policy and files != (now := _files_sha256(parsed)):  # it was saved just now
            files, agent = now, make_agent(meant, 0)
        for table in tables:
            check_table(agent, table)
        if isinstance(agent, PolicyAgent) and files and not parsed.factory:
            agent.name = spec
            self._held.setdefault(spec, agent)
        elif meant != spec:
            self._held[spec] = meant
        if is_trained_on and spec not in self.fingerprints:
            self.fingerprints[spec] = _fingerprint(spec, meant, files, tables)
            self._tables_of[spec] = tables

    def __getitem__(self, spec: str) -> str | Agent:
        """What an env or the arena takes. They make any other agent anew for each seat."""
        if spec not in self._mixtures:
            return self._held.get(spec, spec)
        weights: dict[Any, float] = {}
        for member, weight in self._mixtures[spec].items():
            weights[self[member]] = weights.get(self[member], 0) + weight
        mixture = Mixture(weights, 0)
        mixture.name = spec
        return mixture

    def differing_here(self, specs: Sequence[str]) -> list[str]:
        """After a move to another machine: those that are made from other code or files there."""
        members = {member for spec in specs for member in self._members(spec)}
        return [
            spec
            for spec in sorted(members - self._held.keys())
            if self.fingerprints[spec]
            != _fingerprint(spec, spec, _files_sha256(parse_spec(spec)), self._tables_of[spec])
        ]

    def _members(self, spec: str) -> list[str]:
        if spec not in self._mixtures:
            return [spec]
        return [member for one in self._mixtures[spec] for member in self._members(one)]

    def changed_since(self, fingerprints: Mapping[str, str]) -> list[str]:
        def differs(spec: str) -> bool:
            then, now = (
                json.loads(one.get(spec, "[]")) for one in (fingerprints, self.fingerprints)
            )
            has_play = then and isinstance(then[2], str)  # format 2 did not note it
            return bool(then != now if has_play else then[:2] != now[:2])

        return sorted(filter(differs, {*fingerprints, *self.fingerprints}))


def _fingerprint(spec: str, meant: str, files: str | None, tables: Sequence[Settings]) -> str:
    parsed = parse_spec(meant)
    factory = parsed.factory or parsed.arguments.get("network")
    play = _play_sha256(meant, factory, tables) if factory and tables else {}
    return json.dumps([None if resolved(meant) == spec else resolved(meant), files, play])


def _files_sha256(parsed: Spec) -> str | None:
    """Of its policy file, and of any file that an argument names."""
    texts = [os.path.expanduser(one) for one in parsed.arguments.values() if isinstance(one, str)]
    return None if parsed.built_in else files_sha256([parsed.policy or "", *texts])


def _play_sha256(spec: str, factory: str, tables: Sequence[Settings]) -> str:
    """Of its moves on some fixed deals, or of its module if those moves do not repeat."""

    def moves() -> str:
        with keeping_random_state():
            set_random_seed(0)
            games = [
                record.moves
                for table in (Settings.from_name(one.name, _TRIAL_TURNS) for one in tables)
                for record in self_play(spec, max(_TRIAL_GAMES // len(tables), 1), table, seed=0)
            ]
        return hashlib.sha256(json.dumps(games).encode()).hexdigest()

    first = moves()
    return first if first == moves() else str(factory_sha256(factory))


def aliases_in(fingerprints: Mapping[str, str]) -> dict[str, str]:
    stood_for = {spec: json.loads(marks)[0] for spec, marks in fingerprints.items()}
    # A checkpoint alone must not name code to import.
    return {spec: meant for spec, meant in stood_for.items() if _names_a_champion(meant)}


def _names_a_champion(spec: object) -> bool:
    return str(spec).partition("@")[0] in CHAMPIONS

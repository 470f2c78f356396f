"""The agents that a config names, held as they were when the run began."""

import json
from collections.abc import Mapping

from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.engine.settings import TABLES
from trio_env.policies.agent import PolicyAgent
from trio_env.registry import CHAMPIONS
from trio_training.config import Config


class NamedAgents:
    """A saved policy is read once, since another run may go on writing it."""

    def __init__(self, config: Config, aliases: Mapping[str, str] | None = None) -> None:
        """Raise a ValueError that names the setting, if an agent cannot be made or cannot play.

        `aliases` are what specs such as "champion" stood for when the run began.
        """
        self._held: dict[str, str | Agent] = {}
        self.fingerprints: dict[str, str] = {}  # of those on whose games a checkpoint rests
        tables, named = [TABLES[name] for name in config.tables], set(config.named_players)
        for key, specs in {
            "opponents": named & config.opponents.keys(),
            "partner": named & config.partner.keys(),
            "evaluation.against": {config.evaluation.against},
            "evaluation.final_against": set(config.evaluation.final_against),
        }.items():
            played = [table for table in tables if table.teams or key != "partner"]
            for spec in sorted(specs):
                try:
                    entrant = Entrant.of(spec, played)
                    if (began_as := (aliases or {}).get(spec)) not in (None, entrant.stands_for):
                        entrant, self._held[spec] = Entrant.of({spec: began_as}, played), began_as
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from error
                if entrant.policy_sha256 and isinstance(entrant.source, PolicyAgent):
                    entrant.source.name = spec
                    self._held.setdefault(spec, entrant.source)
                if key != "evaluation.final_against":
                    marks = entrant.stands_for, entrant.policy_sha256, entrant.modules
                    self.fingerprints.setdefault(spec, json.dumps(marks))

    def __getitem__(self, spec: str) -> str | Agent:
        """What an env or the arena takes. They make any other agent anew for each seat."""
        return self._held.get(spec, spec)


def aliases_in(fingerprints: Mapping[str, str]) -> dict[str, str]:
    stood_for = {spec: json.loads(marks)[0] for spec, marks in fingerprints.items()}
    # A checkpoint alone must not name code to import.
    return {spec: meant for spec, meant in stood_for.items() if _names_a_champion(meant)}


def _names_a_champion(spec: object) -> bool:
    return str(spec).partition("@")[0] in CHAMPIONS

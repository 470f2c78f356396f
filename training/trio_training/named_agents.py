"""The agents that a config names, held as they were when the run began."""

import json

from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.engine.settings import TABLES
from trio_env.policies.agent import PolicyAgent
from trio_training.config import Config


class NamedAgents:
    """A saved policy is read once, since another run may go on writing it."""

    def __init__(self, config: Config) -> None:
        """Raise a ValueError that names the setting, if an agent cannot be made or cannot play."""
        self._policies: dict[str, Agent] = {}
        self.fingerprints: dict[str, str] = {}  # of those on whose games a checkpoint rests
        tables, named = [TABLES[name] for name in config.tables], set(config.named_players)
        for key, specs in {
            "opponents": named & config.opponents.keys(),
            "partner": named & config.partner.keys(),
            "evaluation.against": {config.evaluation.against},
            "evaluation.final_against": set(config.evaluation.final_against),
        }.items():
            for spec in sorted(specs):
                try:
                    entrant = Entrant.of(spec, [t for t in tables if t.teams or key != "partner"])
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from error
                if entrant.policy_sha256 and isinstance(entrant.source, PolicyAgent):
                    entrant.source.name = spec
                    self._policies.setdefault(spec, entrant.source)
                if key != "evaluation.final_against":
                    marks = entrant.stands_for, entrant.policy_sha256, entrant.modules
                    self.fingerprints.setdefault(spec, json.dumps(marks))

    def __getitem__(self, spec: str) -> str | Agent:
        """What an env or the arena takes. They make any other agent anew for each seat."""
        return self._policies.get(spec, spec)

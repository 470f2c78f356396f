"""`network.reader_games`: a reader that is tuned to the run's opponents before it trains."""

import numpy as np

from trio_env import Settings
from trio_env.engine.streams import Purpose, root_key
from trio_env.knowledge.reading.reader import Reader
from trio_env.registry import Player
from trio_training.config import Config
from trio_training.fitting import reading
from trio_training.fitting.games import MAX_TURNS, played
from trio_training.named_agents import NamedAgents

_EPOCHS = 2
_STEPS_A_GAME = 100  # at least, so that a short run is not kept waiting


def tuned_reader(start: Reader, config: Config, agents: NamedAgents) -> Reader:
    """In each game one of the named opponents takes every seat."""
    specs = config.named_opponents
    shares = np.array([config.opponents[spec] for spec in specs])

    def lineup(_: Settings, rng: np.random.Generator) -> list[Player]:
        return [agents[specs[rng.choice(len(specs), p=shares / shares.sum())]]]

    rng = np.random.default_rng(int(root_key(config.seed, Purpose.TRAINING)))
    tables = config.settings(min(config.max_turns, MAX_TURNS))
    count = min(config.network.reader_games, config.steps // _STEPS_A_GAME + 1)
    records = list(played(lineup, tables, count, rng))
    return Reader(reading.fit(records, _EPOCHS, rng, lambda _: None, start), start.tables)

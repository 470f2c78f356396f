"""`HumanGame`: one game between a person and agents, for the terminal and the page alike."""

import contextlib
import itertools
import os
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from trio_env._util.signals import uninterrupted
from trio_env.agents.base import Agent, check_table
from trio_env.agents.replies import Decision, ServerError
from trio_env.engine.settings import Settings
from trio_env.games.single import Game
from trio_env.knowledge.view import View
from trio_env.mixture import Mixture
from trio_env.play.advice import Advice, Adviser, decide
from trio_env.records import GameRecord, write_records
from trio_env.records.names import Names
from trio_env.records.writing import cannot_write
from trio_env.registry import default_agent, instantiate, make_agent
from trio_env.render.scene import Scene, seat_scene
from trio_env.render.words import YOU, prompt

PERSON = 0  # the person's seat; who moves first is drawn with the deal


def _rescue(record: GameRecord) -> str:
    """Put the record in the temporary folder, and say where."""
    with contextlib.suppress(OSError):
        handle, path = tempfile.mkstemp(prefix="trio-", suffix=".jsonl")
        os.close(handle)
        write_records(path, [record])
        return f"The game is in {path} instead."
    return "The game is not saved."


class HumanGame:
    def __init__(
        self, settings: Settings, specs: Sequence[str], hint: str, seed: int, record_to: Path | None
    ) -> None:
        """`specs` has an agent for each seat after the person's."""
        if len(specs) != settings.num_players - 1:
            raise ValueError(f"{settings.name} needs {settings.num_players - 1} agents")
        self._game = Game(settings, seed=seed)
        self.specs, self.hint_spec, names = tuple(specs), hint, Names()
        self.names = (names.add({YOU: cast(Agent, object())}), *map(names.add, specs))
        self._info = {"seed": seed} | names.info()
        agent_seeds = np.random.SeedSequence(seed).generate_state(len(specs)).tolist()
        self._agents = dict(enumerate(map(make_agent, specs, agent_seeds), 1))
        for seat, agent in self._agents.items():
            check_table(agent, settings)
            if isinstance(agent, Mixture):  # all its seats get the member that its first one draws
                member = agent.draw(agent_seeds[specs.index(specs[seat - 1])])
                self._agents[seat] = instantiate(member, agent_seeds[seat - 1])
        self._replies: dict[int, list[str]] = {}  # they tell of an agent's cards
        self._is_forfeited = False
        self._record_to = record_to
        self._was_over_when_saved: bool | None = None
        self.problem: str | None = None  # why the game is not in the file of records
        self.failure: str | None = None  # what the person may know of why an agent has not moved
        self._views: list[View] = []  # of the person's decisions, the one at hand included
        self._adviser = Adviser(hint, (self._views[n] for n in itertools.count()))
        self._note_view()

    @property
    def view(self) -> View:
        return self._game.view(PERSON)

    @property
    def moves(self) -> int:
        return len(self._game.moves)

    @property
    def person_has_moved(self) -> bool:
        return len(self._views) > (self.waiting_for == "person")

    @property
    def waiting_for(self) -> str | None:
        """ "person", "agent", or None once the game is over."""
        if self._game.over:
            return None
        return "person" if self._game.player == PERSON else "agent"

    def scene(self, *, remember: bool = True, linger: bool = True) -> Scene:
        """It asks for the person's move only once the last turn's cards are cleared."""
        view = self.view
        scene = seat_scene(view, self.names, remember=remember, linger=linger)
        can_move = self.waiting_for == "person" and not scene.lingering
        return replace(scene, status=prompt(view)) if can_move else scene

    def play(self, action: int) -> None:
        self._require("person")
        self._step(action)

    def ask_agent(self) -> Decision:
        """The choice of the agent on move. It changes no game, so any thread may wait for it."""
        self._require("agent")
        self.failure, view = None, self._game.view()
        spec = self.specs[view.seat - 1]
        try:
            return decide(self._agents[view.seat], spec, view)
        except ValueError as error:
            # The cause may name the agent's cards: an illegal offer, or a prompt that is quoted.
            cause = f"agent {spec!r} failed in seat {view.seat}"
            if isinstance(error.__cause__, ServerError):
                cause += ": its server gave no usable answer"
            else:
                cause = f"{cause}, in a swap" if view.phase == "swap" else str(error)
            self.failure = cause.encode(errors="replace").decode()
            raise

    def play_for_agent(self, decision: Decision) -> None:
        self._require("agent")
        if decision.replies:
            self._replies[self.moves] = [reply.text for reply in decision.replies]
        if decision.action is None:
            self._is_forfeited = True
            self._game._forfeit()
        else:
            self._step(decision.action)

    def hint(self) -> Advice:
        self._require("person")
        return self._adviser.advice(len(self._views) - 1)

    def record(self) -> GameRecord:
        """It holds every card, so the person may see it only after the game."""
        # Not `from_game`: a signal's handler may get here while a move holds the game's lock.
        game = self._game
        assert game.deal is not None
        return GameRecord(
            game.settings,
            game.deal,
            game.moves,
            self.names,
            self._info,
            self._is_forfeited,
            self._replies,
        )

    def save(self) -> None:
        """Add the game, finished or not, to the file of records, once. A failure sets `problem`."""
        with uninterrupted():
            over = self._game.over
            if not self._record_to or not (self.moves or over) or self._was_over_when_saved is over:
                return
            self._was_over_when_saved, record = over, self.record()
            try:
                write_records(self._record_to, [record], append=True)
            except (OSError, ValueError) as error:
                cause = (
                    cannot_write(self._record_to, error) if isinstance(error, OSError) else error
                )
                self.problem = f"{cause}. {_rescue(record)}"

    def _require(self, mover: str) -> None:
        if self.waiting_for != mover:
            causes = {"person": "it is your move", "agent": "it is not your move"}
            raise ValueError(causes.get(self.waiting_for or "", "the game is over"))

    def _step(self, action: int) -> None:
        self._game.step(action)
        self._note_view()

    def _note_view(self) -> None:
        if self.waiting_for == "person":
            self._views.append(self.view)


@dataclass
class Dealer:
    """What the command line chose. It deals each new game, on the next seed if it was given one."""

    settings: Settings
    specs: Sequence[str]
    hint: str | None = None  # by default, each table's `default_agent`
    seed: int | None = None
    record_to: Path | None = None
    pace: float = 1.0  # seconds for which each revealed card is on show
    memory_aid: bool = False

    def deal(
        self, settings: Settings | None = None, specs: Sequence[str] | None = None
    ) -> HumanGame:
        seed = self.seed
        if seed is None:
            seed = secrets.randbits(48)
        else:
            self.seed = seed + 1  # now, since another deal may begin while the agents load
        specs = self.specs if specs is None else specs
        settings = settings or self.settings
        return HumanGame(settings, specs, self.hint_for(settings), seed, self.record_to)

    def hint_for(self, settings: Settings) -> str:
        return default_agent(settings) if self.hint is None else self.hint

"""What the analysis board shows of a game.

From a seat, nothing here depends on a card that the seat has not seen, or on a move after the
asked one. The one exception is the seat's own move at hand, which is there to be judged.
"""

import contextlib
import functools
import itertools
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from trio_env.knowledge.reading.reader import READER
from trio_env.knowledge.view import Reveal, View
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.play.analysis import (
    Analysis,
    believed_places,
    may_follow,
    positions,
    shows_as_unfinished,
    win_chances,
)
from trio_env.play.review import disagrees, mistake_in, sound_moves
from trio_env.records import GameRecord
from trio_env.render.scene import Card, Scene, game_scene
from trio_env.render.words import Narrator, rules_in_words
from trio_env.web.choices import describe_choice
from trio_env.web.errors import log_failure

MOVES_PER_PAGE = 200
_TO_COME = {"who": None, "label": "To come", "card": None, "mistake": None, "disagrees": None}


class Position(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `seat` would show every card

    agent: str | None = None  # without one, the answer waits for nobody
    game: int = 1
    move: int = 0
    seat: int | None = None
    reading: bool = False  # which belief the heat map shows


class Jump(Position):
    kind: Literal["disagreement", "mistake"]
    after: int | None = None  # by default, `move`


def position(analysis: Analysis, asked: Position) -> dict[str, Any]:
    record, seat = analysis.record, asked.seat
    game, at_end = record.replay(asked.move), asked.move == len(record.moves)
    scene = game_scene(game, seat, record.agents)
    can_read = READER.load().fits(record.settings)
    places = believed_places(game, seat, asked.reading and can_read)
    return {
        "moves": len(record.moves),
        "unfinished": shows_as_unfinished(record, seat, asked.move),
        "scene": scene,
        "believer": game.player if seat is None else seat,
        "belief": [place._asdict() for place in places],
        "can_read": can_read,
        "can_forecast": WIN_MODEL.load().fits(record.settings),
        "opinion": None if at_end else _opinion(analysis, asked, game.view(), scene),
        "replies": record.replies.get(asked.move, ()) if may_follow(seat, game.player) else (),
        "rules": rules_in_words(record.settings),
    }


def _opinion(analysis: Analysis, asked: Position, view: View, scene: Scene) -> dict[str, Any]:
    record = analysis.record
    opinion: dict[str, Any] = {"mover": view.seat, "actions": [], "sound": []}
    opinion |= dict.fromkeys(("problem", "mistake", "disagrees"))
    if not may_follow(asked.seat, view.seat):
        return opinion
    words, played = Narrator(record.settings, record.agents), record.moves[asked.move]
    opinion["mistake"] = mistake_in(view, played)
    sound = sound_moves(view) if opinion["mistake"] else []
    opinion["sound"] = [describe_choice(action, view.seat, scene, words) for action in sound]
    if asked.agent is None:
        return opinion
    try:
        advice = analysis.advice(asked.agent, view)
    except ValueError as error:  # such as a policy for another table; the board is still of use
        log_failure(error)
        return opinion | {"problem": str(error)}
    chances = advice.probabilities or {}
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    opinion["actions"] = [
        {
            "label": words.action(view.seat, action),
            "probability": chances.get(action),
            "chosen": action == advice.action,
            "played": action == played,
            "sound": action in sound,
        }
        for action in ranked or dict.fromkeys((advice.action, played))
    ]
    return opinion | {"disagrees": disagrees(analysis, asked.agent, view, played)}


def _page_of(record: GameRecord, move: int) -> range:
    first = move - move % MOVES_PER_PAGE
    return range(first, min(first + MOVES_PER_PAGE, len(record.moves)))


def _last_known(record: GameRecord, asked: Position) -> int:
    """The latest position that the viewer knows."""
    return len(record.moves) if asked.seat is None else asked.move


def move_list(analysis: Analysis, asked: Position) -> dict[str, Any]:
    record, agent = analysis.record, asked.agent
    page, known = _page_of(record, asked.move), _last_known(record, asked)
    words = Narrator(record.settings, record.agents)
    rows: dict[int, dict[str, Any]] = {move: {"move": move} | _TO_COME for move in page}
    views = (game.view() for game in positions(record, page.start, min(page.stop, known + 1)))
    for move, (view, after) in enumerate(itertools.pairwise(views), page.start):
        row, action = rows[move], record.moves[move]
        row["who"] = words.names[view.seat]
        if move < known and view.phase == "reveal":
            row |= {"label": words.action(view.seat, action), "card": _card_shown(after)}
        elif move < known:
            row["label"] = "Choose in secret"
        if not may_follow(asked.seat, view.seat):
            continue
        row |= {"label": words.action(view.seat, action), "mistake": mistake_in(view, action)}
        if agent is not None:
            with contextlib.suppress(ValueError):  # the opinion says why
                row["disagrees"] = disagrees(analysis, agent, view, action)
            agent = None if row["disagrees"] is None else agent
    return {"first": page.start, "size": MOVES_PER_PAGE, "moves": list(rows.values())}


def _card_shown(view: View) -> Card:
    (event,) = view.last_events(1)
    assert isinstance(event, Reveal)
    return Card(event.result, event.number)


def graph(analysis: Analysis, asked: Position) -> dict[str, Any]:
    record, page = analysis.record, _page_of(analysis.record, asked.move)
    names, count = Narrator(record.settings, record.agents).names, record.settings.num_sides
    lines = win_chances(record, asked.seat, page.start, min(page.stop, _last_known(record, asked)))
    sides = [
        {"side": side, "name": " & ".join(names[side::count]), "chances": chances}
        for side, chances in lines.items()
    ]
    return {"first": page.start, "last": page.stop, "size": MOVES_PER_PAGE, "sides": sides}


def next_marked_move(analysis: Analysis, asked: Jump) -> dict[str, Any]:
    if asked.kind == "mistake":
        is_marked: Any = mistake_in
    elif asked.agent is None:
        raise ValueError("a disagreement needs an agent")
    else:
        is_marked = functools.partial(disagrees, analysis, asked.agent)
    after = asked.move if asked.after is None else asked.after
    known = _last_known(analysis.record, asked)
    marked = (
        move
        for move, (view, action) in zip(range(known + 1), analysis.record.decisions(), strict=False)
        if move > after and may_follow(asked.seat, view.seat) and is_marked(view, action)
    )
    return {"move": next(marked, None), "searched_to": known}

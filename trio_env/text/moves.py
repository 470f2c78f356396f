"""The names of moves, and the parser that finds one in what a model or a person wrote."""

import re
import unicodedata

from trio_env.engine.actions import as_action
from trio_env.engine.state import FIRST_MIDDLE
from trio_env.knowledge.view import View, check_view
from trio_env.render.words import move_of, source_name

_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>")
_STRUCK_OUT = re.compile(r"~~[^~\n]*~~")
_MARKUP = re.compile(
    r"```[a-z]*\r?\n|</?(?:answer|move|b|i|em|strong|code|p)>|\\[a-z]+|[*`\"“”#$\\]"
)
_BRACKETS = str.maketrans("_[]{}<>\u2019", "       '")
_MARKER = re.compile(r"\b(?:move|answer)(?: is)?[ ']*:")

_NAMED = (
    r"(?:reveal +)?(?P<word>lowest|low|l|highest|high|h|middle|mid|m|offer)"
    r" *(?:(?:seat|place|card|the) *)?(?P<number>\d{1,4})(?!\w|[.,]\d)|decline\b"
)
# "9" and "no" could begin any sentence, so they count only when they end their line.
_MOVE = re.compile(rf"[\s'(-]*(?:{_NAMED}|(?:(?P<offer>\d{{1,4}})|no|n|d)[ ').]*(?=\n|$))")
_WORDS = {"l": "low", "h": "high", "m": "mid", "o": "offer"}

# A reply with these signs around its last answer is refused. It then gets another try.
_ANOTHER_CHOICE = re.compile(
    r"(?:^(?:[ ',/-]|(?:or|and|then|maybe)\b)+"
    rf"|\b(?:play|choose|pick|take|prefer|go with|(?:switch|change) to|better is) )(?:{_NAMED})"
)
_CLAUSE_END = re.compile(r"[\n.,;:?!]|\b(?:so|but|and|then|thus|therefore)\b")
_DENIAL = re.compile(r"\b(?:not|never|bad|wrong|avoid|reject\w*|instead of|rather than)\b|n't\b")
_RETRACTION = re.compile(
    r"\b(?:oops|scratch that|never ?mind|second thoughts?|my mind|correction|reconsider"
    r"|take (?:that|it) back|instead(?! of))\b"
    r"|(?:^|\b(?:that|this|it|which))(?:'s| is| was| would be) (?:wrong|bad|illegal|a mistake)\b"
    r"|[\n.?!,;(—-] ?(?:(?:but|oh|no) )?(?:no ?(?:[\n,.!]|$)|actually\b|wait\b)"
)


class BadReply(ValueError):
    """A reply gives no legal move. The message says why, in words that a model can be shown.

    Args:
        reason: The message.
        fault: The attribute `fault`, which is "empty", "cut_off", "unparsable" or "illegal".
    """

    def __init__(self, reason: str, fault: str = "unparsable") -> None:
        super().__init__(reason)
        self.fault = fault


def move_name(view: View, action: int) -> str:
    """Name a move as models and people write it.

    Args:
        view: The view of the seat that moves.
        action: A whole number from 0 to 34.

    Returns:
        A name such as "low 2", "high 0", "mid 4", "offer 9" or "decline". Seats are absolute.

    Raises:
        TypeError: If `view` is not a `View`.
        ValueError: If `action` is no action, or asks a seat that the table does not have.
    """
    players, action = check_view(view).settings.num_players, as_action(action)
    if 2 * players <= action < FIRST_MIDDLE:
        raise ValueError(f"action {action} has no name at a table of {players} players")
    move = move_of(action, view.seat, players)
    if move.holder is not None or move.place is not None:
        return source_name(move)
    return f"offer {move.offer}" if move.offer else "decline"


def legal_moves(view: View) -> dict[str, int]:
    """The legal actions by name. Hands come in the order of their seats."""
    count = view.settings.num_players

    def order(action: int) -> int:
        return (action + 2 * view.seat) % (2 * count) if action < FIRST_MIDDLE else action

    return {move_name(view, action): action for action in sorted(view.legal_actions, key=order)}


def parse_move(view: View, reply: str) -> int:
    """Find the move in a reply.

    The move is what follows the last "Move:", or else the whole reply. Letter case, Markdown, code
    fences and all that is inside thinking tags are ignored. If the last answer is no legal move,
    or the reply takes it back, no earlier answer is used in its place.

    Args:
        view: The view of the seat on move.
        reply: What the model wrote.

    Returns:
        A legal action.

    Raises:
        BadReply: If the reply gives no legal move. It is a `ValueError`.
        TypeError: If `view` is not a `View`, or `reply` is not text.
    """
    name, legal = named_move(reply), legal_moves(check_view(view))
    if name not in legal:
        raise BadReply(f'"{name}" is not a legal move now', "illegal")
    return legal[name]


def named_move(reply: str) -> str:
    """The name of the move that a reply settles on, legal or not."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply must be text, not a {type(reply).__name__}")
    text = _spoken(unicodedata.normalize("NFKC", reply).lower())
    if not text.strip():
        raise BadReply("it was empty, or had only thoughts", "empty")
    text = _MARKUP.sub(" ", _STRUCK_OUT.sub(" ", text)).translate(_BRACKETS)
    *before, answer = _MARKER.split(re.sub(r"[^\S\n]+", " ", text))
    move = _MOVE.match(answer)
    rest = answer[move.end() :] if move else ""
    if not move or (not before and rest.strip(" \n.')!")):
        raise BadReply('it did not end with "Move:" and the name of a move')
    name = _name_in(move)
    if any(_name_in(other) != name for other in _ANOTHER_CHOICE.finditer(rest)):
        raise BadReply("it named more than one move")
    clause = _CLAUSE_END.split(before[-1])[-1] if before else ""
    if _DENIAL.search(clause) or _RETRACTION.search(rest):
        raise BadReply("it seemed to take back the move that it named last")
    return name


def _name_in(move: re.Match[str]) -> str:
    if move["word"]:
        return f"{_WORDS[move['word'][0]]} {int(move['number'])}"
    offer = move.groupdict().get("offer")
    return f"offer {int(offer)}" if offer else "decline"


def _spoken(text: str) -> str:
    """Without its thoughts. A chat template may have opened the first tag, and left it unseen."""
    first, *rest = _THINKING.split(text)
    kept, is_thinking = [first], False
    for closes, part in zip(rest[::2], rest[1::2], strict=True):
        if closes:
            kept = kept if is_thinking else []
            kept.append(part)
        is_thinking = not closes
    return "" if is_thinking else "\n".join(kept)

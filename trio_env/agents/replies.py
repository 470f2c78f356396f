"""What an agent that asks a language model tells about each of its moves."""

from typing import NamedTuple, Protocol, TypeGuard

from trio_env.knowledge.view import View

FAULTS = ("empty", "cut_off", "unparsable", "illegal")
CALLS_A_MOVE = 2  # at most: a bad reply gets one more try


class Reply(NamedTuple):
    """What a language model answered in one call.

    Attributes:
        text: The reply.
        fault: Why it gave no move: "empty", "cut_off", "unparsable" or "illegal". None if it did.
        prompt_tokens: The tokens that the model read, or None if the server did not say.
        completion_tokens: The tokens that it wrote, or None if the server did not say.
    """

    text: str
    fault: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Decision(NamedTuple):
    """A language model's move, and the replies that led to it.

    Attributes:
        action: A legal action, or None if the model forfeits the game.
        replies: One reply for each call.
    """

    action: int | None
    replies: tuple[Reply, ...]


class ServerError(ConnectionError):
    """A language model's server keeps failing. That stops a run, and is never a loss."""


class ModelAgent(Protocol):
    """It keeps no state, so one instance serves all seats, from several threads at once."""

    version: str  # of its prompts' wording

    def decide(self, view: View) -> Decision: ...


def asks_a_model(agent: object) -> TypeGuard[ModelAgent]:
    """A user's own agent may well have a `decide`, so it must also say `asks_a_model = True`."""
    return getattr(agent, "asks_a_model", False) is True

"""`TextAgent`: an agent around any function from messages to a reply."""

from collections.abc import Callable
from typing import NamedTuple

from trio_env._util.checks import check_choice
from trio_env.agents.replies import CALLS_A_MOVE, Decision, Reply
from trio_env.knowledge.view import View, check_view
from trio_env.text.moves import BadReply, parse_move
from trio_env.text.prompts import MEMORIES, VERSION, Messages, messages_for, second_try


class Completion(NamedTuple):
    """A reply, with what a server tells about it."""

    text: str
    thoughts: str = ""  # sent apart from the text; they are kept, and never parsed
    is_cut_off: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class TextAgent:
    """An agent that asks a language model for each move.

    Each prompt is complete in itself, and holds no earlier reply. So one object can play all seats
    of all games, and nothing passes from one seat to another. A reply that gives no legal move
    gets one more try, with the reason. After that, the seat forfeits.

    Args:
        ask: A function that takes the messages of `messages_for` and returns the reply as text.
            With a `concurrency` above 1, the arena calls it from several threads.
        memory: How much is told of the past: "table", "history" or "recall".

    Raises:
        TypeError: If `ask` is not a function.
        ValueError: If `memory` is not valid.
    """

    asks_a_model = shareable = True
    version = VERSION

    def __init__(
        self, ask: Callable[[Messages], str | Completion | None], memory: str = "history"
    ) -> None:
        if not callable(ask):
            raise TypeError(f"ask must be a function from messages to a reply, not {ask!r:.40}")
        check_choice("memory", memory, MEMORIES)
        self._ask, self.memory = ask, memory

    def decide(self, view: View) -> Decision:
        """Ask the model for a move, once or twice.

        Args:
            view: The view of the seat on move.

        Returns:
            The `action`, which is None for a forfeit, and the `replies`.

        Raises:
            TypeError: If `view` is not a `View`, or the function returns something other than text.
            ValueError: If the view's seat is not on move.
        """
        if not check_view(view).legal_actions:
            raise ValueError(f"seat {view.seat} is not on move in this view, so it has no action")
        replies: tuple[Reply, ...] = ()
        note = ""
        for _ in range(CALLS_A_MOVE):
            # The note joins the position, since some servers silently drop the oldest messages.
            messages = messages_for(view, self.memory)
            messages[-1]["content"] += note
            answer = self._ask(messages)
            if not isinstance(answer, Completion):
                answer = Completion("" if answer is None else answer)
            try:
                return Decision(_action_in(answer, view), (*replies, _reply(answer)))
            except BadReply as bad:
                replies, note = (*replies, _reply(answer, bad.fault)), second_try(bad)
        return Decision(None, replies)

    def act(self, view: View) -> int:
        """Choose a move, as any agent does.

        Args:
            view: The view of the seat on move.

        Returns:
            A legal action.

        Raises:
            BadReply: If neither reply gives a legal move.
        """
        action, replies = self.decide(view)
        if action is None:
            faults = " and ".join(str(reply.fault) for reply in replies)
            raise BadReply(f"the model's replies were {faults}", str(replies[-1].fault))
        return action


def _action_in(answer: Completion, view: View) -> int:
    if answer.is_cut_off:  # "offer 1" may have been on its way to "offer 12"
        raise BadReply("it was too long, and was cut off", "cut_off")
    return parse_move(view, answer.text)


def _reply(answer: Completion, fault: str | None = None) -> Reply:
    thoughts = f"<think>\n{answer.thoughts}\n</think>\n" if answer.thoughts else ""
    return Reply(thoughts + answer.text, fault, answer.prompt_tokens, answer.completion_tokens)

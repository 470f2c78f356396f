"""The Gymnasium environment with text in and out."""

import string
from typing import Any

from gymnasium.spaces import Text

from trio_env._util.checks import check_choice
from trio_env.engine.settings import Settings
from trio_env.envs.single_seat import SingleSeatEnv
from trio_env.games.seating import Opponents, Players
from trio_env.text.moves import BadReply, legal_moves, parse_move
from trio_env.text.prompts import MEMORIES, messages_for, second_try

_RULES_AND_TABLE, _TURN = 6000, 150  # more characters than these ever take
_LONGEST_REPLY = 100_000


class TextEnv(SingleSeatEnv):
    """Trio for a language model: `gymnasium.make("trio_env:TrioText-v0", ...)`.

    An observation is a whole prompt, with the rules and the position. An action is the model's
    reply. A reply that gives no legal move changes nothing, and the next observation says why.
    A second one in a row forfeits the game. In all else, this is `Trio-v0`.

    Args:
        table: The table, as a `Settings` or its name.
        memory: How much is told of the past: "table", "history" or "recall".
        opponents: The agents in the other seats, as in `Trio-v0`.
        partner: The model's partner on a team table. By default it is the first opponent.
        max_turns: The number of turns after which a game is truncated, in place of the table's.
        trio_reward: What each trio pays to its taker's side.
        render_mode: None, `"ansi"`, `"rgb_array"` or `"human"`.

    Raises:
        ValueError: If an argument is not valid, or an agent is refused.
    """

    def __init__(
        self,
        table: Settings | str = "simple-3",
        memory: str = "history",
        opponents: Opponents = "memory",
        partner: Players | None = None,
        *,
        max_turns: int | None = None,
        trio_reward: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        check_choice("memory", memory, MEMORIES)
        super().__init__(
            table=table,
            observation="table",
            max_turns=max_turns,
            render_mode=render_mode,
            opponents=opponents,
            partner=partner,
            trio_reward=trio_reward,
        )
        longest = _RULES_AND_TABLE + _TURN * self.settings.max_turns
        self.observation_space = Text(longest, charset=string.printable)  # type: ignore[assignment]
        self.action_space = Text(_LONGEST_REPLY, min_length=0, charset=string.printable)
        self._memory, self._is_second_try = memory, False

    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Deal a new game, and let the agents play until the model is on move.

        Args:
            seed: A whole number from 0 up, which starts a series of deals.
            options: A deal or opponents of your own, as in `Trio-v0`.

        Returns:
            The prompt, and the info.

        Raises:
            ValueError: If the seed or an option is not valid.
        """
        return self._in_words(super().reset(seed=seed, options=options)[1])

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        """Play the move in a reply, and then the agents' moves.

        Args:
            action: The model's reply, as `parse_move` reads it.

        Returns:
            The prompt, the reward, whether the game terminated, whether it was truncated, and the
            info. That adds to the keys of `Trio-v0` the prompt as `"messages"`, the names of the
            `"legal_moves"`, and the reply's `"fault"`, which is "" for a good one.

        Raises:
            TypeError: If the reply is not text.
            ValueError: If the game is over.
            RuntimeError: Before the first reset, or if an agent fails.
        """
        view, bad = self.view(), None
        try:
            move = parse_move(view, action)
        except BadReply as error:
            # A game may be over before the model's first move. Any reply then collects the payoff.
            move, bad = int(view.action_mask.argmin()), error if view.legal_actions else None
        if bad and not self._is_second_try:
            prompt, info = self._in_words(self._observe(forfeited=False, payoff=0.0)[1], bad)
            return prompt, 0.0, False, False, info
        _, reward, terminated, truncated, info = super().step(move)
        prompt, info = self._in_words(info, bad)
        return prompt, reward, terminated, truncated, info

    def _in_words(
        self, info: dict[str, Any], bad: BadReply | None = None
    ) -> tuple[str, dict[str, Any]]:
        view = self.view()
        messages, legal = messages_for(view, self._memory), list(legal_moves(view))
        self._is_second_try = bool(bad and legal)
        if self._is_second_try:
            messages[-1]["content"] += second_try(bad)
        info |= {"messages": messages, "legal_moves": legal, "fault": bad.fault if bad else ""}
        return "\n\n".join(message["content"] for message in messages), info

    def _warn_of_forfeit(self) -> None:
        """Here a forfeit is a model's own doing, and no sign of a missing mask."""

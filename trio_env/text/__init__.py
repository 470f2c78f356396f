"""Trio in words, for language models: the rules, a seat's view, and the way back to a move."""

from trio_env.text.agent import TextAgent
from trio_env.text.moves import BadReply, move_name, parse_move
from trio_env.text.prompts import VERSION, describe, describe_rules, messages_for

__all__ = [
    "VERSION",
    "BadReply",
    "TextAgent",
    "describe",
    "describe_rules",
    "messages_for",
    "move_name",
    "parse_move",
]

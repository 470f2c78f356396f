"""The `options` of `reset`."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Key
from trio_env.envs.base import NO_AGENTS

DEAL_OPTIONS = ("hands", "middle", "first_player", "deal")
LINEUP_OPTIONS = ("opponents", "partner")
_ARGUMENTS = (
    *("table", "num_players", "mode", "teams", "top_number", "hand_size", "trios_to_win"),
    *("max_turns", "observation", "trio_reward", "threads"),
)
_ADVICE = (
    dict.fromkeys(_ARGUMENTS, "give it when the environment is made")
    | dict.fromkeys(LINEUP_OPTIONS, NO_AGENTS)
    | {"seed": "write reset(seed=...)", "reset_mask": "only the vector env takes it"}
)


def checked_options(options: Any, taken: Collection[str] = DEAL_OPTIONS) -> Mapping[str, Any]:
    """Other libraries pass keys of their own, so only ours, or a misspelt one, is an error."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict with keys from {tuple(taken)}, not {options!r}")
    for name in options.keys() - set(taken):
        if name in _ADVICE:
            raise ValueError(f"{name!r} is no option of reset(): {_ADVICE[name]}")
        if close := difflib.get_close_matches(str(name).lower(), taken, cutoff=0.8):
            raise ValueError(f"unknown option {name!r}: did you mean {close[0]!r}?")
    return options


def deal_from_options(settings: Settings, options: Mapping[str, Any], key: Key) -> Deal | None:
    """The deal that checked `options` ask for, or None. `key` decides what they leave open."""
    given = {name: options[name] for name in DEAL_OPTIONS if name in options}
    if not given:
        return None
    if "deal" in given:
        deal = given.pop("deal")
        if not isinstance(deal, Deal) or "hands" in given or "middle" in given:
            raise ValueError("the option 'deal' takes a Deal, in place of 'hands' and 'middle'")
        given = vars(deal) | given
    if "middle" in given and "hands" not in given:
        raise ValueError("a chosen deal needs 'hands' as well as 'middle'")
    drawn = vars(Deal.from_key(settings, key)) | ({"middle": ()} if "hands" in given else {})
    return Deal.checked(settings, **drawn | given)

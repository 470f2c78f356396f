"""The results of a sweep, through the arena's comparison of methods."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trio_env.arena import Evaluation, write_comparison
from trio_env.arena.comparing import MAX_GROUPS
from trio_env.arena.reports.curves import mean_curve
from trio_env.arena.statistics.comparison import comparison_of
from trio_training.run import Finished

_LONGEST_NAME = 120


def summarise(runs: Sequence[Finished]) -> dict[str, Any]:
    """The entry in sweep.json for the runs of one setting, which differ only in their seeds."""
    scores = zip(*(run.scores for run in runs), strict=True)
    curve = mean_curve([run.progress.as_curve() for run in runs])
    return {"curve": curve._asdict(), "scores": list(map(_score, scores))}


def _score(by_seed: Sequence[Evaluation]) -> dict[str, Any]:
    (group,) = comparison_of({"": by_seed}).groups
    where = ("against", "partner", "table", "fair_share", "stands_for")
    found = ("win_rate", "ci95", "games", "truncated", "draws", "forfeits", "own_forfeits")
    return {
        **{key: getattr(by_seed[0], key) for key in where},
        **{key: getattr(group, key) for key in found},
        "by_seed": group.win_rates,
        "margin95": max(abs(end - group.win_rate) for end in group.ci95),
    }


def write_comparisons(runs: Mapping[str, Sequence[Finished]], folder: Path) -> None:
    """A folder for each final match, which compares the settings that have played that match."""
    if len(runs) > MAX_GROUPS:
        warnings.warn(f"over {MAX_GROUPS} settings are not compared in pairs", stacklevel=1)
        return
    matches: dict[tuple[Any, ...], dict[str, list[Evaluation]]] = defaultdict(dict)
    for label, seeds in runs.items():
        for scores in zip(*(run.scores for run in seeds), strict=True):
            one = scores[0]
            matches[one.table, one.against, one.partner, one.max_turns, one.deals][label] = [
                *scores
            ]
    names: list[str] = []
    for match, groups in matches.items():
        name = re.sub(r"[^\w=-]", "_", " ".join(filter(None, match[:3])))[:_LONGEST_NAME].lower()
        names.append(name)
        number = f".{names.count(name)}" * (names.count(name) > 1)
        folders = {label: [Path(run.agent).parent for run in runs[label]] for label in groups}
        write_comparison(comparison_of(groups), folder / f"{name}{number}", folders)

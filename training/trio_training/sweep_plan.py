"""The runs of a sweep."""

import itertools
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trio_training.config import Config
from trio_training.config_sources import our_name, parse_override
from trio_training.train import config_for

MAX_RUNS = 10_000
DEFAULT_SEEDS = (0, 1, 2)
_ONE_CORE = ("workers=1", "threads=1")  # the sweep itself fills the cores


class Run(NamedTuple):
    label: str
    config: Config
    out: Path


def plan_runs(
    sources: Sequence[str],
    varied: Sequence[str],
    seeds: Sequence[int] | None,
    fixed: Sequence[str],
    out: Path,
) -> list[Run]:
    """Every config with every combination of the varied settings, on every seed."""
    axes = _axes(varied)
    chosen_seeds = _seeds(seeds, axes.pop("seed", None), fixed)
    if lost := [one for one in fixed if our_name(parse_override(one)[0]) in axes]:
        warnings.warn(f"{', '.join(lost)} has no effect, since --vary sets it too", stacklevel=1)
    if len(sources) * len(chosen_seeds) * math.prod(map(len, axes.values())) > MAX_RUNS:
        raise ValueError(f"a sweep may have at most {MAX_RUNS:,} runs")
    runs = []
    for source, *choices in itertools.product(sources, *axes.values()):
        label = " ".join([Path(source).stem, *choices])
        for seed in chosen_seeds:
            folder = out / re.sub(r"[^\w.=-]", "_", label) / f"seed-{parse_override(seed)[1]}"
            config = config_for(source, [*_ONE_CORE, *fixed, *choices, seed], folder, resume=True)
            runs.append(Run(label, config, folder))
    if len({str(run.out).casefold() for run in runs}) < len(runs):
        raise ValueError("two runs would share a folder: repeat no config name, value or seed")
    return runs


def _axes(varied: Sequence[str]) -> dict[str, list[str]]:
    """For each key, its overrides."""
    axes = {}
    for axis in varied:
        key, equals, values = map(str.strip, axis.partition("="))
        if not equals:
            raise ValueError(f"--vary looks like ppo.epochs=1,2, not {axis!r}")
        if our_name(key) in axes:
            raise ValueError(f"--vary names {key} twice: give all its values at once")
        axes[our_name(key)] = [f"{key}={value.strip()}" for value in _split(values)]
    return axes


def _split(values: str) -> list[str]:
    """At the commas outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"""(?s)"[^"]*"|'[^']*'|.""", values):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _seeds(
    seeds: Sequence[int] | None, varied: list[str] | None, fixed: Sequence[str]
) -> list[str]:
    """As overrides, from whichever of --seeds, --vary and --set names them."""
    set_seeds = [one for one in fixed if parse_override(one)[0] == "seed"]
    given = [one for one in ([f"seed={seed}" for seed in seeds or ()], varied, set_seeds) if one]
    if len(given) > 1:
        raise ValueError("give the seeds only once, as in --seeds 0 1 2")
    return given[0] if given else [f"seed={seed}" for seed in DEFAULT_SEEDS]

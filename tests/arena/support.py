from pathlib import Path

import numpy as np

from trio_env import observation_layout
from trio_env.arena import evaluate
from trio_env.policies.file import Description, Policy
from trio_env.records import read_records

SAMPLES = Path(__file__).parents[1] / "samples"


def recorded(folder, *arguments, **options):
    result = evaluate(*arguments, records=folder / "games.jsonl", **options)
    return result, read_records(folder / "games.jsonl")


def shards_in(folder):
    """Any rewrite of a file shows here."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("*/*.npz")}


def save_policy(folder, seed):
    """An untrained network for simple-3."""
    rng, weights = np.random.default_rng(seed), {}
    shapes = {"first": (8, observation_layout("recall").size), "second": (8, 8), "logits": (35, 8)}
    for layer, shape in shapes.items():
        weights[f"{layer}.weight"] = rng.normal(0, 0.3, shape).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    description = Description(network="mlp", observation="recall", tables=("simple-3",))
    (folder / "policy.safetensors").write_bytes(Policy(description, weights).to_bytes())
    return folder / "policy.safetensors"


def assert_fits(old, new):
    """`new` has every key of `old`, but for those that are agents or numbers."""
    assert type(new) is type(old)
    if isinstance(old, list) and old and new:
        assert_fits(old[0], new[0])
    if isinstance(old, dict):
        for key in old.keys() - {"win_rates", "games_by_turns", "stands_for"}:
            assert_fits(old[key], new[key])

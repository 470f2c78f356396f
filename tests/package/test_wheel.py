"""The built wheel, used from outside the checkout. Its dependencies come from this environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.test_examples import BLOCK, text_of
from tests.training.support import TINY_FLAGS

ROOT = Path(__file__).parents[2]
SOURCES = {
    "trio_env": "trio_env",
    "training/trio_training": "trio_training",
    "configs": "trio_training/configs",
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    leftovers = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    (wheel,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", wheel], check=True)
    return folder / "site"


@pytest.mark.parametrize("source", SOURCES)
def test_the_wheel_holds_every_file_of_the_tree(installed, source):
    assert files_in(ROOT / source) - files_in(installed / SOURCES[source]) == set()


def test_the_wheel_installs_two_top_level_packages(installed):
    assert {path.parent.name for path in installed.glob("*/__init__.py")} == {
        "trio_env",
        "trio_training",
    }


@pytest.fixture
def run(installed, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    return lambda *words: subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)


def test_the_readmes_learner_runs(run):
    learner = BLOCK.search(text_of(ROOT / "README.md"))[1]
    assert "250_000" in learner
    printed = run(sys.executable, "-c", learner.replace("250_000", "1"))
    assert "against memory" in printed and "against bayes" in printed


def test_the_commands_train_and_evaluate(installed, run):
    assert str(installed) in run(sys.executable, "-c", "import trio_env; print(trio_env.__file__)")
    # A new copy of the package compiles afresh, so this keeps to the parts that compile quickly.
    small = [*TINY_FLAGS, "--set", "network={kind='mlp', observation='table'}", "--out", "run"]
    assert "against memory" in run(installed / "bin" / "trio-train", "smoke", *small)
    arguments = ["run/policy.safetensors", "--against", "memory", "--deals", "10", "--json"]
    assert json.loads(run(installed / "bin" / "trio", "eval", *arguments))["games"] == 30

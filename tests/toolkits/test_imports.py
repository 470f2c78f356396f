import importlib
import subprocess
import sys
from pathlib import Path

import pettingzoo
import pytest

from trio_env import trio_v0

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOLKITS = ["torch", "sb3_contrib", "stable_baselines3", "torchrl", "tianshou", "ray", "pyspiel"]


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came in PettingZoo 1.27")
def test_pettingzoos_registry_makes_both_forms():
    for kind, expected in ("aec", trio_v0.env), ("parallel", trio_v0.parallel_env):
        env = pettingzoo.make(kind, "trio/trio-v0", num_players=5)
        assert type(env) is expected and len(env.possible_agents) == 5


def test_the_package_imports_no_toolkit():
    result = run_python(
        "import sys, trio_env, trio_env.toolkits.agent, trio_env.envs.vector\n"
        "[getattr(trio_env, name) for name in trio_env.__all__]\n"
        f"print(sys.modules.keys() & {TOOLKITS})"
    )
    assert result.stdout == "set()\n", result.stderr


@pytest.mark.parametrize(
    "adapter", ["sb3", "torchrl", "tianshou", "rllib", "openspiel", "ismcts", "networks"]
)
def test_an_adapter_names_its_missing_extra(adapter, monkeypatch):
    for name in TOOLKITS:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"trio_env.toolkits.{adapter}", raising=False)
    extra = {"ismcts": "openspiel", "networks": "torch"}.get(adapter, adapter)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"trio_env.toolkits.{adapter}")


@pytest.mark.parametrize(
    "example", ["sb3_ppo", "torchrl_ppo", "tianshou_ppo", "rllib_ppo", "openspiel_ismcts"]
)
def test_an_example_without_its_extra_ends_in_one_line(example):
    result = run_python(
        f"import runpy, sys; sys.modules.update(dict.fromkeys({TOOLKITS}))\n"
        f"runpy.run_path({str(EXAMPLES / example)!r} + '.py', run_name='__main__')"
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.endswith(f'pip install ".[{example.partition("_")[0]}]"')

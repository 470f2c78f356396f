"""The set-up script, on simulated systems."""

import importlib.util
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


@pytest.fixture
def bootstrap(monkeypatch, tmp_path):
    """The script, with `made` and `ran` listing what it would have done."""
    spec = importlib.util.spec_from_file_location("bootstrap", ROOT / "scripts" / "bootstrap.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    script.made, script.ran, script.ROOT = [], [], tmp_path
    monkeypatch.setattr(script.venv, "create", lambda folder, **_: script.made.append(folder))
    monkeypatch.setattr(script, "run", lambda command, *_: script.ran.append(command))
    monkeypatch.delenv("CPU_ONLY", raising=False)
    return script


def test_windows_runs_its_commands_from_scripts(bootstrap, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "win32")
    bootstrap.main(["train", "--steps", "5"])
    assert bootstrap.ran[0][0] == str(tmp_path / ".venv/Scripts/python.exe")
    assert bootstrap.ran[1] == [str(tmp_path / ".venv/Scripts/trio-train"), "quick", "--steps", "5"]


@pytest.mark.skipif(sys.platform == "win32", reason="it links to Python")
def test_a_venv_is_kept_unless_its_python_is_too_old(bootstrap, monkeypatch, tmp_path):
    assert bootstrap.prepare(Path(sys.prefix)) and bootstrap.made == []
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    (tmp_path / "pyvenv.cfg").touch()
    monkeypatch.setattr(bootstrap, "OLDEST", (4, 0))
    with pytest.raises(SystemExit, match="PYTHON=python3"):
        bootstrap.prepare(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (4, 0))
        bootstrap.prepare(tmp_path)
    assert bootstrap.made == [tmp_path]


def test_a_folder_that_is_no_venv_is_left_alone(bootstrap, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(SystemExit, match="not a virtual environment"):
        bootstrap.prepare(tmp_path)
    assert bootstrap.made == []


def test_linux_is_warned_of_cuda_and_can_do_without(bootstrap, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(sys, "platform", "linux")
    bootstrap.install(tmp_path / "venv", "train")
    assert "CUDA" in capsys.readouterr().err and len(bootstrap.ran) == 1
    monkeypatch.setenv("CPU_ONLY", "1")
    bootstrap.install(tmp_path / "venv", "train")
    assert bootstrap.ran[1][-2:] == [bootstrap.CPU_INDEX, "torch"]


def test_an_intel_mac_is_told_what_works_there(bootstrap, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(bootstrap.platform, "machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match=r"Intel Macs.*pip install \."):
        bootstrap.install(tmp_path / "venv", "train")


def test_no_pin_asks_a_mac_for_a_build_that_does_not_exist():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    lines += tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    wanted = (Requirement(line) for line in lines if not line.startswith("#"))
    wanted = [one for one in wanted if one.marker is None or one.marker.evaluate(mac)]
    assert "torch" not in {one.name for one in wanted}
    assert not all("0.63" in one.specifier for one in wanted if one.name == "numba")

"""What pyproject.toml asks for on systems where the tests do not run."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
INTEL_MAC, ARM_LINUX = ("darwin", "x86_64"), ("linux", "aarch64")
ARM_WINDOWS = ("win32", "ARM64")
OTHERS = [("linux", "x86_64"), ("darwin", "arm64"), ("win32", "AMD64")]
SYSTEMS = [INTEL_MAC, ARM_LINUX, ARM_WINDOWS, *OTHERS]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]


def requirements(name, lines, system, python):
    machine = {"sys_platform": system[0], "platform_machine": system[1], "python_version": python}
    return [
        one
        for one in map(Requirement, lines)
        if one.name == name and (one.marker is None or one.marker.evaluate(machine))
    ]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_supersuit_comes_exactly_where_tinyscaler_has_a_wheel(system, python):
    has_wheel = python in ("3.11", "3.12") and system not in (ARM_LINUX, ARM_WINDOWS)
    toolkits = PROJECT["optional-dependencies"]["toolkits"]
    assert bool(requirements("supersuit", toolkits, system, python)) == has_wheel


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_numba_is_held_back_only_where_that_gives_a_wheel(system, python):
    """0.62 has the last wheels for Intel Macs, and 0.63 is the first that runs on Python 3.14."""
    wanted = requirements("numba", PROJECT["dependencies"], system, python)
    allowed = SpecifierSet(",".join(str(one.specifier) for one in wanted))
    assert wanted and "0.62.1" in allowed
    assert ("0.63.1" not in allowed) == (system == INTEL_MAC and python != "3.14")

"""Sets up a virtual environment on any system, for `make` and for Windows, which has no `make`.

    python scripts/bootstrap.py train [CONFIG] [ARGUMENTS]
    python scripts/bootstrap.py test [ARGUMENTS]
    python scripts/bootstrap.py install VENV EXTRAS

It keeps to old syntax, so that an old Python gets as far as being told so.
"""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST = (3, 11)
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
TEST_EXTRAS = "train,dask,test"


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def holds_in(python: Path, condition: str) -> bool:
    code = f"import sys; from importlib.util import find_spec; sys.exit(not ({condition}))"
    return python.exists() and subprocess.call([str(python), "-c", code]) == 0


def prepare(folder: Path) -> Path:
    """The Python of a usable environment. One that is too old, or has no pip, is made anew."""
    python = python_in(folder)
    if holds_in(python, f"sys.version_info >= {OLDEST} and find_spec('pip')"):
        return python
    if sys.version_info < OLDEST:
        sys.exit(
            f"trio-env needs Python 3.11 or later, and this is {platform.python_version()}. "
            "Name a newer one, as in: make train PYTHON=python3.12"
        )
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} is not a virtual environment: move it away, or name another")
    venv.create(folder, clear=True, with_pip=True, symlinks=sys.platform != "win32")
    return python


def install(folder: Path, extras: str) -> Path:
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit(
            "torch has no current build for Intel Macs, and training and the tests need it. "
            "The environments, agents and arena do not: pip install ."
        )
    python = prepare(folder)
    pip = [str(python), "-m", "pip", "install", "--quiet", "--no-compile"]
    pip += ["--constraint", str(ROOT / "constraints.txt")]
    if sys.platform == "linux" and not holds_in(python, "find_spec('torch')"):
        if os.environ.get("CPU_ONLY"):
            run([*pip, "--index-url", CPU_INDEX, "torch"])
        else:
            print(
                "On Linux, PyPI's torch brings several GB of CUDA libraries, which trio-env does "
                "not need. For the small CPU build, press Ctrl-C and run again with CPU_ONLY=1.",
                file=sys.stderr,
            )
    run([*pip, "--editable", f"{ROOT}[{extras}]"])
    return python


def run(command: list[str], folder: Path | None = None) -> None:
    with subprocess.Popen(command, cwd=folder) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # the command got it too, and may be saving its work
                continue
    if process.returncode:
        sys.exit(process.returncode)


def main(words: list[str]) -> None:
    task, rest = words[:1], words[1:]
    if task == ["install"] and len(rest) == 2:
        install(Path(rest[0]), rest[1])
    elif task == ["train"]:
        names_config = bool(rest) and not rest[0].startswith("-")
        config = [] if names_config or "--resume" in rest else ["quick"]
        run([str(install(ROOT / ".venv", "train").with_name("trio-train")), *config, *rest])
    elif task == ["test"]:
        python = install(ROOT / ".venv", TEST_EXTRAS)
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        run(
            [
                str(python),
                "-m",
                "pytest",
                "-n",
                "2",
                "--ignore",
                "tests/package",
                *rest,
            ],
            ROOT,
        )
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])

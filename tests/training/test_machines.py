"""trio-train under the real torchrun, on two network namespaces. `make test-machines` runs it.

torchrun's store listens on every interface, so it never runs outside those namespaces.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.training.support import ROLLOUT, TINY_FLAGS, saved_steps
from trio_training import train

pytestmark = pytest.mark.skipif(
    not (os.environ.get("TRIO_TEST_MACHINES") and shutil.which("ip") and os.geteuid() == 0),
    reason="it needs root, iproute2 and TRIO_TEST_MACHINES=1",
)
BIN = Path(sys.executable).parent
NEW = ["smoke", *TINY_FLAGS, "--out", "run"]
RESUME = ["--resume", "--out", "run"]
PATIENCE = 240  # seconds


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


class Machines:
    """Two of them, joined by one cable. Each has a folder that the other never uses."""

    def __init__(self, folder):
        self.names = [f"trio-test-{os.getpid()}-{number}" for number in range(2)]
        self.folders = [folder / name for name in "ab"]
        self.launchers = []

    def start(self, flags, first=0):
        """The machine `first` gets rank 0."""
        self.launchers = []
        for number, (name, folder) in enumerate(zip(self.names, self.folders, strict=True)):
            command = f"--nnodes 2 --nproc-per-node 1 --node-rank {number ^ first} "
            command += f"--master-addr 10.0.0.{first + 1} --master-port 29500 --no-python"
            torchrun = [sys.executable, "-m", "torch.distributed.run", *command.split()]
            with (folder / "log").open("w") as log:
                launcher = subprocess.Popen(
                    ["ip", "netns", "exec", name, *torchrun, BIN / "trio-train", *flags],
                    cwd=folder,
                    env=os.environ | {"GLOO_SOCKET_IFNAME": "cable"},
                    stdout=log,
                    stderr=log,
                )
            self.launchers.append(launcher)

    def wait_for_steps(self, number, above):
        deadline = time.monotonic() + PATIENCE
        while saved_steps(self.folders[number] / "run") <= above:
            assert time.monotonic() < deadline and self.launchers[0].poll() is None, self.log(0)
            time.sleep(0.2)

    def end_of(self, number):
        return self.launchers[number].wait(PATIENCE), self.log(number)

    def log(self, number):
        return (self.folders[number] / "log").read_text()

    def kill(self, launcher):
        if launcher.poll() is None:
            for process in [*psutil.Process(launcher.pid).children(), launcher]:
                process.send_signal(signal.SIGKILL)
            launcher.wait()


@pytest.fixture
def machines(tmp_path):
    made = Machines(tmp_path)
    with contextlib.ExitStack() as undo:
        for name, folder in zip(made.names, made.folders, strict=True):
            try:
                ip(f"netns add {name}")
            except subprocess.CalledProcessError:
                pytest.skip("network namespaces cannot be made here")
            undo.callback(ip, f"netns delete {name}")
            folder.mkdir()
        first, second = made.names
        ip(f"-n {first} link add cable type veth peer name cable netns {second}")
        for number, name in enumerate(made.names):
            ip(f"-n {name} address add 10.0.0.{number + 1}/24 dev cable")
            for device in ("lo", "cable"):
                ip(f"-n {name} link set {device} up")
        undo.callback(lambda: [made.kill(launcher) for launcher in made.launchers])
        yield made


def test_two_machines_train_as_two_local_workers_do_and_one_goes_on_alone(machines, tmp_path):
    machines.start(NEW)
    (code, log), (other_code, other_log) = map(machines.end_of, range(2))
    assert (code, other_code) == (0, 0), log + other_log
    assert "Trained 512 steps" in log and "Trained" not in other_log
    run = machines.folders[0] / "run"
    assert not (machines.folders[1] / "run").exists()
    local = train(run / "config.toml", tmp_path / "local")
    assert Path(local.agent).read_bytes() == (run / "policy.safetensors").read_bytes()
    resumed = train(out=run, resume=True, workers=1, steps=5 * ROLLOUT)
    assert resumed.progress.steps == 5 * ROLLOUT


def test_a_lost_machine_ends_the_run_and_it_resumes_with_other_ranks(machines):
    run = machines.folders[0] / "run"
    machines.start([*NEW, "--steps", "1e9"])
    machines.wait_for_steps(0, 0)
    machines.kill(machines.launchers[1])
    code, log = machines.end_of(0)
    assert code and "a training worker has ended" in log and "trio-train --resume" in log

    machines.start(RESUME, first=1)
    machines.wait_for_steps(0, saved_steps(run))
    ip(f"-n {machines.names[1]} link set cable down")  # no socket closes, so only time can tell
    for code, log in map(machines.end_of, range(2)):
        assert code and "cannot be reached" in log
    assert not (machines.folders[1] / "run").exists()
    total = saved_steps(run) + ROLLOUT
    assert train(out=run, resume=True, workers=1, steps=total).progress.steps == total

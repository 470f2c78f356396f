"""Ray is imported only in a process with no network: its runtime would look for cloud services."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NO_RUNTIME = {
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's unshare")
def test_rllib_in_a_process_without_network():
    offline = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    cases = Path(__file__).with_name("rllib_cases.py")
    result = subprocess.run(
        [*offline, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(cases)],
        env=os.environ | NO_RUNTIME,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr

"""The short form of benchmarks/soak.py."""

import json
import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def test_the_nodes_outlast_a_fault_every_three_seconds_and_being_killed(sample_site):
    command = [sys.executable, SOAK, sample_site, "--minutes", "1.5"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.stdout, ended.stderr
    figures = json.loads(ended.stdout)
    assert figures["missed"] == [], figures
    assert figures["faults"] >= 30
    assert figures["restarts"] == 6
    assert figures["median error, m"] < 0.2

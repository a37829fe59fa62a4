"""The commands on a computer that has nothing but loopback, where the kernel counts every way out tried."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest
from releases import BAGS, KEPT, restore

from roomfix.sim import layouts
from roomfix.sim.photos import write_photos

# DDS also talks through /dev/shm, so that is replaced too.
CUT_OFF = [
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-c"),
    *('ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"),
]
COMMANDS = """
import json, sys
from roomfix.cli.main import main
for arguments in json.loads(sys.argv[1]):
    assert main(arguments) == 0, arguments
open("counters", "w").write(open("/proc/net/snmp").read())
"""


@pytest.fixture
def cut_off(tmp_path):
    """Runs commands, and gives the kernel's counters, which include native libraries' sockets."""
    if subprocess.run(["sh", "-c", '"$@"', "sh", *CUT_OFF, "true"], check=False).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    restore(KEPT / "0.1.0.zip", tmp_path)

    def run(*commands):
        arguments = json.dumps(commands, default=str)
        subprocess.run([*CUT_OFF, sys.executable, "-c", COMMANDS, arguments], cwd=tmp_path, check=True)
        rows = [line.split() for line in (tmp_path / "counters").read_text().splitlines()]
        return {
            names[0] + name: int(value)
            for names, values in zip(rows[::2], rows[1::2], strict=True)
            for name, value in zip(names[1:], values[1:], strict=True)
        }

    return run


def test_with_a_cached_backbone_no_command_tries_the_network(cut_off, tmp_path):
    from roomfix.training.weights import pretrained

    pretrained("resnet18", None)
    write_photos(tmp_path / "photos", layouts.flat(2), 4)
    quick = ["--backbone=resnet18", "--image-side=64", "--copies=1", "--precision=int8"]
    counters = cut_off(
        ["survey", "photos", "--out=rooms", *quick],
        ["classify", "rooms", "photos"],
        ["localize", "site", BAGS / "run", "--out=out"],
        ["evaluate", "out", BAGS / "run"],
        ["map", "site", "--out=maps"],
    )
    assert (counters["Ip:OutRequests"], counters["Ip:OutNoRoutes"]) == (0, 0)


@pytest.mark.skipif(not find_spec("rclpy"), reason="needs ROS")
def test_the_nodes_use_nothing_but_dds(cut_off, tmp_path):
    counters = cut_off(["run", "site", "--bag", BAGS / "run", "--speed=100", "--out=out"])
    assert (tmp_path / "out" / "run.tum").read_text()
    assert (counters["Tcp:ActiveOpens"], counters["Ip:OutNoRoutes"]) == (0, 0)

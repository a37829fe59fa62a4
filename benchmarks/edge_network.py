"""Two network namespaces, for robots and for their server, joined by a veth pair and by nothing else."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROBOTS, SERVER = "192.0.2.1", "192.0.2.2"
_INSIDE = "ROOMFIX_BENCHMARK_INSIDE"
# Without shared memory of its own, Fast DDS could go round the wire.
_OWN_MEMORY = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"


def enter():
    """Starts this program anew, in the robots' namespace. With user namespaces, that needs no root."""
    if not os.environ.get(_INSIDE):
        unshare = [
            "unshare",
            "--map-root-user",
            "--net",
            "--mount",
            "sh",
            "-c",
            f'{_OWN_MEMORY} && exec "$@"',
        ]
        os.execvpe("unshare", [*unshare, "sh", sys.executable, *sys.argv], os.environ | {_INSIDE: "1"})


def _run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _interfaces(*prefix):
    links = json.loads(_run(*prefix, "ip", "-json", "link", "show", "up"))
    return {link["ifname"]: link["operstate"] for link in links}


class Network:
    def __init__(self, stack):
        if _interfaces().keys() != {"lo"}:
            raise SystemExit("this is no fresh network namespace")
        self._stack = stack
        holding = ["unshare", "--net", "--mount", "sh", "-c", f"{_OWN_MEMORY} && echo && exec cat"]
        holder = stack.enter_context(subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        holder.stdout.readline()
        self._there = ["nsenter", f"--target={holder.pid}", "--net", "--mount", f"--wd={Path.cwd()}"]
        _run("ip", "link", "add", "name", "wire", "type", "veth", "peer", "wire", "netns", str(holder.pid))
        for prefix, address in (([], ROBOTS), (self._there, SERVER)):
            _run(*prefix, "ip", "address", "add", f"{address}/30", "dev", "wire")
            _run(*prefix, "ip", "link", "set", "wire", "up")
            assert _interfaces(*prefix).keys() == {"lo", "wire"}
        # Fast DDS never uses an interface that was not yet running when the program started.
        while any(_interfaces(*prefix)["wire"] != "UP" for prefix in ([], self._there)):
            time.sleep(0.1)

    def start(self, *command, on_server=False):
        """The process, and the file that it prints to."""
        log = self._stack.enter_context(tempfile.NamedTemporaryFile("r"))  # noqa: SIM115
        prefix, peer = (self._there, ROBOTS) if on_server else ([], SERVER)
        environment = os.environ | {"ROS_STATIC_PEERS": peer}
        with Path(log.name).open("w") as file:
            process = subprocess.Popen([*prefix, *command], env=environment, stdout=file, stderr=file)
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)
        return process, log

    def cut(self):
        """At the server's end: the robots' packets pile up behind an address that no longer resolves."""
        _run(*self._there, "ip", "link", "set", "wire", "down")

    def throttle(self):
        """Too slow for frames, and quick enough for pings."""
        limits = ("rate", "300kbit", "burst", "4kb", "latency", "1s")
        _run("tc", "qdisc", "add", "dev", "wire", "root", "tbf", *limits)

    def mend(self):
        _run(*self._there, "ip", "link", "set", "wire", "up")
        if "tbf" in _run("tc", "qdisc", "show", "dev", "wire"):
            _run("tc", "qdisc", "delete", "dev", "wire", "root")

    def bytes_moved(self):
        """To the server and from it, with every header and all of DDS's own traffic."""
        (link,) = json.loads(_run("ip", "-json", "-statistics", "link", "show", "wire"))
        return link["stats64"]["tx"]["bytes"], link["stats64"]["rx"]["bytes"]

"""Every test here runs real rclpy, on this computer only and on a DDS domain of its own."""

import gc
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest

from roomfix.ros.isolation import free_domain, isolated

# Only a failing test waits this long.
PATIENCE = 120


class _WithoutRos(pytest.Module):
    def collect(self):
        if os.environ.get("CI"):
            pytest.fail("rclpy is missing, and CI must run the ROS tests", pytrace=False)
        pytest.skip("needs rclpy", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    """These modules cannot even be imported without rclpy."""
    return None if find_spec("rclpy") else _WithoutRos.from_parent(parent, path=module_path)


class Ros:
    """The test's own place on the network: it listens, publishes, and starts programs."""

    def __init__(self, session, logs):
        from rclpy.node import Node

        self.session = session
        self.node = session.add(Node("test"))
        self.node.create_timer(0.02, lambda: None)
        self.programs = {}
        self._logs = logs

    def collect(self, kind, topic, latched=False, raw=False):
        from rclpy.qos import HistoryPolicy, QoSProfile

        heard = []
        quality = QoSProfile(history=HistoryPolicy.KEEP_ALL, durability=1 if latched else 2)
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), quality, raw=raw)
        return heard

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.session.spin(lambda: condition() or time.monotonic() > deadline or self._crashed())
        if self.session.interrupted:
            raise KeyboardInterrupt
        assert condition(), [log.read_text() for log in self.programs.values()]

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= end)

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        answer = client.call_async(kind.Request(**request))
        self.wait(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def start(self, program, *arguments):
        log = self._logs / f"{program}-{len(self.programs)}.log"
        with log.open("w") as file:
            command = [Path(sys.executable).with_name(program), *map(str, arguments)]
            process = subprocess.Popen(command, stdout=file, stderr=file)
        self.programs[process] = log
        return process

    def finish(self, process, interrupt=False):
        """Its exit status and all that it printed."""
        if interrupt:
            process.send_signal(signal.SIGINT)
        self.wait(lambda: process.poll() is not None)
        return process.returncode, self.programs.pop(process).read_text()

    def _crashed(self):
        return any(process.poll() for process in self.programs)


@contextmanager
def _network(logs):
    from roomfix.ros.session import ros_session

    gc.collect()  # A lifecycle node stays on the network until it is collected.
    # Checked fields make the message setters as strict as Humble's.
    strict = {"ROS_PYTHON_CHECK_FIELDS": "1", "ROS_LOG_DIR": str(logs)}
    with (
        free_domain() as domain,
        patch.dict(os.environ, isolated(os.environ, domain) | strict, clear=True),
        ros_session() as session,
    ):
        ros = Ros(session, logs)
        try:
            yield ros
        finally:
            for process in ros.programs:
                process.kill()
                process.wait()


@pytest.fixture(scope="session")
def network():
    return _network


@pytest.fixture
def ros(tmp_path):
    with _network(tmp_path) as opened:
        yield opened

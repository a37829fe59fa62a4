"""The CPU time that each node's own program takes while a bag is played to it in real time."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

from live import cpu_seconds, peak_megabytes

from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag
from roomfix.ros.isolation import free_domain, isolated

NODES = {
    "localizer": ["site:=camera"],
    "recognizer": ["site:=camera"],
    "ranger": ["laser:=head"],
    "positioner": ["room_size:=[4.0,4.0]"],
}
_SETTLING_S = 1.5


@cache
def node_costs(folder):
    """By node: CPU seconds without its start, and megabytes. They run together, on this computer only."""
    with free_domain() as domain, patch.dict(os.environ, isolated(os.environ, domain), clear=True):
        from roomfix.ros.session import ros_session

        with ros_session() as session, ExitStack() as stack:
            programs = {name: _started(stack, folder, name) for name in NODES}
            player = session.add(_player(folder))
            player.create_timer(0.1, lambda: None)
            session.spin(lambda: player.is_heard() or any(one.poll() for one in programs.values()))
            time.sleep(_SETTLING_S)
            before = {name: cpu_seconds(program) for name, program in programs.items()}
            player.play(1.0, lambda: session.interrupted)
            assert all(program.poll() is None for program in programs.values())
            return {
                name: (cpu_seconds(program) - before[name], peak_megabytes(program))
                for name, program in programs.items()
            }


def _started(stack, folder, name):
    parameters = [word for value in NODES[name] for word in ("-p", value)]
    command = [Path(sys.executable).with_name(f"roomfix_{name}"), "--ros-args", *parameters]
    program = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
    stack.callback(program.terminate)
    return program


def _player(folder):
    from roomfix.io.roles import Role
    from roomfix.ros.nodes.localizer import LocalizerNode
    from roomfix.ros.nodes.ranger import RangerNode
    from roomfix.ros.player import Player

    heard = LocalizerNode.roles, RangerNode.roles, (Role.IMAGE, Role.CAMERA_INFO)
    return Player(Bag(folder / "live"), [(RobotSettings(), roles) for roles in heard], "map")

"""Drives under real Nav2: python benchmarks/nav2.py FOLDER [ROBOT...] [--drives N] [--speed X]

It needs `ros2 launch` and Nav2. FOLDER keeps each robot's simulated survey and site, and the logs.
Every drive launches all anew, with the robot at a random spot that roomfix is not told, and sends it to
another room with `roomfix goto`. A robot that is still searching after 10 s is turned on the spot.
"""

import argparse
import math
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.node import Node
from std_msgs.msg import String, UInt32

from roomfix.io.messages.fields import stamp_of
from roomfix.io.parameters import load_parameters, write_parameters
from roomfix.navigation.goals import site_goals
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.isolation import isolated
from roomfix.ros.session import ros_session
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.truth import START
from roomfix.site.site import Site

ROOMFIX = [sys.executable, "-m", "roomfix"]
STANDING_S, SEARCHING_S, DRIVING_S = 10, 60, 600
"""Simulated seconds."""
LONGEST_S = 1500
"""Real seconds, in case the simulated time stops."""
SURVEY_FRAME_SPACING_M = 0.5
CURVE_RADIUS_M = 0.6


def surveyed(folder, robot):
    if not (site := folder / "site").exists():
        rate = f"--frame-rate={IMITATIONS[robot][0].speed / SURVEY_FRAME_SPACING_M}"
        subprocess.run([*ROOMFIX, "simulate", folder, "--robot", robot, "--outputs=survey", rate], check=True)
        subprocess.run([*ROOMFIX, "survey", folder / "survey", "--robot", robot, "--out", site], check=True)
    return site


@contextmanager
def running(command, log):
    with log.open("w") as file:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def domain_of(launch, log):
    while not (found := re.search(r"ROS_DOMAIN_ID=(\d+)\s", log.read_text())):
        if launch.poll() is not None:
            sys.exit(f"The launch failed: see {log}")
        time.sleep(0.2)
    return int(found[1])


class Observer(Node):
    def __init__(self, namespace, command_type):
        super().__init__("observer", namespace=namespace)
        self.seconds, self.position, self.latest = 0.0, None, {}
        self.speeds = {"straight": [], "in curves": []}
        self.create_subscription(PoseStamped, "reference_pose", self._move, 1)
        self.create_subscription(command_type, "cmd_vel", self._command, 10)
        for kind, topic, quality in (
            (String, "status", LATCHED),
            (String, "room_label", 1),
            (UInt32, "bumps", LATCHED),
        ):
            self.create_subscription(kind, topic, lambda m, t=topic: self.latest.update({t: m.data}), quality)
        self.create_timer(0.5, lambda: None)

    def is_tracking(self):
        return self.latest.get("status") == "tracking"

    def median_speeds(self):
        return ", ".join(f"{np.median(each):.2f} m/s {name}" for name, each in self.speeds.items() if each)

    def _command(self, message):
        twist = getattr(message, "twist", message)
        if speed := twist.linear.x:
            is_curve = speed < CURVE_RADIUS_M * abs(twist.angular.z)
            self.speeds["in curves" if is_curve else "straight"].append(speed)

    def _move(self, message):
        self.seconds = stamp_of(message) - START
        self.position = message.pose.position.x, message.pose.position.y


def drive(site, robot, seed, given):
    """Whether it arrived untouched, and a line about it."""
    folder = site.parent / f"drive-{seed}"
    folder.mkdir(exist_ok=True)
    file, log = folder / f"{robot}.yaml", folder / "launch.log"
    write_parameters(file, load_parameters(robot), {"run_seed": seed, "frame_rate": given.frame_rate})
    arguments = [f"site:={site}", f"robot:={file}", "simulate:=true", f"speed:={given.speed}", *given.launch]
    if given.namespace:
        arguments.append(f"namespace:={given.namespace}")
    stamped = IMITATIONS[robot][1].stamped_cmd_vel
    command_type = TwistStamped if stamped else Twist
    with (
        running(["ros2", "launch", "roomfix", "nav2.launch.py", *arguments], log) as launch,
        patch.dict(os.environ, isolated(os.environ, domain_of(launch, log)), clear=True),
        ros_session() as session,
    ):
        observer, deadline = (
            session.add(Observer(given.namespace, command_type)),
            time.monotonic() + LONGEST_S,
        )

        def wait(condition, seconds=math.inf):
            end = observer.seconds + seconds
            session.spin(
                lambda: (
                    condition()
                    or observer.seconds > end
                    or launch.poll() is not None
                    or time.monotonic() > deadline
                )
            )
            if session.interrupted:
                raise KeyboardInterrupt
            return condition()

        if not wait(lambda: len(observer.latest) == 3 and observer.position):
            return False, f"did not start: see {log}"
        began, start = observer.seconds, observer.latest["room_label"]
        if turned := not wait(observer.is_tracking, STANDING_S):
            turn = Twist()
            teleop = observer.create_publisher(command_type, "cmd_vel", 1)
            timer = observer.create_timer(
                0.2, lambda: teleop.publish(TwistStamped(twist=turn) if stamped else turn)
            )
            turn.angular.z = 0.4
            wait(observer.is_tracking, SEARCHING_S)
            turn.angular.z = 0.0
            wait(lambda: False, 1)
            timer.cancel()
        found = observer.seconds
        goals = [goal for goal in site_goals(Site.open(site)) if goal.room != start]
        goal = goals[np.random.default_rng(seed).integers(len(goals))]
        options = [f"--namespace={given.namespace}", "--timeout=120"]
        with running([*ROOMFIX, "goto", site, goal.room, *options], folder / "goto.log") as goto:
            wait(lambda: goto.poll() is not None, DRIVING_S)
        arrived = goto.returncode == 0 and observer.latest["room_label"] == goal.room
        said = (folder / "goto.log").read_text().strip().rpartition("\n")[2]
        return arrived and not observer.latest["bumps"], (
            f"{start} to {goal.room}: found itself in {found - began:.0f} s{' by turning' * turned}, "
            f"drove {observer.seconds - found:.0f} s ({observer.median_speeds()}), "
            f"ended {math.dist(observer.position, goal.pose[:2]):.2f} m from the goal, "
            f"{observer.latest['bumps']} bumps. {said}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("robots", nargs="*", default=["turtlebot3", "nao"])
    parser.add_argument("--drives", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--speed", type=float, default=1.0)
    parser.add_argument("--frame-rate", type=float, default=0.0, help="In Hz. 0: the robot's own.")
    parser.add_argument("--namespace", default="")
    parser.add_argument("--launch", action="append", default=[], help="A further launch argument.")
    given = parser.parse_args()
    for robot in given.robots:
        site, good = surveyed(given.folder.resolve() / robot, robot), 0
        for seed in range(given.first_seed, given.first_seed + given.drives):
            success, line = drive(site, robot, seed, given)
            good += success
            print(f"{robot} {seed}: {'ok' if success else 'FAILED'}, {line}", flush=True)
        print(f"{robot}: {good} of {given.drives} arrived without a bump", flush=True)


if __name__ == "__main__":
    main()

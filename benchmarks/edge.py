"""Robots and a server in two network namespaces: python benchmarks/edge.py SITE BAG [--placement P]

SITE is a survey of bags/survey, and BAG is bags/run. Each robot is a `roomfix run` that hears another part of
the bag in real time. After a steady spell, the link is cut briefly, then for longer than DDS remembers a
peer, and then throttled. The placement `node` has each robot's whole recognizer on the server. Linux only.
"""

import argparse
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import edge_network
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from edge_robot import Robot
from live import cpu_seconds
from rclpy.node import Node

from roomfix.core.settings.edge import PlacementSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.messages.fields import stamp_of
from roomfix.ros.isolation import isolated
from roomfix.ros.session import ros_session
from roomfix.site.site import Site

FAULTS = {"cut": 6, "long-cut": 30, "throttle": 12}
STEADY, PATIENCE = 15.0, 60.0
"""All in seconds."""


def longest_gap(heard, begin, end):
    return np.diff([begin, *(at for at, _ in heard if begin < at < end), end]).max()


def start_programs(network, robots, site, placement, timeout):
    """The server's and the robots'."""
    roomfix = [sys.executable, "-m", "roomfix"]
    spaces = [["--ros-args", "-r", f"__ns:={robot.name}"] for robot in robots]
    if placement == "node":
        recognizer = Path(sys.executable).with_name("roomfix_recognizer")
        there = [[recognizer, *space, "-p", f"site:={site}"] for space in spaces]
        options = ["--image-topic", "none"]
    else:
        there = [[*roomfix, "edge", site]] if placement != "robot" else []
        options = ["--placement", placement, "--edge-timeout", str(timeout)]
    return (
        [network.start(*command, on_server=True) for command in there],
        [network.start(*roomfix, "run", site, *options, "--", *space) for space in spaces],
    )


def measure(session, network, arguments):
    node, bag = session.add(Node("benchmark")), Bag(Path(arguments.bag))
    robots = [Robot(node, number, bag, arguments.rate) for number in range(arguments.robots)]
    meant = "robot" if arguments.placement == "robot" else "server"
    by_name = {robot.name: robot for robot in robots}

    def hear_report(report):
        (status,) = report.status
        if status.name.endswith("recognizer"):
            by_name[status.hardware_id].figures = {value.key: value.value for value in status.values}

    def judged(where):
        if arguments.placement in ("robot", "node"):
            return np.array([len(robot.sightings) * (where == meant) for robot in robots])
        return np.array([int(robot.figures.get(f"judged on the {where}", 0)) for robot in robots])

    def wait(seconds, until=lambda: False):
        begin = time.time()
        session.spin(lambda: until() or time.time() > begin + seconds)
        if session.interrupted:
            raise SystemExit(130)
        return time.time() - begin

    def wait_for_server():
        before = judged(meant)
        return wait(PATIENCE, lambda: (judged(meant) > before).all())

    node.create_subscription(DiagnosticArray, "/diagnostics", hear_report, 100)
    there, here = start_programs(network, robots, arguments.site, arguments.placement, arguments.timeout)
    node.create_timer(0.1, lambda: None)
    # The local answer is made from every message, and the compass remembers: no robot may miss the first.
    wait(PATIENCE, lambda: all(robot.figures for robot in robots))
    wait(2)
    node.create_timer(0.025, lambda: [robot.play() for robot in robots])
    if wait_for_server() >= PATIENCE:
        raise SystemExit("".join(["not every robot was served\n", *(log.read() for _, log in there + here)]))
    wait(3)

    def counters():
        cpu = (sum(cpu_seconds(process) for process, _ in side) for side in (there, here))
        return np.array([*network.bytes_moved(), *cpu, judged("server").sum(), judged("robot").sum()])

    begin, before = time.time(), counters()
    wait(STEADY)
    end, (up, down, server_cpu, robot_cpu, remote, local) = time.time(), counters() - before
    delays = [
        at - stamp_of(message) for robot in robots for at, message in robot.sightings if begin < at < end
    ]
    frames, (median, worst) = len(delays), 1000 * np.percentile(delays, [50, 99])
    print(f"{arguments.placement}: {len(robots)} robots at {arguments.rate:g} Hz for {STEADY:g} s")
    print(f"  {frames} frames judged, {remote / (remote + local):.1%} of them on the server")
    print(f"  frame to sighting: median {median:.0f} ms, 99th percentile {worst:.0f} ms")
    frames_sent = frames if arguments.placement != "node" else STEADY * arguments.rate * len(robots)
    print(f"  on the wire for each frame: {up / frames_sent:.0f} bytes up, {down / frames_sent:.0f} down")
    print(f"  CPU: {robot_cpu / STEADY / len(robots):.1%} of a core on each robot", end=", ")
    print(f"{1000 * server_cpu / frames:.1f} ms a frame on the server")

    for fault in arguments.faults if there else ():
        broken_at = time.time()
        network.throttle() if fault == "throttle" else network.cut()
        wait(FAULTS[fault])
        network.mend()
        back = wait_for_server()
        wait(2)
        sightings, rooms = (
            max(longest_gap(getattr(robot, topic), broken_at, time.time()) for robot in robots)
            for topic in ("sightings", "rooms")
        )
        print(f"  {fault} for {FAULTS[fault]} s: longest gap {sightings:.2f} s in sightings", end=", ")
        print(f"{rooms:.2f} s in `room`; the server judges again after {back:.1f} s", flush=True)
    for _, log in there[:1] + here[:1]:
        print(*(f"    {line}" for line in log if line.startswith("[")), sep="", end="")
    return robots, begin, end


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site")
    parser.add_argument("bag")
    parser.add_argument("--placement", choices=("robot", "split", "server", "node"), default="split")
    parser.add_argument("--robots", type=int, default=3)
    parser.add_argument("--rate", type=float, default=10)
    parser.add_argument("--timeout", type=float, default=PlacementSettings().edge_timeout)
    parser.add_argument("--faults", nargs="*", choices=FAULTS, default=list(FAULTS))
    arguments = parser.parse_args()
    edge_network.enter()
    environment = isolated(os.environ, 0) | {"ROS_STATIC_PEERS": edge_network.SERVER}
    os.environ.clear()
    os.environ.update(environment)
    with ExitStack() as stack:
        network = edge_network.Network(stack)
        robots, begin, end = measure(stack.enter_context(ros_session()), network, arguments)
    recognizer = Site.open(arguments.site).recognizer()
    counts = sum((robot.compare(recognizer, begin, end) for robot in robots), Counter())
    print("  against the local answer:", ", ".join(f"{count} {how}" for how, count in counts.most_common()))


if __name__ == "__main__":
    main()

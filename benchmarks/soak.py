"""An hour of faults through the live nodes: python benchmarks/soak.py SITE [--minutes M] [--seed N]

SITE is a survey of bags/survey. Each node is a process of its own, on this computer only and an unused
domain. The drive is played as fast as the nodes take it. It exits with 1 if a goal is missed.
"""

import argparse
import json
import math
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from soak_score import Score

from roomfix.ros.isolation import free_domain, isolated
from roomfix.sim import layouts, routes
from roomfix.sim.mishaps import Mishaps
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer

BOTH = ("localizer", "recognizer")
ENDINGS = (
    (("localizer",), signal.SIGKILL, False),
    (("recognizer",), signal.SIGKILL, False),
    (BOTH, signal.SIGINT, False),
    (BOTH, signal.SIGKILL, True),
)
CALM = (1 / 3, 5 / 6)
"""No node is ended in this part of the drive, since a restart would hide a leak."""
SECONDS_PER_ENDING = 90
OFF_SECONDS = 3.0
STEP = 0.25
"""Seconds by which the drive may run ahead of the nodes."""
LONGEST_OUTAGE_M = 15
MOST_GROWTH_MB = 5
MOST_UNANSWERED_PERCENT = 25


class Break(NamedTuple):
    middle: float
    nodes: tuple[str, ...]
    signal: int
    carried: bool


def plan_breaks(seconds):
    count, (begin, end) = max(len(ENDINGS), round(seconds / SECONDS_PER_ENDING)), CALM
    shares = (np.arange(count) + 0.5) / count * (1 - end + begin)
    times = seconds * np.where(shares < begin, shares, shares + end - begin)
    return [Break(round(time), *ENDINGS[number % len(ENDINGS)]) for number, time in enumerate(times)]


def plan_drive(seconds, breaks, seed, camera):
    building = layouts.flat()
    legs = pairwise([0, *(each.middle for each in breaks if each.carried), seconds])
    route = [routes.wander(building, end - begin, 100 * seed + n)[0] for n, (begin, end) in enumerate(legs)]
    robot = WHEELED if camera else replace(WHEELED, camera=None)
    return Recording(building, route, robot, seed)


def soak(network, programs, recording, breaks, seed):
    mishaps, score = Mishaps(recording, seed), Score(recording.truth)
    network.listen(score)
    breaks = [each._replace(nodes=programs.keys() & each.nodes) for each in breaks]
    seconds, off, stepped_at = recording.truth.seconds, False, -math.inf
    memory = {name: [] for name in programs}
    for program in programs.values():
        program.start()
    for sent in mishaps:
        now = sent.time - START
        if breaks and not off and now > breaks[0].middle - OFF_SECONDS / 2:
            off = True
            network.settle(programs)
            for name in breaks[0].nodes:
                programs[name].end(breaks[0].signal)
        if off and now > breaks[0].middle + OFF_SECONDS / 2:
            off = False
            mishaps.forget_past()
            for name in breaks.pop(0).nodes:
                programs[name].start()
        if abs(now - stepped_at) >= STEP:
            stepped_at = now
            network.settle(programs)
            if CALM[0] < now / seconds < CALM[1]:
                for name, program in programs.items():
                    memory[name] += [program.megabytes()] * program.running
        score.move_to(sent.time)
        network.publish(sent, programs)
    network.settle(programs)
    for program in programs.values():
        program.end(signal.SIGINT)
    return mishaps, score, memory


def growth(megabytes):
    """From the second tenth, when the caches have filled, to the last."""
    tenths = np.array_split(megabytes, 10)
    return [round(float(np.median(tenth)), 1) for tenth in (tenths[1], tenths[-1])]


def measure(stack, site, seconds, seed):
    from soak_network import Network, Program

    from roomfix.ros.session import ros_session

    logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    os.environ["ROS_LOG_DIR"] = str(logs)
    network = Network(stack.enter_context(ros_session()))
    stack.callback(network.close)
    camera, breaks, begun = has_recognizer(Site.open(site)), plan_breaks(seconds), time.monotonic()
    programs = {name: Program(network, name, site, logs) for name in BOTH[: 1 + camera]}
    for program in programs.values():
        stack.callback(program.end, signal.SIGKILL)
    recording = plan_drive(seconds, breaks, seed, camera)
    mishaps, score, memory = soak(network, programs, recording, breaks, seed)
    return {
        "minutes played": round(mishaps.played / 60, 1),
        "times real time": round(mishaps.played / (time.monotonic() - begun), 1),
        "faults": mishaps.begun.total(),
        "kinds of fault": len(mishaps.begun),
        "kinds not named on /diagnostics": network.unnamed(mishaps.begun),
        "frames without a sighting, %": round(100 - 100 * (network.sightings + 1) / (network.frames + 1), 1),
        "restarts": sum(program.starts - 1 for program in programs.values()),
        "crashes": [crash for program in programs.values() for crash in program.crashes],
        "memory early and late, MB": {name: growth(sizes) for name, sizes in memory.items()},
        **score.figures(),
    }


def missed_goals(figures):
    sizes = figures["memory early and late, MB"].values()
    goals = {
        "no crash": not figures["crashes"],
        "the camera is heard": figures["frames without a sighting, %"] < MOST_UNANSWERED_PERCENT,
        "no NaN": not figures["not finite"],
        "flat memory": all(late - early < MOST_GROWTH_MB for early, late in sizes),
        f"back within {LONGEST_OUTAGE_M} m": figures["longest outage, m"] < LONGEST_OUTAGE_M,
        "never confidently wrong": not figures["confidently wrong"],
        "every fault is named": not figures["kinds not named on /diagnostics"],
    }
    return [goal for goal, met in goals.items() if not met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.minutes < 1:
        parser.error("--minutes must be 1 or more")
    with ExitStack() as stack:
        environment = isolated(os.environ, stack.enter_context(free_domain()))
        os.environ.clear()
        os.environ.update(environment)
        figures = measure(stack, arguments.site, 60 * arguments.minutes, arguments.seed)
    missed = missed_goals(figures)
    print(json.dumps({**figures, "missed": missed}, indent=1, ensure_ascii=False))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())

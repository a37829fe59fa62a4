"""Surveys without a reference, in simulation: python benchmarks/self_survey_simulated.py TRIAL

scaling  the CPU time of a whole survey, and of one ten times as long
twins    the path's error among corridors that look alike
lanes    the error of two drives through a flat that only cross each other
update   the error of runs before and after one room changes, and after --update
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from self_survey import aligned, table

from roomfix.core.track import as_complex, travelled
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.survey.drive import Drive
from roomfix.survey.slam.build import Hints, solve_paths

ROBOTS = {
    "magnetometer": replace(WHEELED, camera=None),
    "camera": replace(WHEELED, magnetometer=None, imu=None),
    "both": WHEELED,
}
QUICK_NETWORK = ("--backbone", "resnet18", "--copies", "2", "--image-side", "128")
SETTLED_S = 40.0
numbers = count()


def survey(recording, site, *options, reference=False):
    """CPU seconds."""
    bag = site.with_name(f"bag-{next(numbers)}")
    write_bag(bag, recording, reference=reference)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "roomfix", "survey", bag, "--out", site, *QUICK_NETWORK, *options]
    if not (updating := "--update" in options):
        shutil.rmtree(site, ignore_errors=True)
    # An untrusted map exits with status 1, but is written, and its error is what these trials measure.
    done = subprocess.run(command, check=False, stdout=sys.stderr)
    if updating or not site.exists():
        done.check_returncode()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def path_error(recording, site):
    rows = table(site / "survey.tum")
    return aligned(as_complex(rows[:, 1:]), as_complex(recording.truth.poses_at(rows[:, 0] - START)))[1]


def scaling(site, robot):
    for layout, sizes in ((layouts.flat, (6, 46)), (layouts.corridors, (4, 18))):
        results = []
        for building in map(layout, sizes):
            recording = Recording(building, routes.survey(building), robot)
            metres, seconds = travelled(recording.truth.continuous)[-1], survey(recording, site)
            error = path_error(recording, site)
            print(f"{layout.__name__}: {metres:.0f} m in {seconds:.1f} s, {error:.2f} m RMSE")
            results.append((metres, seconds))
        longer, dearer = np.divide(*results[::-1])
        print(f"{layout.__name__}: {longer:.1f} times as long costs {dearer:.1f} times as much", flush=True)


def twins(site, robot):
    for seed in range(3):
        building = layouts.corridors(6, seed=seed)
        recording = Recording(building, routes.wander(building, 600, seed), robot, seed)
        survey(recording, site)
        print(f"seed {seed}: {path_error(recording, site):.2f} m RMSE", flush=True)


def lanes(site, robot):
    for seed in range(3):
        building = layouts.flat(6, seed=seed)
        recordings = [
            Recording(building, routes.survey(building, axes=[axis], back=False), robot, seed + 4 * axis)
            for axis in (0, 1)
        ]
        drives = [
            Drive.of(f"axis {axis}", each.readings, bool(robot.camera))
            for axis, each in enumerate(recordings)
        ]
        solution = solve_paths([replace(drive, path=None) for drive in drives], Hints())
        placed = [
            (solved.path.track, drive.path.track)
            for solved, drive in zip(solution.drives, drives, strict=True)
            if solved.path
        ]
        found = np.concatenate([track.at(true.stamps) for track, true in placed])
        error = aligned(as_complex(found), as_complex(np.concatenate([true.poses for _, true in placed])))[1]
        print(f"seed {seed}: {len(placed)} of 2 drives placed, {error:.2f} m RMSE", flush=True)


def update(site, robot):
    def errors(building):
        replay, found = Replay(Site.open(site)), {True: [], False: []}
        for seed in range(3):
            run = Recording(building, routes.wander(building, 150, seed), robot, seed + 10)
            for each in replay.of_readings(run.readings(SENSORS)):
                if each.stamp > START + SETTLED_S:
                    error = each.fix.pose.distance_to(run.truth.pose_at(each.stamp)) if each.fix else np.inf
                    found[run.truth.room_at(each.stamp) == "office"].append(min(error, 15.0))
        return f"{np.mean(found[True]):.2f} m in the room, {np.mean(found[False]):.2f} m elsewhere"

    for seed in range(3):
        before = layouts.flat(6, seed=seed)
        after = before.refurnished("office")
        survey(Recording(before, routes.survey(before), robot), site, reference=True)
        print(f"seed {seed}\n  unchanged: {errors(before)}\n  changed: {errors(after)}")
        survey(
            Recording(after, routes.survey(after, rooms=["kitchen", "office"]), robot, 5), site, "--update"
        )
        print(f"  updated: {errors(after)}", flush=True)


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (scaling, twins, lanes, update)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--sensors", choices=ROBOTS, default="magnetometer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trials[options.trial](Path(scratch) / "site", ROBOTS[options.sensors])

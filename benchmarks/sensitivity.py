"""Halves and doubles each number of the magnetic tracker, and reports the case that it harms most.

DATA folders hold a folder for each site, with the bags in runs/ and a TUM file for each in truth/. A run is
named CASE-NUMBER. WORK/<site>/site is that site's survey. A case's figure is its mean error, with 15 m for no
pose. Where no pose is to be expected, it is the share of the time with a pose over 1 m off, plus 1 %, so that
zero has a ratio. The exit status is 1 if a change makes a figure more than twice as bad.
"""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from roomfix.core.lean import lean
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.fusion.localizer import Localizer
from roomfix.fusion.tracker import TrackerParameters
from roomfix.io.recording import read_readings
from roomfix.io.runs import Run, read_run
from roomfix.report.scoring import pooled, score
from roomfix.site.maps import load_maps
from roomfix.site.site import Site

CHARGE_M = 15.0
NO_POSE_EXPECTED = ("foreign", "axes", "lifted")
USED_ONLY_BY = {
    "magnetic": "sharp",
    "rough": "rough",
    "place": "camera",
    "landmark": "camera",
    "camera_motion": "camera",
}
SETTINGS = LocalizerSettings(rate=4.0)


def numbers(parameters, prefix=""):
    for field in fields(parameters):
        value = getattr(parameters, field.name)
        if is_dataclass(value):
            yield from numbers(value, f"{prefix}{field.name}.")
        elif isinstance(value, int | float):
            yield prefix + field.name, value


def with_value(parameters, name, value):
    first, _, rest = name.partition(".")
    return replace(
        parameters, **{first: with_value(getattr(parameters, first), rest, value) if rest else value}
    )


def changes(name, value):
    """Half and twice the value. A probability over a half has its odds halved and doubled."""
    if name.endswith("certainty"):
        return [value * factor / (1 - value + value * factor) for factor in (0.5, 2)]
    return [type(value)(value * factor) for factor in (0.5, 2)]


def load_cases(folders, work, sites, most_runs):
    cases = {}
    for site in sites:
        maps, bags = load_maps(Site.open(work / site / "site")), defaultdict(list)
        for bag in sorted(bag for folder in folders for bag in (folder / site / "runs").glob("*")):
            bags[bag.name.rpartition("-")[0]].append(bag)
        for case, found in bags.items():
            count = 1 if case in NO_POSE_EXPECTED else most_runs
            runs = [
                (
                    list(read_readings(bag, RobotSettings(), {Imu, MagneticField, Odometry, InitialPose})),
                    read_run(bag.parents[1] / "truth" / f"{bag.name}.tum"),
                )
                for bag in found[:: -(-len(found) // count)]
            ]
            cases[f"{site}/{case}"] = maps, runs
    return cases


def figure(name, maps, runs, parameters):
    scores = []
    for readings, truth in runs:
        localizer = Localizer(maps, SETTINGS, parameters)
        scores.append(score(Run.of(filter(None, map(localizer.feed, readings))), truth))
    poses = pooled(scores).poses
    if name.endswith(NO_POSE_EXPECTED):
        return 0.01 + np.mean(~poses.is_lost & ~(poses.errors < 1))
    return np.minimum(np.nan_to_num(poses.errors, nan=CHARGE_M), CHARGE_M).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--sites", nargs="+", required=True)
    parser.add_argument("--runs", type=int, default=2, help="of each case, spread evenly")
    parser.add_argument("--skip", nargs="*", default=[], metavar="CASE", help="such as corridor/tf")
    parser.add_argument("--only", nargs="*", default=[""], metavar="PREFIX", help="such as motion.slip")
    options, defaults, worst = parser.parse_args(), TrackerParameters(), 1.0
    cases = load_cases(options.data, options.work, options.sites, options.runs)
    cases = {name: case for name, case in cases.items() if name not in options.skip}
    with lean():
        usual = {name: figure(name, *case, defaults) for name, case in cases.items()}
        print(", ".join(f"{name} {value:.3f}" for name, value in usual.items()))
        print("| Number | Value | Worst ratio | In |")
        for number, value in numbers(defaults):
            only = USED_ONLY_BY.get(number.partition(".")[0])
            kinds = {name: "rough" if maps.field.passes else "sharp" for name, (maps, _) in cases.items()}
            affected = [name for name in cases if only in (None, kinds[name])]
            for other in (
                changes(number, value) if affected and number.startswith(tuple(options.only)) else ()
            ):
                changed = with_value(defaults, number, other)
                ratio, name = max(
                    (figure(name, *cases[name], changed) / usual[name], name) for name in affected
                )
                print(f"| {number} | {other:g} | {ratio:.2f} | {name} |", flush=True)
                worst = max(worst, ratio)
    return int(worst > 2)


if __name__ == "__main__":
    sys.exit(main())

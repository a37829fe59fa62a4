"""Pose errors of each method on recorded sites, and how each site answers the other sites' runs.

DATA holds a folder for each site, with the bags in runs/ and a TUM file for each in truth/.
WORK/<site>/site is that site's survey. No pose, or the wrong floor, is charged 15 m, which is also the cap.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import read_readings
from roomfix.io.runs import Run, read_run
from roomfix.replay import Replay
from roomfix.report.scoring import Score, pooled, score
from roomfix.site.site import Site

CHARGE_M = 15.0
METHODS: tuple[Literal["knn", "paper", "tracker"], ...] = ("knn", "paper", "tracker")


def compare(data: Path, site: Site) -> None:
    scores: dict[str, dict[str, list[Score]]] = defaultdict(lambda: defaultdict(list))
    for method in METHODS:
        replay = Replay(site, LocalizerSettings(method=method))
        for bag in sorted((data / "runs").iterdir()):
            truth = read_run(data / "truth" / f"{bag.name}.tum")
            scores[bag.name.rpartition("-")[0]][method].append(score(Run.of(replay.of_bag(bag)), truth))
    for case, by_method in scores.items():
        poses = [found for method in METHODS if (found := pooled(by_method[method]).poses)]
        means = (np.minimum(np.nan_to_num(each.errors, nan=CHARGE_M), CHARGE_M).mean() for each in poses)
        cells = " | ".join(f"{mean:.2f}" for mean in means)
        print(
            f"| {data.name} {case} | {cells} | {poses[-1].inside_ellipse:.1f} | {poses[-1].lost:.1f} |",
            flush=True,
        )


def elsewhere(data: Path, site: Site, name: str) -> None:
    replay = Replay(site)
    lost = [
        np.mean([not each.fix for each in replay.of_bag(bag)]) for bag in sorted((data / "runs").iterdir())
    ]
    print(
        f"{data.name} runs on the {name} site: lost {np.mean(lost):.1%}, and {min(lost):.1%} in the worst run"
    )


def carried(data: Path, site: Site) -> None:
    """Splices 25 s of each run that has a start pose to another run, to see how far the old pose goes on."""
    kinds = {Imu, MagneticField, Odometry, InitialPose}
    runs = [list(read_readings(bag, RobotSettings(), kinds)) for bag in sorted((data / "runs").iterdir())]
    runs, metres = [run for run in runs if any(isinstance(each, InitialPose) for each in run)], []
    for first, second in zip(runs, runs[5:] + runs[:5], strict=True):
        cut, shift = first[0].stamp + 25, first[0].stamp + 20 - second[0].stamp
        later = (replace(each, stamp=each.stamp + shift) for each in second)
        spliced = [each for each in first if each.stamp < cut] + [each for each in later if each.stamp >= cut]
        driven, before = 0.0, None
        for estimate in Replay(site).of_readings(spliced):
            if estimate.stamp >= cut:
                step = estimate.fix.pose.distance_to(before.pose) if estimate.fix and before else np.inf
                if step > 10:
                    break
                driven += step
            before = estimate.fix
        metres.append(round(driven))
    print(f"{data.name}: a carried walker's old pose goes on for {sorted(metres)} m")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--compare", nargs="*", default=[], metavar="SITE")
    parser.add_argument("--swap", nargs=2, metavar="SITE")
    parser.add_argument("--carry", metavar="SITE")
    options = parser.parse_args()
    print(f"| Case | {' | '.join(METHODS)} | In ellipse % | Lost % |")
    for name in options.compare:
        compare(options.data / name, Site.open(options.work / name / "site"))
    if options.carry:
        carried(options.data / options.carry, Site.open(options.work / options.carry / "site"))
    for runs, name in (options.swap, options.swap[::-1]) if options.swap else ():
        elsewhere(options.data / runs, Site.open(options.work / name / "site"), name)


if __name__ == "__main__":
    main()

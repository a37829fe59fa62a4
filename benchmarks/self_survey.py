"""Surveys without the reference, scored against it: python benchmarks/self_survey.py DATA/corridor DATA/store

Each site's folder holds survey/ and runs/ (bags), and reference/ and truth/ (a TUM file for each bag).
Each floor is surveyed alone. With --timing it is also surveyed with its reference, for the ratio.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from roomfix.core.settings.robot import RobotSettings
from roomfix.core.track import as_complex
from roomfix.io.tables.tum import read_tum
from roomfix.survey.inputs import read_drives

LOST_M = 15.0
STALE_S = 1.0


def roomfix(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "roomfix", *map(str, arguments)], check=True, stdout=sys.stderr)
    return time.perf_counter() - started


def table(path):
    """Rows of stamp, x, y and height."""
    return np.reshape([(each.stamp, *each.pose[:2], each.height) for each in read_tum(path)], (-1, 4))


def positions_at(rows, stamps):
    """The newest at each stamp, or NaN where there is no fresh one."""
    rows = np.vstack([[-np.inf, 0, 0, 0], rows])
    newest = rows[np.searchsorted(rows[:, 0], stamps + 1e-3) - 1]
    return np.where(stamps - newest[:, 0] <= STALE_S, as_complex(newest[:, 1:]), np.nan)


def aligned(estimated, true):
    """The best similarity transform, as a function, and the RMSE that it leaves."""
    line = np.linalg.lstsq(np.column_stack([estimated, np.ones(len(true))]), true, rcond=None)[0]
    transform = np.poly1d(line)
    return transform, np.sqrt(np.mean(np.abs(transform(estimated) - true) ** 2))


def odometry_error(bags, references):
    """Each drive is aligned alone, which flatters it: odometry cannot join drives at all."""
    squares = []
    for drive, rows in zip(read_drives(bags, RobotSettings()), references, strict=True):
        _, error = aligned(as_complex(drive.log.reckoned.at(rows[:, 0])), as_complex(rows[:, 1:]))
        squares += [error**2] * len(rows)
    return np.sqrt(np.mean(squares))


def score_floor(data, height, bags, work, timing):
    references = [table(data / "reference" / f"{bag.name}.tum") for bag in bags]
    reference, site = np.concatenate(references), work / f"{data.name}-{height}"
    seconds = roomfix("survey", *bags, "--ignore-reference", "--out", site)
    solved = positions_at(table(site / "survey.tum"), reference[:, 0])
    placed = np.isfinite(solved)
    transform, error = aligned(solved[placed], as_complex(reference[placed, 1:]))
    print(f"{data.name}: {', '.join(bag.name for bag in bags)}")
    print(f"  survey.tum: {error:.2f} m RMSE on {placed.mean():.0%} of the reference")
    print(f"  odometry alone: {odometry_error(bags, references):.2f} m")
    if timing:
        given = roomfix("survey", *bags, "--out", work / "given", "--replace")
        print(f"  {seconds:.0f} s, and {given:.0f} s with the reference: {seconds / given:.2f} times")

    truths = {path.stem: table(path) for path in sorted((data / "truth").glob("*.tum"))}
    truths = {name: rows for name, rows in truths.items() if (np.abs(rows[:, 3] - height) < 1.5).all()}
    out = work / f"{site.name}-runs"
    roomfix("localize", site, *(data / "runs" / name for name in truths), "--out", out)
    cases = {}
    for name, rows in truths.items():
        found = transform(positions_at(table(out / f"{name}.tum"), rows[:, 0]))
        errors = np.fmin(np.abs(found - as_complex(rows[:, 1:])), LOST_M)
        for case in (name.rpartition("-")[0], "all runs"):
            cases.setdefault(case, []).extend(errors)
    for case, errors in sorted(cases.items()):
        print(f"  {case}: {np.mean(errors):.2f} m mean, {np.median(errors):.2f} m median", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+", type=Path)
    parser.add_argument("--timing", action="store_true")
    parser.add_argument("--work", type=Path, help="keep the sites and the runs here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for data in options.sites:
            floors = {}
            for bag in sorted((data / "survey").iterdir()):
                height = round(table(data / "reference" / f"{bag.name}.tum")[0, 3])
                floors.setdefault(height, []).append(bag)
            for height, bags in floors.items():
                score_floor(data, height, bags, options.work or Path(scratch), options.timing)


if __name__ == "__main__":
    main()

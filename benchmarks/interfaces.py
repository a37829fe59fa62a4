"""Times each command, node and Python class, on small simulated inputs and on ten times as large ones.

    python benchmarks/interfaces.py [--work FOLDER] [--only PATTERN]

A work folder keeps the inputs and the sites, so that after one whole run any row can be timed alone.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import interfaces_classes as classes
from interfaces_inputs import LIVE_SECONDS, ROOMS, RUN_SECONDS, SEED, write_inputs
from interfaces_nodes import node_costs

SCALES = (1, 10)
LONG = RUN_SECONDS * SCALES[-1]
BLIND = "--image-topic none"
# Linux would charge a direct child with the memory of this process.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    cpu: float
    megabytes: float | None = None
    wall: float | None = None


class Row(NamedTuple):
    name: str
    cost: Callable[[Path], Cost]
    """From a folder of inputs to a Cost."""
    against: tuple = ()
    """The costs of the classes that do its work."""
    seconds: float | None = None
    """The duration of the large input."""


def command(line, on_copy_of=None):
    def cost(folder):
        if on_copy_of:
            shutil.rmtree(folder / "copy", ignore_errors=True)
            shutil.copytree(folder / on_copy_of, folder / "copy")
        scale = int(folder.name)
        arguments = shlex.split(line.format(rooms=ROOMS * scale, seconds=RUN_SECONDS * scale))
        began, measured = time.monotonic(), [sys.executable, "-c", MEASURE, sys.executable, "-m", "roomfix"]
        done = subprocess.run(
            [*measured, *arguments], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            sys.exit(f"roomfix {line} failed:\n{done.stderr}")
        return Cost(*map(float, done.stdout.split()), time.monotonic() - began)

    return cost


@cache
def python(measure, *arguments):
    return cache(lambda folder: Cost(measure(folder, *arguments)))


def node(name, folder):
    return Cost(*node_costs(folder)[name])


FIELD, FAST = python(classes.localizer, "field", "run"), python(classes.localizer, "field", "fast")
SEEING, SEEN = python(classes.recognizer, "run"), python(classes.localizer, "camera", "run")
LIVE_SEEING, LIVE = python(classes.recognizer, "live"), python(classes.localizer, "camera", "live")
RANGING = python(classes.ranger, "live")
SIMULATE = f"simulate sim --outputs run --building-seed {SEED} --frame-rate 0.5"

ROWS = [
    Row("`--help`", command("--help")),
    Row("`simulate`", command(SIMULATE + " --room-count {rooms} --run-seconds {seconds}"), (), LONG),
    Row("`doctor`, 200 Hz", command("doctor fast"), (), LONG),
    Row("`calibrate magnetometer`", command("calibrate magnetometer turning")),
    Row("`calibrate laser`", command("calibrate laser taped/distances.csv --out head --lbp-steps 100")),
    Row("`survey`, field", command(f"survey tour --out field {BLIND}")),
    Row("`survey`, field, no reference", command(f"survey tour --out solved {BLIND} --ignore-reference")),
    Row("`survey`, camera and field", command("survey tour --out camera --copies 4")),
    Row("`survey --update`, field", command(f"survey run --update --out copy {BLIND}", "field")),
    Row("`survey --add`", command("survey annex --add --out copy", "camera")),
    Row("`localize`, field", command("localize field run --out out"), (FIELD,), LONG),
    Row("`localize`, field at 200 Hz", command("localize field fast --out out"), (FAST,), LONG),
    Row("`localize`, camera and field", command("localize camera run --out out"), (SEEING, SEEN), LONG),
    Row("`localize`, laser", command("localize head live --out ranges"), (RANGING,), LIVE_SECONDS),
    Row("`classify`", command("classify camera photos"), (python(classes.recognizer, "photos"),)),
    Row("`evaluate`", command("evaluate out run"), (), LONG),
    Row("`evaluate --align`", command("evaluate out run --align"), (), LONG),
    Row("`evaluate`, no reference", command("evaluate out"), (), LONG),
    Row("`info`", command("info camera")),
    Row("`rooms rename`", command("rooms rename copy kitchen galley", "camera")),
    Row("`rooms merge`", command("rooms merge copy kitchen bedroom", "camera")),
    Row("`map`", command("map field --out maps")),
    Row("`goto`, listing", command("goto field")),
    Row("`run --bag --speed 100`, field", command("run field --bag run --speed 100"), (FIELD,), LONG),
    Row("Node `localizer`", partial(node, "localizer"), (LIVE,), LIVE_SECONDS),
    Row("Node `recognizer`", partial(node, "recognizer"), (LIVE_SEEING,), LIVE_SECONDS),
    Row("Node `ranger`", partial(node, "ranger"), (RANGING,), LIVE_SECONDS),
    Row("Node `positioner`", partial(node, "positioner"), (), LIVE_SECONDS),
    Row("`Localizer`, field", FIELD, (), LONG),
    Row("`Localizer`, field at 200 Hz", FAST, (), LONG),
    Row("`Localizer`, camera and field", SEEN, (), LONG),
    Row("`Recognizer`", SEEING, (), LONG),
    Row("`Ranger`", RANGING, (), LIVE_SECONDS),
    Row("`read_readings`, 200 Hz", python(classes.intake, "fast"), (python(classes.rosbags, "fast"),), LONG),
]
HEADER = (
    *("Interface", "Small, CPU s", "Large, CPU s", "Large : small"),
    *("Small : class", "Large : class", "Times real time", "Large, wall s", "Large, MB"),
)


def cells(row, folders):
    small, large = costs = [row.cost(folder) for folder in folders]
    ratios = [
        cost.cpu / sum(part(folder).cpu for part in row.against) if row.against else None
        for cost, folder in zip(costs, folders, strict=True)
    ]
    speed = row.seconds and row.seconds / large.cpu
    numbers = small.cpu, large.cpu, large.cpu / small.cpu, *ratios, speed, large.wall, large.megabytes
    formats = ".2f", ".2f", ".1f", ".1f", ".1f", ".0f", ".1f", ".0f"
    return row.name, *(format(n, how) if n else "" for n, how in zip(numbers, formats, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.work or Path(scratch)).resolve() / str(scale) for scale in SCALES]
        for folder in folders:
            if not folder.exists():
                folder.mkdir(parents=True)
                write_inputs(folder, int(folder.name))
        print(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
        for row in ROWS:
            if re.search(options.only, row.name):
                print(f"| {' | '.join(cells(row, folders))} |", flush=True)


if __name__ == "__main__":
    main()

"""`roomfix localize`: replays bags against a site."""

from __future__ import annotations

import shlex
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import complain, progress, say
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.errors import InputError
from roomfix.core.ranges import RangeReading
from roomfix.core.readings import Restart
from roomfix.core.results import Estimate
from roomfix.core.settings.laser import LaserSettings, RangerSettings
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.parameters import Parameters

if TYPE_CHECKING:
    from roomfix.diagnosis.run_summary import RunSummary


@with_settings
def command(
    site: Annotated[
        Path, typer.Argument(help="A site made by `roomfix survey`, or a laser head's calibration.")
    ],
    bags: Annotated[list[Path], typer.Argument(help="Bags or videos. Each is a run of its own.")],
    robot: RobotSettings,
    parameters: Parameters,
    localizer: LocalizerSettings,
    recognizer: RecognizerSettings,
    lasers: LaserSettings,
    ranger: RangerSettings,
    out: Annotated[Path, typer.Option(help="The folder for <bag>.tum, <bag>.rooms.csv and the rest.")],
    replace: Replace = False,
) -> None:
    """Find the room and the pose throughout each bag, as fast as the CPU allows."""
    from roomfix.core.lean import lean
    from roomfix.diagnosis.run_summary import RunSummary
    from roomfix.io.bags.bag import bag_name
    from roomfix.io.output import Result
    from roomfix.io.runs import run_files, write_run
    from roomfix.io.tables.ranges import check_laser_topic, range_files, range_log, ranges_in
    from roomfix.io.videos import is_video
    from roomfix.replay import Replay
    from roomfix.site.laser import calibration_folders, is_calibration, open_ranger
    from roomfix.site.site import Site

    opened = Site.open(site)
    replay = None if is_calibration(opened) else Replay(opened, localizer, recognizer)
    heads = {
        head: (open_ranger(folder, head, lasers, ranger), lasers.robot_for(head, robot))
        for head, folder in calibration_folders(lasers, opened).items()
    }
    if localizer.walls and not heads:
        complain("walls change no pose without a laser head: name its calibration with --laser", "warning")
    named: dict[str, Path] = {}
    for bag in bags:
        if replay:
            replay.check(bag, robot)
        for head, (_, settings) in heads.items():
            check_laser_topic(bag, settings, head)
        if (other := named.setdefault(bag_name(bag), bag)) != bag:
            raise InputError(
                f"{other} and {bag} would write the same files: localize them into separate folders"
            )
    outputs = [path for name in named if replay for path in run_files(out, name)]
    outputs += [path for name in named if heads for path in range_files(out, name, lasers.room_size)]
    check_outputs(outputs, Result.RUN, replace)
    doubtful = []
    for name, bag in progress(named.items(), "Bags"):
        summary = RunSummary(replay.maps) if replay else None
        ranged: Counter[str] = Counter()
        with lean(), ExitStack() as files:
            ranges: Iterable[RangeReading | Restart] = ()
            if heads:
                record = files.enter_context(range_log(out, name, lasers.room_size))
                ranges = _tallied(ranges_in(bag, heads.values(), record), ranged)
            if replay and summary:
                estimates = progress(replay.of_bag(bag, robot, ranges, summary.tap), name)
                write_run(out, name, _counted(estimates, summary, bag))
            else:
                deque(progress(ranges, name), maxlen=0)
        if summary:
            if opened.floors:
                _say_shares(name, Counter({status.value: n for status, n in summary.statuses.items()}))
            else:
                say(f"{name}:")
            problems = [] if is_video(bag) else summary.problems(bag, robot)
            say("\n  ".join([f"  {summary.verdict}", *problems]))
            doubtful += [bag] * bool(problems or not (summary.is_good or is_video(bag)))
        _say_shares(f"{name}, laser", ranged)
    written = ", ".join(map(str, outputs)) if len(named) == 1 else f"{len(outputs)} files into {out}"
    say(f"Wrote {written}")
    if doubtful:
        given = ["--robot", str(parameters.path)] if parameters.path else []
        arguments = shlex.join([str(doubtful[0]), "--site", str(site), *given])
        say(f"Next, check the sensors: roomfix doctor {arguments} --out my_robot.yaml")
    elif replay:
        say(f"Next, if you have a reference, score it: roomfix evaluate {shlex.quote(str(out))} REFERENCE")


def _say_shares(label: str, counts: Counter[str]) -> None:
    if shares := [f"{what} {100 * count / counts.total():.0f} %" for what, count in counts.most_common()]:
        say(f"{label}: {', '.join(shares)}")


def _tallied(
    ranges: Iterable[RangeReading | Restart], outcomes: Counter[str]
) -> Iterator[RangeReading | Restart]:
    for reading in ranges:
        if isinstance(reading, RangeReading):
            outcomes[reading.outcome] += 1
        yield reading


def _counted(estimates: Iterable[Estimate], summary: RunSummary, bag: Path) -> Iterator[Estimate]:
    for estimate in estimates:
        summary.add(estimate)
        yield estimate
    if not summary.statuses:
        raise InputError(f"{bag} holds no usable sensor reading")

"""`roomfix evaluate`: scores runs against a reference."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import complain, progress, say, say_json
from roomfix.cli.options import first_settings, with_settings
from roomfix.cli.overwriting import Replace, check_outputs, protected_as
from roomfix.core.errors import InputError, SettingsError
from roomfix.core.geometry import Pose2D
from roomfix.core.lean import rare_collections
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.robot import RobotSettings

if TYPE_CHECKING:
    from roomfix.report.page import Section


@with_settings
@first_settings("skip_metres", "max_mean_error", "max_p95_error", "max_wrong_rooms", "max_lost")
def command(
    estimate: Annotated[
        Path, typer.Argument(help="The folder that localize wrote, or a .tum or .rooms.csv.")
    ],
    settings: EvaluationSettings,
    robot: RobotSettings,
    references: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Bags with a reference pose or room labels, or .tum or .csv files. "
            "Without any, the run is plotted."
        ),
    ] = None,
    align: Annotated[
        bool, typer.Option("--align", help="First turn and shift each run into its reference's frame.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(help="The HTML report. Default: evaluation.html beside the estimate.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the figures as JSON, and nothing else.")
    ] = False,
    replace: Replace = False,
) -> None:
    """Score a run against a reference, or plot it. Exits with 1 beyond a limit, and with 2 on an error."""
    from roomfix.io.output import Result, replacing
    from roomfix.io.runs import runs_in

    report = report or _default_report(estimate)
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report must end in .html, and {report} does not")
    check_outputs([report], Result.EVALUATION, replace, [estimate, *(references or ())])
    if references:
        page, lines, figures, broken = _scored(estimate, references, settings, robot, align)
    elif align or settings != EvaluationSettings():
        raise SettingsError("--align, limits and skipping need a reference: name it after the estimate")
    else:
        (page, lines, figures), broken = _plotted(runs_in(estimate)), []
    with replacing(report, Result.EVALUATION) as file:
        file.write(page)
    if as_json:
        say_json(figures | {"report": str(report)})
    else:
        say("\n".join([*lines, f"Report: {report}"]))
    for line in broken:
        complain(line)
    if broken:
        raise typer.Exit(1)


@rare_collections()
def _scored(
    estimate: Path,
    references: Sequence[Path],
    settings: EvaluationSettings,
    robot: RobotSettings,
    align: bool,
) -> tuple[str, list[str], dict[str, object], list[str]]:
    """The report, the lines to print, the same figures for JSON, and the limits that were breached."""
    from roomfix.io.runs import pair_runs, read_run
    from roomfix.report.evaluation import evaluation_page
    from roomfix.report.page import Section
    from roomfix.report.scoring import aligned, frames_differ, pooled, score
    from roomfix.report.verdict import advice, as_json_values, as_lines, breaches, metrics

    pairs, scores, frames, apart = pair_runs(estimate, references), {}, dict[str, Pose2D](), []
    for name, (answered, reference) in progress(pairs.items(), "Scoring"):
        run, truth = read_run(answered), read_run(reference, robot)
        try:
            # A run that never had a pose has nothing to align, and must still count as lost.
            if align and (run.poses or not truth.poses):
                run, frames[name] = aligned(run, truth)
            scores[name] = score(run, truth, settings)
        except InputError as error:
            raise InputError(f"{reference}: {error}") from None
        if not align and frames_differ(run, truth):
            apart.append(name)
    notes = [
        f"{name} was aligned: turned by {math.degrees(yaw):.1f}°, and then shifted by ({x:.2f}, {y:.2f}) m"
        for name, (x, y, yaw) in frames.items()
    ]
    if apart:
        notes.append(
            f"{', '.join(apart)}: the path has the reference's shape, but lies elsewhere. "
            "If the site was surveyed in another frame, as it is without a reference, give --align"
        )
    together = pooled(list(scores.values()))
    shown = {**scores, f"all {len(scores)} runs": together} if len(scores) > 1 else scores
    lines = [f"{name}\n{as_lines(metrics(result))}\n" for name, result in shown.items()] + notes
    broken = [f"{name}: {line}" for name, result in scores.items() for line in breaches(result, settings)]
    if not apart:
        lines += advice(together)
    if not any(name.startswith("max_") and limit is not None for name, limit in settings):
        lines.append("No limit was set. To pass or fail a run, give one such as --max-mean-error 0.5.")
    elif not broken:
        lines.append("All limits are kept.")
    figures: dict[str, object] = {
        "runs": {name: as_json_values(metrics(result)) for name, result in scores.items()},
        "all": as_json_values(metrics(together)),
        "alignments": {name: frame._asdict() for name, frame in frames.items()},
        "frames_differ": apart,
        "breaches": broken,
    }
    further = [Section("Frames", "\n\n".join(notes))] * bool(notes)
    further += _range_sections({name: answered for name, (answered, _) in pairs.items()})
    return evaluation_page(scores, broken, further), lines, figures, broken


@rare_collections()
def _plotted(files: Mapping[str, Path]) -> tuple[str, list[str], dict[str, object]]:
    from roomfix.io.runs import read_run
    from roomfix.report.evaluation import runs_page
    from roomfix.report.verdict import as_json_values, as_lines, run_metrics

    runs = {name: read_run(file) for name, file in files.items()}
    metrics = {name: run_metrics(run) for name, run in runs.items()}
    lines = [f"{name}\n{as_lines(found)}\n" for name, found in metrics.items()]
    lines.append("Without a reference, no error is measured. Next: check the path in the report.")
    return (
        runs_page(runs, _range_sections(files)),
        lines,
        {"runs": {name: as_json_values(found) for name, found in metrics.items()}},
    )


def _range_sections(files: Mapping[str, Path]) -> list[Section]:
    from roomfix.io.runs import run_name
    from roomfix.io.tables.ranges import RANGES, read_ranges
    from roomfix.report.evaluation import MAX_DRAWN_RUNS
    from roomfix.report.laser import ranges_section

    tables = [(name, file.with_name(run_name(file) + RANGES)) for name, file in files.items()]
    drawn = [(name, table) for name, table in tables if table.is_file()][:MAX_DRAWN_RUNS]
    return [ranges_section(name, rows) for name, table in drawn if (rows := read_ranges(table))]


def _default_report(estimate: Path) -> Path:
    """Beside the estimate. For a file in a site or a bag, such as `survey.tum`, it is beside that folder."""
    folder = estimate if estimate.is_dir() else estimate.parent
    return (folder.resolve().parent if protected_as(folder) else folder) / "evaluation.html"

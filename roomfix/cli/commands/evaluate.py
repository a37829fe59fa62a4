"""`roomfix evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import complain, progress, say
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs, protected_as
from roomfix.core.errors import InputError
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.robot import RobotSettings


@with_settings
def command(
    estimate: Annotated[
        Path, typer.Argument(help="The folder that localize wrote, or a .tum or .rooms.csv.")
    ],
    references: Annotated[
        list[Path], typer.Argument(help="Bags with a reference pose or room labels, or .tum or .csv files.")
    ],
    settings: EvaluationSettings,
    robot: RobotSettings,
    report: Annotated[
        Path | None, typer.Option(help="The HTML report. Default: evaluation.html beside the estimate.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Score poses and rooms against a reference. Beyond a limit, the exit status is 1."""
    from roomfix.io.output import Result, replacing
    from roomfix.io.ranges import RANGES, read_ranges
    from roomfix.io.runs import pair_runs, read_run, run_name
    from roomfix.report.evaluation import MAX_DRAWN_RUNS, evaluation_page
    from roomfix.report.laser import ranges_section
    from roomfix.report.scoring import pooled, score
    from roomfix.report.verdict import breaches, summary

    report = report or _default_report(estimate)
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report must end in .html, and {report} does not")
    check_outputs([report], Result.EVALUATION, replace, [estimate, *references])
    scores, ranges = {}, []
    for name, (answered, reference) in progress(pair_runs(estimate, references).items(), "Scoring"):
        run, truth = read_run(answered), read_run(reference, robot)
        if (ranged := answered.with_name(run_name(answered) + RANGES)).is_file():
            ranges.append((name, ranged))
        try:
            scores[name] = score(run, truth, settings)
        except InputError as error:
            raise InputError(f"{reference}: {error}") from None
    shown = list(scores.items())
    if len(scores) > 1:
        shown.append((f"all {len(scores)} runs", pooled(list(scores.values()))))
    for name, result in shown:
        say(f"{name}\n{summary(result)}\n")
    broken = [f"{name}: {line}" for name, result in scores.items() for line in breaches(result, settings)]
    drawn = [
        ranges_section(name, rows) for name, path in ranges[:MAX_DRAWN_RUNS] if (rows := read_ranges(path))
    ]
    with replacing(report, Result.EVALUATION) as file:
        file.write(evaluation_page(scores, broken, drawn))
    say(f"Report: {report}")
    for line in broken:
        complain(line)
    if broken:
        raise typer.Exit(1)


def _default_report(estimate: Path) -> Path:
    """Beside the estimate. For a file in a site or a bag, such as `survey.tum`, it is beside that folder."""
    folder = estimate if estimate.is_dir() else estimate.parent
    return (folder.resolve().parent if protected_as(folder) else folder) / "evaluation.html"

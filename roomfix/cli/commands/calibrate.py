"""`roomfix calibrate`: one subcommand for each sensor."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli import console
from roomfix.cli.options import first_settings, with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.settings.laser import LaserCalibrationSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.parameters import Parameters

_GOOD_RANGE = 0.02
"""A share of the distance: about what a tape measure and the head's placement leave uncertain up close."""
_GOOD_SCATTER = 1.0
"""µT. Indoors, the field differs by several times this between places a metre apart."""

command = typer.Typer(no_args_is_help=True, help="Calibrate a sensor.")


@command.command()
@with_settings
@first_settings("laser_colour", "beam_spacing", "lbp_steps")
def laser(
    table: Annotated[
        Path,
        typer.Argument(
            help="A table with the columns file (a photo, a folder of them or a bag) and distance. "
            "Optional: kind (wall or obstacle), and start and end (seconds into a bag)."
        ),
    ],
    settings: LaserCalibrationSettings,
    robot: RobotSettings,
    out: Annotated[Path, typer.Option(help="The calibration's folder.")],
    replace: Replace = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Also print each method's residuals.")] = False,
) -> None:
    """Calibrate a laser head from frames of a wall at four or more taped distances."""
    from roomfix.io.tables.laser_shots import frames_of, read_shots
    from roomfix.report.laser import calibration_section, describe_calibration
    from roomfix.report.page import render
    from roomfix.site.laser import REPORT_FILE, check_target_kind, write_calibration
    from roomfix.survey.laser import calibrate_laser

    check_target_kind(out, calibration=True, replace=replace)
    shots = read_shots(table)
    taped = frames_of([shot for shot in shots if shot.is_station], robot)
    examples = frames_of([shot for shot in shots if not shot.is_station], robot)
    done = calibrate_laser(taped, examples, settings, console.progress)
    section = calibration_section(done.calibration, done.stations, done.residuals)
    made = {"settings": settings.model_dump(), "distances": [station.distance for station in done.stations]}
    write_calibration(out, done.calibration, made, render("Laser head", [section]), replace)

    (residuals,) = section.tables
    for row in (residuals.header, *residuals.rows) if verbose else ():
        console.say(
            "  ".join(f"{cell:>{len(name)}}" for cell, name in zip(row, residuals.header, strict=True))
        )
    console.say(f"Laser head: {describe_calibration(done.calibration)}")
    if done.examples:
        console.say(f"The LBP-CNN also learnt from {done.examples} frames of your walls and obstacles.")
    miss, distance = max(
        (abs(one.errors["triangulation"]) / one.distance, one.distance) for one in done.residuals
    )
    reason = f"Its range is within {miss:.1%} of every taped distance"
    advice = (
        f"The worst is {distance:g} m: check that tape reading, and that the head faced the wall squarely."
    )
    console.say(
        f"Verdict: Good. {reason}." if miss <= _GOOD_RANGE else f"Verdict: Usable. {reason}. {advice}"
    )
    console.say(f"Wrote {out}, with a plot in {out / REPORT_FILE}")
    console.say(f"Next: give --laser {out} to `roomfix run` or `roomfix localize`.")


@command.command()
@with_settings
@first_settings("mag_topic", "imu_topic", "odom_topic")
def magnetometer(
    bag: Annotated[Path, typer.Argument(help="The robot turning on the spot twice, or tumbled by hand.")],
    robot: RobotSettings,
    parameters: Parameters,
    out: Annotated[
        Path | None, typer.Option(help="A parameter file for --robot: this robot's, with the calibration.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Measure a magnetometer's hard and soft iron."""
    from roomfix.io.output import Result
    from roomfix.io.parameters import write_parameters
    from roomfix.survey.magnetometer import as_settings, calibrate_magnetometer, describe_iron

    # Naming one file as both --robot and --out asks for that file to be amended.
    if out and not parameters.is_from(out):
        check_outputs([out], Result.ROBOT_FILE, replace, [bag])
    iron = calibrate_magnetometer(bag, robot)
    if out:
        write_parameters(
            out, parameters, robot.model_dump(mode="json", exclude_defaults=True) | as_settings(iron)
        )
    console.say(describe_iron(iron))
    if iron.scatter_after < _GOOD_SCATTER:
        console.say(
            f"Verdict: Good. The field now varies by less than {_GOOD_SCATTER:g} µT as the robot turns."
        )
    else:
        console.say("Verdict: Usable. For a better one, turn more slowly, further from steel and cables.")
    if out:
        console.say(f"Wrote {out}. Next: give --robot {out} to `roomfix survey`, `localize` and `run`.")
    else:
        console.say("Next: add those two lines to the robot's parameter file, and survey with it.")

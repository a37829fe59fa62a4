"""A magnetometer's calibration, from a bag to the robot's settings."""

from pathlib import Path

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.readings import MagneticField
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import describe_topics, read_readings
from roomfix.magnetic.calibration import Iron, fit_iron
from roomfix.magnetic.samples import MICROTESLA

_SETTINGS = ("mag_hard_iron", "mag_soft_iron")


def calibrate_magnetometer(bag: Path, robot: RobotSettings) -> Iron:
    """Fits hard and soft iron to the raw readings, ignoring any calibration that the robot has."""
    raw = robot.model_copy(update={name: getattr(RobotSettings(), name) for name in _SETTINGS})
    readings = [each for each in read_readings(bag, raw, (MagneticField,)) if isinstance(each, MagneticField)]
    if not readings:
        raise InputError(f"{bag} has no usable magnetometer readings; {describe_topics(bag)}")
    if any(reading.direction_only for reading in readings):
        raise InputError(
            f"{bag}: its field is normalised, which hides the iron: set mag_topic to the raw field"
        )
    try:
        return fit_iron(np.array([reading.field for reading in readings]) / MICROTESLA)
    except InputError as error:
        raise InputError(f"{bag}: {error}") from None


def as_settings(iron: Iron) -> dict[str, list[float]]:
    return dict(
        zip(_SETTINGS, (iron.hard.round(2).tolist(), iron.soft.round(4).ravel().tolist()), strict=True)
    )


def describe_iron(iron: Iron) -> str:
    what = (
        "Turned about z only, which leaves z's offset open. The level field"
        if iron.level_only
        else "The field"
    )
    return "\n".join(
        [
            f"{what} is {iron.strength:.1f} µT, and varies by {iron.scatter_after:.2f} µT "
            f"({iron.scatter_before:.2f} µT before).",
            *(f"{name}: {values}" for name, values in as_settings(iron).items()),
        ]
    )

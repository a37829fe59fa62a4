"""Checks the magnetometer's axes, delay, hard iron and strength against the robot's motion and a site."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.results import Estimate
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.axes import Axes, AxesTest, all_axes
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.site import Match, match_site
from roomfix.diagnosis.timing import describe_delay, find_delay
from roomfix.io.roles import Role
from roomfix.io.validation.sensors import PLAUSIBLE_FIELD
from roomfix.magnetic.samples import MICROTESLA
from roomfix.maps.maps import Maps

_ABSORBED = 8.0
"""µT of hard iron that the Localizer expects of a calibrated sensor, and estimates as it goes."""
_LEFT_BY_TURNING = 8
_SIGNIFICANT = 4.0
_LARGE = 30.0
"""µT. A building's own field can pass for less hard iron than this: in under half a turn, and along z."""


def check_magnetometer(
    excerpt: Excerpt, robot: RobotSettings, maps: Maps | None, estimates: Sequence[Estimate]
) -> tuple[list[Remark], Match | None]:
    if not len(excerpt.fields):
        return [], None
    if excerpt.magnetometer_mount is None or len(excerpt.path.stamps) < 2:
        text = "mag: its axes, which takes odometry, or an IMU whose mounting is known"
        return [Remark(Level.UNCHECKED, text), *_strength(excerpt.fields.values, None, {})], None
    test, every = AxesTest(excerpt), all_axes(robot.mag_axes, excerpt.magnetometer_mount)
    best, fitting = test.fitting(every)
    delay = None
    if len(fitting) < len(every):
        delay = find_delay(
            lambda delay: test.turns.fit(test.fields(best, delay)).log_likelihoods, excerpt.fields.period
        )
        fitting = test.fitting(every, delay)[1] if delay else fitting
    vertical = float(maps.field.floor_means[:, 2].mean()) if maps and maps.field else None
    likely = test.likeliest_first(fitting, vertical)
    match = match_site(maps, excerpt, estimates, every, likely, delay or 0.0) if maps else None
    axes = match.axes if match else next((axes for axes in likely if axes.is_present), likely[0])
    offset = match.offset if match else None
    if not match and (axes.is_present or len(likely) <= _LEFT_BY_TURNING):
        offset = _offset_by_turns(test, excerpt, axes, delay or 0.0)
    remarks = [_by_site(axes, fitting, robot)] if match else _by_motion(test, excerpt, axes, likely, robot)
    if len(fitting) < len(every):
        remarks += describe_delay(Role.MAG, delay, excerpt.path, robot)
    settings = {} if offset is None or np.linalg.norm(offset) < _ABSORBED else _iron(robot, axes, offset)
    remarks += _strength(excerpt.fields.values @ axes.change.T, offset, settings)
    return remarks, match


def _by_site(axes: Axes, fitting: list[Axes], robot: RobotSettings) -> Remark:
    if not axes.is_present:
        text = "mag: its axes are swapped or mirrored, as the site's field shows"
        return Remark(Level.PROBLEM, text, _with_axes(robot, axes))
    if any(one.is_present for one in fitting):
        return Remark(Level.MEASURED, "mag: its axes match the site's field")
    text = (
        "mag: its axes do not follow the robot's turns, but match the site, whose survey had the same fault"
    )
    return Remark(Level.NOTE, text)


def _by_motion(
    test: AxesTest, excerpt: Excerpt, axes: Axes, likely: list[Axes], robot: RobotSettings
) -> list[Remark]:
    fault = "mag: its axes are swapped or mirrored, since the field does not follow the robot's turns"
    if len(likely) > _LEFT_BY_TURNING:
        # Even the vertical axis or the handedness would be a guess.
        doubt = f"{len(likely)} of the 48 orders and signs fit; record a full turn on the spot"
        if axes.is_present:
            return [Remark(Level.UNCHECKED, f"mag: its axes, since {doubt}")]
        return [Remark(Level.PROBLEM, f"{fault}. {doubt}")]
    if not axes.is_present:
        others = " ".join(f"({one.name})" for one in likely if one is not axes)
        text = (
            f"mag: {axes.name} is the simplest mag_axes that fits, with the field pointing down as north of "
            f"the equator. If you have a site already, give --site to rule out {others}"
        )
        return [Remark(Level.PROBLEM, fault, _with_axes(robot, axes)), Remark(Level.NOTE, text)]
    alike = "negated as a whole" if test.tilts else "turned about z, or has z negated"
    remarks = [
        Remark(Level.MEASURED, "mag: its axes follow the robot's turns"),
        Remark(Level.UNCHECKED, f"mag: whether it is {alike}, which takes a match on a site"),
    ]
    if np.median(excerpt.fields.values[:, 2]) > 0:
        text = "mag: the field points up, as south of the magnetic equator. North of it, mag_axes is probably"
        remarks.append(Remark(Level.NOTE, f"{text} {likely[0].name}, or there is hard iron along z"))
    if test.looks_sideways(axes):
        upright = [one for one in likely if one.change[2, 2] > 0.5 and abs(one.change[0, 0]) < 0.5]
        text = (
            "mag: the field's slopes suggest that it is turned by a quarter turn. A site surveyed like this "
            f"suits only robots like this; for others mag_axes is {' or '.join(one.name for one in upright)}"
        )
        remarks.append(Remark(Level.NOTE, text))
    return remarks


def _offset_by_turns(test: AxesTest, excerpt: Excerpt, axes: Axes, delay: float) -> Floats | None:
    """None if the turns do not show it. Zero along z, unless the robot tilts."""
    if not test.turns.are_enough:
        return None
    fit = test.turns.fit(test.fields(axes, delay))
    size, sigma = math.hypot(*fit.offset[:2]), fit.offset_sigmas[:2].max()
    turning = np.ptp(excerpt.path.poses[:, 2])
    if _SIGNIFICANT * sigma > max(size, _ABSORBED) or (size < _LARGE and turning < math.pi):
        return None
    shows_z = test.tilts and abs(fit.offset[2]) > max(_SIGNIFICANT * fit.offset_sigmas[2], _LARGE)
    return np.array([*fit.offset[:2], fit.offset[2] * shows_z])


def _strength(fields: Floats, offset: Floats | None, settings: dict[str, Any]) -> list[Remark]:
    def median_strength(offset: Floats | float) -> tuple[float, bool]:
        strength = float(np.median(np.linalg.norm(fields - offset, axis=1)))
        return strength, PLAUSIBLE_FIELD[0] < strength * MICROTESLA < PLAUSIBLE_FIELD[1]

    (before, plausible), (after, mended) = (
        median_strength(0.0),
        median_strength(0.0 if offset is None else offset),
    )
    text = f"mag: the field measures {before:.0f} µT"
    iron = "" if offset is None else f", with {np.linalg.norm(offset):.0f} µT of hard iron"
    if plausible:
        return [Remark(Level.MEASURED, text + iron, settings if mended else {})]
    text += ", but the Earth's is 22 to 67 µT"
    if mended:
        return [Remark(Level.PROBLEM, f"{text}. Without its hard iron it would be {after:.0f} µT", settings)]
    remedy = (
        "this motion shows no hard iron that explains it. Give --site, or tumble the robot for "
        "`roomfix calibrate magnetometer`; if neither helps, the driver's scale is wrong"
    )
    return [Remark(Level.PROBLEM, f"{text}; {remedy}")]


def _with_axes(robot: RobotSettings, axes: Axes) -> dict[str, Any]:
    """A calibration is in the base frame, so it turns with the axes."""
    soft = axes.change @ np.reshape(robot.mag_soft_iron, (3, 3)) @ axes.change.T
    settings: dict[str, Any] = {"mag_axes": axes.name}
    if any(robot.mag_hard_iron):
        settings |= _iron(robot, axes, np.zeros(3))
    if not np.allclose(soft, np.eye(3)):
        settings["mag_soft_iron"] = tuple((soft.round(4) + 0.0).ravel().tolist())
    return settings


def _iron(robot: RobotSettings, axes: Axes, offset: Floats) -> dict[str, Any]:
    further = np.linalg.solve(np.reshape(robot.mag_soft_iron, (3, 3)), axes.change.T @ offset)
    return {"mag_hard_iron": tuple(((axes.change @ (robot.mag_hard_iron + further)).round(1) + 0.0).tolist())}

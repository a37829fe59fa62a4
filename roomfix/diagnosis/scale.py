"""Checks the odometry's scale against a reference, or against the poses on a site."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from roomfix.core.errors import InputError
from roomfix.core.readings import Odometry, Reading, ReferencePose
from roomfix.core.results import Estimate, Status
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.motion.noise import MotionModel
from roomfix.survey.drive import Drive
from roomfix.survey.motion import check_headings, fit_motion

_HARMFUL = 3.0
"""Standard deviations of the scale that the Localizer allows for. Within one, no setting is needed."""


def check_scale(
    excerpt: Excerpt, robot: RobotSettings, estimates: Sequence[Estimate], tried: float
) -> list[Remark]:
    """`estimates` were found with the odometry `tried` times as long. That stands if they are too few."""
    if not excerpt.has_odometry:
        return []
    poses: list[Reading] = [one for one in excerpt.readings if isinstance(one, ReferencePose)]
    against = "the reference" if poses else "the site"
    if poses:
        try:
            check_headings([_drive(excerpt, poses)])
        except InputError as error:
            return [Remark(Level.PROBLEM, str(error))]
    poses = poses or [
        ReferencePose(each.stamp, each.fix.pose, each.fix.height)
        for each in estimates
        if each.fix and each.status is Status.TRACKING
    ]
    usual = MotionModel().odometry
    scale = fit_motion([_drive(excerpt, poses)]).odometry.scale if poses else usual.scale
    if scale == usual.scale:
        if tried == 1:
            text = "odom: its scale, which takes 16 m with a reference pose, or localized on a site"
            return [Remark(Level.UNCHECKED, text)]
        scale = tried
    text = f"odom: 1 m of odometry is {scale:.2f} m by {against}"
    sigmas = abs(scale - 1) / usual.scale_sigma
    settings = {"odom_scale": round(min(max(robot.odom_scale * scale, 0.1), 10), 3)} if sigmas > 1 else {}
    return [Remark(Level.PROBLEM if sigmas > _HARMFUL else Level.MEASURED, text, settings)]


def _drive(excerpt: Excerpt, poses: Sequence[Reading]) -> Drive:
    odometry = [one for one in excerpt.readings if isinstance(one, Odometry)]
    readings = sorted([*odometry, *poses], key=attrgetter("stamp"))
    return Drive.of("reference", lambda kinds: iter(readings), has_camera=False)

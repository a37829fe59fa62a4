"""The checks that need no pictures. `doctor`, `localize` and the localizer node all say what they find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from roomfix.core.results import Estimate
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.magnetometer import check_magnetometer
from roomfix.diagnosis.motion import MIRRORED_HEADING, check_motion
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.scale import check_scale
from roomfix.diagnosis.site import PLACED, placed_share
from roomfix.fusion.measurements.magnetic import MIRRORED
from roomfix.maps.maps import Maps

ELSEWHERE = (
    "the robot was probably off the surveyed paths, or the building has changed: drive further along them, "
    "or add this drive with `roomfix survey --update`"
)
_MIRRORED_SITE = Remark(
    Level.PROBLEM,
    "site: its survey had mirrored magnetometer axes or headings, and this robot has not; "
    "survey again with this robot's file",
)


def cross_check(
    excerpt: Excerpt, robot: RobotSettings, maps: Maps | None = None, estimates: Sequence[Estimate] = ()
) -> list[Remark]:
    """`estimates` are the Localizer's for these readings, on the site of `maps`."""
    corrected, remarks = check_motion(excerpt, robot)
    found, match = check_magnetometer(corrected, robot, maps, estimates)
    placed = match.estimates if match else estimates if placed_share(estimates, excerpt) >= PLACED else ()
    if maps and maps.field and not placed and commonest_cause(estimates) == MIRRORED:
        if MIRRORED_HEADING in remarks:
            remarks[remarks.index(MIRRORED_HEADING)] = replace(MIRRORED_HEADING, level=Level.PROBLEM)
        elif maps.field.mirrored and not problems_among(found):
            found.append(_MIRRORED_SITE)
    return [*remarks, *found, *check_scale(excerpt, robot, placed, match.scale if match else 1.0)]


def problems_among(remarks: Sequence[Remark]) -> list[str]:
    return [str(remark) for remark in remarks if remark.level is Level.PROBLEM]


def commonest_cause(estimates: Sequence[Estimate]) -> str:
    """The Localizer's own reason for having no pose."""
    causes = Counter(estimate.cause for estimate in estimates if estimate.cause)
    return causes.most_common(1)[0][0] if causes else "no usable reading came"

"""Trajectories in the TUM format: `stamp x y z qx qy qz qw` on each line."""

import math
import re
from pathlib import Path

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, Quaternion
from roomfix.core.readings import ReferencePose

_LETTERS = re.compile(r"[^\W\d_]{2}")


def tum_line(stamp: float, pose: Pose2D, height: float) -> str:
    turn = Quaternion.from_yaw(pose.yaw)
    return f"{stamp:.6f} {pose.x:.4f} {pose.y:.4f} {height:.4f} 0 0 {turn.z:.6f} {turn.w:.6f}\n"


def read_tum(path: Path) -> list[ReferencePose]:
    """In the order of their stamps. Comments, and lines of words above the first pose, are passed over."""
    poses: list[ReferencePose] = []
    heading = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            cells = _cells(line.partition("#")[0])
            if not cells:
                continue
            if not poses and _LETTERS.search(cells[0]):
                heading = heading or number
            elif pose := _pose(cells):
                poses.append(pose)
            else:
                raise InputError(
                    f"{path}, line {number}: expected 'stamp x y z qx qy qz qw', with finite numbers"
                )
    if heading and not poses:
        raise InputError(f"{path}, line {heading}: expected 'stamp x y z qx qy qz qw'")
    return sorted(poses, key=lambda pose: pose.stamp)


def _cells(line: str) -> list[str]:
    cells = line.replace(";", " ").replace('"', " ").split()
    if "," not in line:
        return cells
    # Where blanks or semicolons already part eight numbers, a comma is a decimal one.
    if len(cells) == 8:
        return [cell.rstrip(",").replace(",", ".") for cell in cells]
    return " ".join(cells).replace(",", " ").split()


def _pose(cells: list[str]) -> ReferencePose | None:
    try:
        stamp, x, y, z, qx, qy, qz, qw = values = list(map(float, cells))
    except ValueError:
        return None
    length = math.hypot(qx, qy, qz, qw)
    if not (all(map(math.isfinite, values)) and 0.5 < length < 2):
        return None
    yaw = Quaternion(qx / length, qy / length, qz / length, qw / length).yaw
    return ReferencePose(stamp, Pose2D(x, y, yaw), z)

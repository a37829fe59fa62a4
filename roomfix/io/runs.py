"""The poses and rooms of one drive, estimated or true, and the files that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from roomfix.core.readings import ReferencePose, RoomLabel
from roomfix.core.results import Estimate, Fix
from roomfix.io.output import replacing
from roomfix.io.rooms_csv import room_writer
from roomfix.io.tum import tum_line

POSES, ROOMS, COVARIANCES = ".tum", ".rooms.csv", ".covariance.csv"


class Spread(NamedTuple):
    """A pose's covariance: of the position in m², and of the yaw in rad²."""

    stamp: float
    xx: float
    xy: float
    yy: float
    yaw: float

    @classmethod
    def of(cls, stamp: float, fix: Fix) -> Spread:
        (xx, xy, _), (_, yy, _), (_, _, yaw) = fix.covariance.tolist()
        return cls(stamp, xx, xy, yy, yaw)


@dataclass(frozen=True)
class Run:
    """Each part is in the order of its stamps. None is a part that was not given; a lost run has no poses."""

    poses: Sequence[ReferencePose] | None = None
    rooms: Sequence[RoomLabel] | None = None
    spreads: Sequence[Spread] = ()

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> Run:
        ordered = sorted(estimates, key=lambda estimate: estimate.stamp)
        fixes = [(estimate.stamp, estimate.fix) for estimate in ordered if estimate.fix]
        return cls(
            [ReferencePose(stamp, fix.pose, fix.height) for stamp, fix in fixes],
            [RoomLabel(estimate.stamp, estimate.room) for estimate in ordered],
            [Spread.of(stamp, fix) for stamp, fix in fixes],
        )


def write_run(folder: Path, name: str, estimates: Iterable[Estimate]) -> None:
    """Streams into <name>.tum, <name>.rooms.csv and <name>.covariance.csv."""
    with (
        replacing(folder / f"{name}{POSES}") as poses,
        replacing(folder / f"{name}{ROOMS}") as rooms,
        replacing(folder / f"{name}{COVARIANCES}") as spreads,
    ):
        write_room = room_writer(rooms)
        spreads.write(",".join(Spread._fields) + "\n")
        for estimate in estimates:
            write_room(estimate.stamp, estimate.room, estimate.confidence)
            if fix := estimate.fix:
                poses.write(tum_line(estimate.stamp, fix.pose, fix.height))
                spreads.write("{:.6f},{:.6g},{:.6g},{:.6g},{:.6g}\n".format(*Spread.of(estimate.stamp, fix)))

"""The pose graph's nodes: evenly spaced moments of the drives, and whole paths interpolated between them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.track import Track, travelled
from roomfix.survey.drive import Drive

SPACING_M = 0.4
_METRES_PER_RADIAN = 0.5
_METRES_PER_SECOND = 0.02
_DRIVES_APART_M = 1000.0


def composed(poses: Floats, steps: Floats) -> Floats:
    return poses + turned(steps, poses[..., 2])


def steps_between(starts: Floats, ends: Floats) -> Floats:
    return turned(ends - starts, -starts[..., 2])


class Nodes:
    """All drives in a row. One that has a path follows that, and the others their dead reckoning."""

    def __init__(self, drives: Sequence[Drive]) -> None:
        self.tracks = [drive.path.track if drive.path else drive.log.reckoned for drive in drives]
        stamps = [_spaced(track) for track in self.tracks]
        poses = [track.at(some) for track, some in zip(self.tracks, stamps, strict=True)]
        counts = [len(some) for some in stamps]
        self.stamps: Floats = np.concatenate(stamps)
        self.reckoned: Floats = np.concatenate(poses)
        self.drives: Ints = np.arange(len(drives)).repeat(counts)
        self.firsts: Ints = np.cumsum([0, *counts])
        self.arc_length: Floats = travelled(self.reckoned) + _DRIVES_APART_M * self.drives
        """Metres along all drives, with a wide gap after each."""

    def __len__(self) -> int:
        return len(self.stamps)

    def of(self, drive: int) -> slice:
        return slice(self.firsts[drive], self.firsts[drive + 1])

    def locate(self, drive: int, stamps: Floats) -> tuple[Ints, Floats]:
        """For each stamp the nearest node, and the robot's pose as seen from it."""
        own = self.stamps[self.of(drive)]
        nodes = self.firsts[drive] + np.interp(stamps, own, np.arange(len(own))).round().astype(int)
        return nodes, steps_between(self.reckoned[nodes], self.tracks[drive].at(stamps))

    def track(self, drive: int, poses: Floats) -> Track:
        """The drive at its full rate, bent to pass through the nodes' `poses`."""
        own, track = self.of(drive), self.tracks[drive]
        place = np.interp(track.stamps, self.stamps[own], np.arange(own.start, own.stop))
        before = np.minimum(place.astype(int), own.stop - 2)
        early, late = (
            composed(poses[node], steps_between(self.reckoned[node], track.poses))
            for node in (before, before + 1)
        )
        return Track(track.stamps, early + (late - early) * (place - before)[:, None])


def _spaced(track: Track) -> Floats:
    """The nodes' stamps. Turning and waiting count as distance, since the heading drifts in both."""
    first, last = track.stamps[[0, -1]].tolist()
    coarse = np.linspace(first, last, min(len(track.stamps), int((last - first) * 4) + 2))
    poses = track.at(coarse)
    turning = np.abs(np.diff(poses[:, 2], prepend=poses[0, 2])).cumsum()
    extent = travelled(poses) + _METRES_PER_RADIAN * turning + _METRES_PER_SECOND * (coarse - coarse[0])
    stamps: Floats = np.interp(np.linspace(0, extent[-1], int(extent[-1] / SPACING_M) + 2), extent, coarse)
    return stamps

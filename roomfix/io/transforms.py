"""A small transform buffer, fed from /tf and /tf_static."""

from __future__ import annotations

import bisect
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Quaternion
from roomfix.io.clock import JUMP
from roomfix.io.fields import Message, Vector, frame_name, rigid, stamp_of

MAX_FRAMES = 1000
_HISTORY = 500


@dataclass(slots=True)
class _Link:
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    poses: list[tuple[Vector, Quaternion]] = field(default_factory=list)

    def add(self, stamp: float, pose: tuple[Vector, Quaternion]) -> None:
        if self.static or (self.stamps and stamp < self.stamps[-1] - JUMP):
            del self.stamps[:], self.poses[:]
        elif len(self.stamps) >= 2 * _HISTORY:
            del self.stamps[:_HISTORY], self.poses[:_HISTORY]
        index = bisect.bisect(self.stamps, stamp)
        self.stamps.insert(index, stamp)
        self.poses.insert(index, pose)

    def at(self, stamp: float) -> Floats:
        """Interpolated between two stamps. Near them the nearest holds, and on another clock the last."""
        if stamp < self.stamps[0] - JUMP:
            stamp = self.stamps[-1]
        after = bisect.bisect(self.stamps, stamp)
        position, turn = self.poses[max(after - 1, 0)]
        matrix = np.eye(4)
        matrix[:3, 3] = position
        if 0 < after < len(self.stamps):
            share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
            next_position, next_turn = self.poses[after]
            matrix[:3, 3] += share * np.subtract(next_position, position)
            nearer = np.copysign(share, np.dot(turn, next_turn))
            blend = (1 - share) * np.array(turn) + nearer * np.array(next_turn)
            turn = Quaternion(*blend / np.linalg.norm(blend))
        matrix[:3, :3] = turn.matrix()
        return matrix


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self.version = 0
        """It rises when the tree or a static link changes."""

    def add(self, transform: Message, static: bool) -> bool:
        """Takes a TransformStamped. False if it is invalid."""
        parent, child = frame_name(transform.header.frame_id), frame_name(transform.child_frame_id)
        pose = rigid(transform.transform.translation, transform.transform.rotation)
        link = self._links.get(child)
        if pose is None:
            return False
        if link is None or link.parent != parent or static or link.static:
            if child in self.ancestry(parent) or (link is None and len(self._links) >= MAX_FRAMES):
                return False
            link = self._links[child] = _Link(parent, static)
            self.version += 1
        link.add(stamp_of(transform), pose)
        return True

    @property
    def frames(self) -> Collection[str]:
        """Those that have a parent."""
        return self._links.keys()

    def is_static(self, frame: str) -> bool:
        """Whether the link to its parent came on /tf_static."""
        return self._links[frame].static

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame]
        while link := self._links.get(frames[-1]):
            frames.append(link.parent)
        return frames

    def moves(self, frame: str, base: str) -> bool:
        """Whether a moving link lies between a frame and a base above it."""
        below_base = set(self.ancestry(frame)[:-1]) - set(self.ancestry(base))
        return any(not self._links[name].static for name in below_base)

    def newest_motion(self, frame: str) -> float | None:
        """The last stamp of the moving link that is nearest above a frame."""
        links = (self._links[name] for name in self.ancestry(frame)[:-1])
        return next((link.stamps[-1] for link in links if not link.static), None)

    def lookup(self, target: str, source: str, stamp: float) -> Floats | None:
        """The 4 x 4 pose of `source` in `target`, or None if nothing joins them."""
        above_source, above_target = self.ancestry(source), self.ancestry(target)
        joint = next((frame for frame in above_source if frame in above_target), None)
        if joint is None:
            return None
        pose = self._climb(above_source[: above_source.index(joint)], stamp)
        if joint == target:
            return pose
        return np.linalg.solve(self._climb(above_target[: above_target.index(joint)], stamp), pose)

    def _climb(self, frames: list[str], stamp: float) -> Floats:
        pose: Floats = np.eye(4)
        for frame in frames:
            pose = self._links[frame].at(stamp) @ pose
        return pose

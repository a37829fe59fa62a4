"""A small transform buffer, fed from /tf and /tf_static."""

from __future__ import annotations

import bisect
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Quaternion
from roomfix.io.messages.fields import Vector
from roomfix.io.messages.tf import TfMessage
from roomfix.io.validation.clock import JUMP

MAX_FRAMES = 1000
_HISTORY = 500
_UNDECODED = 100
"""Messages that are kept for a link that has never been looked up: 2 s at 50 Hz."""


@dataclass(slots=True)
class _Link:
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    poses: list[tuple[Vector, Quaternion]] = field(default_factory=list)
    undecoded: deque[tuple[TfMessage, int]] | None = field(default_factory=lambda: deque(maxlen=_UNDECODED))
    """None once the link has been looked up. From then on its transforms are decoded as they come."""

    def decoded(self) -> _Link:
        if self.undecoded is not None:
            waiting, self.undecoded = self.undecoded, None
            for message, index in waiting:
                stamp, pose = message.decode(index)
                if pose:
                    self.add(stamp, pose)
        return self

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

    def add(self, message: TfMessage, static: bool) -> list[str]:
        """Returns the child frames of the transforms that were found invalid."""
        invalid = []
        for index, (parent, child) in enumerate(message.frames):
            link = self._links.get(child)
            continues = link and link.parent == parent and not (static or link.static)
            if link and continues and link.undecoded is not None:
                link.undecoded.append((message, index))
                continue
            stamp, pose = message.decode(index)
            if pose and (link := link if continues else self._link_anew(parent, child, static)):
                link.add(stamp, pose)
            else:
                invalid.append(child)
        return invalid

    def _link_anew(self, parent: str, child: str, static: bool) -> _Link | None:
        if child in self.ancestry(parent) or (child not in self._links and len(self._links) >= MAX_FRAMES):
            return None
        link = self._links[child] = _Link(parent, static)
        self.version += 1
        return link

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
        return next((link.decoded().stamps[-1] for link in links if not link.static), None)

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
            pose = self._links[frame].decoded().at(stamp) @ pose
        return pose

"""The robot's own transform from its odometry frame to its base (REP-105), found among the frames of TF."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from roomfix.core.geometry import Pose2D
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import frame_name
from roomfix.io.messages.tf import TfMessage
from roomfix.io.messages.transforms import Transforms
from roomfix.io.validation.mounts import BASES

DISCOVERY = 1.0
"""Seconds for which one source of odometry waits for another. Nodes look for publishers twice a second."""


class Chain(NamedTuple):
    """The frames from the odometry frame down to the base."""

    odom: str
    moving: str
    """The child frame of the transform that the odometry updates: the base, or a frame above it."""
    base: str


class TfOdometry:
    def __init__(self, settings: RobotSettings, transforms: Transforms, namespace: str = "") -> None:
        """`namespace` is that of a live node. It tells this robot's frames from others on a shared tree."""
        self._transforms = transforms
        self._odom_frame, self._base_frame = frame_name(settings.odom_frame), frame_name(settings.base_frame)
        self._namespace = namespace.strip("/")
        self.topic_frames = ("", "")
        """The frame and the child frame of the odometry topic, once it has been heard."""
        self.used_base = ""
        """The base whose transform has been taken as odometry. A robot that joins later does not oust it."""
        self.candidates: list[Chain] = []
        """More than one if several robots share the tree and nothing says which this is."""
        self.sent_at: float | None = None
        """The stamp of the newest transform. None if the chain is static."""
        self.received_at = 0.0
        self._heard_since: float | None = None
        self._searched: object = None

    @property
    def chain(self) -> Chain | None:
        return self.candidates[0] if len(self.candidates) == 1 else None

    def settled(self, now: float) -> bool:
        """Whether a topic or another robot would have been heard by now."""
        waited = self._heard_since is not None and abs(now - self._heard_since) >= DISCOVERY
        return waited or bool(self.used_base)

    def follow(self, added: TfMessage, sensor_frames: Collection[str], received_at: float) -> bool:
        """Takes the message that was just added to the tree. True if the base has a new pose."""
        self.search(sensor_frames)
        if self.candidates and self._heard_since is None:
            self._heard_since = received_at
        if not (chain := self.chain) or self._transforms.is_static(chain.moving):
            return False
        sent = [added.decode(index) for index, (_, child) in enumerate(added.frames) if child == chain.moving]
        stamps = [stamp for stamp, pose in sent if pose]
        # robot_localization repeats its last transform until a new measurement comes.
        if not stamps or (stamps[-1] and stamps[-1] == self.sent_at):
            return False
        self.sent_at, self.received_at = stamps[-1], received_at
        return True

    def search(self, sensor_frames: Collection[str]) -> None:
        """Finds the chain anew, if the tree or what is known about the robot has changed."""
        known = (self._transforms.version, self.topic_frames, self.used_base, *sensor_frames)
        if known != self._searched:
            before = self.chain
            self._searched, self.candidates = known, self._find(sensor_frames)
            if self.chain != before:
                self.sent_at = None

    def pose_at(self, chain: Chain, stamp: float) -> Pose2D:
        pose = self._transforms.lookup(chain.odom, chain.base, stamp)
        assert pose is not None, "The chain is found anew whenever the tree changes."
        return Pose2D.of_matrix(pose)

    def _find(self, sensor_frames: Collection[str]) -> list[Chain]:
        """By the strongest evidence there is: the base's name, the sensors that it carries, usual names."""
        named = self.topic_frames[1] or self._base_frame
        if chain := self._chain_above(named):
            return [chain._replace(base=named)]
        # The named base may be missing only because /tf_static has not come. Its parent then stands in.
        own_frames = [frame for frame in (named, self.topic_frames[0], self.used_base) if frame]
        prefixes = {self._namespace, *map(_prefix, [*own_frames, *sensor_frames])} - {""}
        bases = [frame for frame in self._transforms.frames if frame.endswith(BASES)]
        for frames in (
            sensor_frames,
            [self.used_base],
            [base for base in bases if _prefix(base) in prefixes],
            [base for base in bases if not _prefix(base) or not (prefixes or own_frames)],
        ):
            if chains := set(filter(None, map(self._chain_above, frames))):
                return sorted(chains)
        return []

    def _chain_above(self, frame: str) -> Chain | None:
        ancestry = self._transforms.ancestry(frame)
        odoms = [level for level, name in enumerate(ancestry) if self._is_odom(name)]
        if not odoms or not odoms[0]:
            return None
        below = ancestry[: odoms[0]]
        base = next((name for name in reversed(below) if name.endswith(BASES)), below[-1])
        return Chain(ancestry[odoms[-1]], below[-1], base)

    def _is_odom(self, frame: str) -> bool:
        if self._odom_frame:
            return frame == self._odom_frame
        # A transform from any other frame may be a reference, such as motion capture.
        name = frame.rpartition("/")[2]
        return "odom" in name or (frame == self.topic_frames[0] and name != "map")


def _prefix(frame: str) -> str:
    return frame.rpartition("/")[0]

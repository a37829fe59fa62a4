"""Hand-eye calibration of the camera's direction, and the scale of visual odometry.

The direction is the angle between the odometry's steps and the camera's. Visual odometry moves the pose
where nothing else reports the motion.
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.results import Sighting


@dataclass(frozen=True)
class CameraMotionParameters:
    verified_sigma: float = 0.05
    """The standard deviation, in metres, of the motion between two verified poses."""
    place_sigma: float = 0.4
    """The same for two places that retrieval alone found."""
    baseline_sigmas: float = 8.0
    """A motion is compared with the odometry once it is this many standard deviations long."""
    lever: float = 0.2
    """Metres that a camera may sit from where it is said to. A turn then moves it sideways."""
    steps_kept: int = 150
    askew: float = math.radians(3)
    """How far from straight ahead a camera usually looks, if it was mounted by eye."""
    wrong_mount: float = math.radians(10)
    """Beyond this the mount contradicts the motion. A walker's gait explains less."""
    significant: float = 4.0
    """Standard deviations of the estimate that such a contradiction needs."""
    longest_gap: float = 2.0
    """Seconds between two frames, beyond which they say nothing of the speed."""
    speed_memory: float = 2.0
    """Metres over which the speed is averaged, so that a stop does not lower it."""
    fastest: float = 2.5
    """Metres a second. A faster step between two poses is a jump from a wrong one."""


class MountEstimator:
    def __init__(self, parameters: CameraMotionParameters) -> None:
        self._parameters = parameters
        self._anchor: tuple[Pose2D, Pose2D] | None = None
        self._steps: deque[tuple[float, float]] = deque(maxlen=parameters.steps_kept)
        self.turn = 0.0
        """Radians that the camera looks to the left of its stated direction."""

    @property
    def fault(self) -> str:
        if abs(self.turn) < self._parameters.wrong_mount:
            return ""
        degrees, side = round(abs(math.degrees(self.turn)) / 5) * 5, "left" if self.turn > 0 else "right"
        return (
            f"image: the camera looks about {degrees}° to the {side} of its stated direction, "
            "which is mended; correct TF, or set camera_yaw"
        )

    def interrupt(self) -> None:
        """Notes that no odometry connects the frames so far to the next."""
        self._anchor = None

    def update(self, sighting: Sighting, taken_at: Pose2D) -> None:
        parameters = self._parameters
        if sighting.poses:
            pose, chance, sigma = sighting.poses[0].pose, sighting.poses[0].chance, parameters.verified_sigma
        elif sighting.places:
            pose, chance, sigma = sighting.places[0].pose, sighting.places[0].chance, parameters.place_sigma
        if not (sighting.poses or sighting.places) or chance < 0.5:
            return
        if self._anchor:
            seen, driven = self._anchor[0].step_to(pose), self._anchor[1].step_to(taken_at)
            length, seen_length = math.hypot(driven.x, driven.y), math.hypot(seen.x, seen.y)
            if length < parameters.baseline_sigmas * sigma:
                return
            # Both agree on the length and the turn, however the camera is mounted, unless one is wrong.
            if abs(seen_length - length) < length / 3 and abs(wrap(seen.yaw - driven.yaw)) < 2 * sigma:
                turn = cmath.phase(complex(driven.x, driven.y) / complex(seen.x, seen.y))
                self._steps.append((turn, (length / math.hypot(sigma, parameters.lever * driven.yaw)) ** 2))
                self._estimate(sighting.mount_known)
        self._anchor = pose, taken_at

    def corrected(self, sighting: Sighting) -> Sighting:
        turn = Pose2D(yaw=-self.turn)
        return replace(
            sighting,
            places=tuple(replace(each, pose=each.pose.compose(turn)) for each in sighting.places),
            poses=tuple(replace(each, pose=each.pose.compose(turn)) for each in sighting.poses),
        )

    def _estimate(self, stated: bool) -> None:
        parameters, (turns, weights) = self._parameters, np.transpose(self._steps)
        turn = cmath.phase(weights @ np.exp(1j * turns))
        # Steps that scatter more than they should make the estimate less sure.
        scatter = float(weights @ np.square(wrap(turns - turn))) / len(turns)
        variance = max(scatter, 1.0) / float(weights.sum())
        if len(turns) > 1 and abs(turn) > max(parameters.wrong_mount, parameters.significant * variance**0.5):
            self.turn = turn
        else:
            self.turn = 0.0 if stated else turn * parameters.askew**2 / (parameters.askew**2 + variance)


class BlindMotion:
    """Gives visual odometry its scale, by the speed between the verified poses before."""

    def __init__(self, parameters: CameraMotionParameters) -> None:
        self._parameters, self._speed, self._averaged = parameters, 0.0, 0.0
        self._before: tuple[Sighting, Pose2D] | None = None

    def step(self, sighting: Sighting, taken_at: Pose2D) -> Pose2D | None:
        """Call it for every frame. Returns the motion since the last, less the turn that a gyro reported."""
        before, self._before = self._before, (sighting, taken_at)
        if (
            before is None
            or not 0 < (seconds := sighting.stamp - before[0].stamp) < self._parameters.longest_gap
        ):
            return None
        if motion := sighting.motion:
            distance, reported = self._speed * seconds, wrap(taken_at.yaw - before[1].yaw)
            return Pose2D(motion.x * distance, motion.y * distance, motion.yaw - reported)
        if before[0].poses and sighting.poses and not before[0].motion:
            distance = before[0].poses[0].pose.distance_to(sighting.poses[0].pose)
            if distance < self._parameters.fastest * seconds:
                self._averaged = min(self._averaged + distance, self._parameters.speed_memory)
                self._speed += (distance / seconds - self._speed) * min(
                    distance / (self._averaged + 1e-9), 1.0
                )
        return None

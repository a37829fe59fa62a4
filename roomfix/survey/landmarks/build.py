"""A site's landmarks, and what their reconstruction corrects: solved paths and cameras' mounts."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import wrap
from roomfix.core.progress import Progress
from roomfix.core.readings import PendingFrame, Reading
from roomfix.core.track import Track
from roomfix.survey.drive import Drive
from roomfix.survey.landmarks.keyframes import select_keyframes
from roomfix.survey.landmarks.reconstruction import Reconstruction
from roomfix.vision.landmarks import LandmarkMap

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LandmarkSurveyParameters:
    wrong_mount: float = math.radians(10)
    """A camera that looks this far aside of its stated direction is mounted otherwise, and not just askew."""


PARAMETERS = LandmarkSurveyParameters()


def survey_landmarks(
    drives: Sequence[Drive], solved: Collection[str], progress: Progress, earlier: LandmarkMap | None = None
) -> tuple[LandmarkMap | None, list[Drive]]:
    """The map, if the drives saw any landmarks, and the corrected drives.

    `solved` names those without a reference. An `earlier` map is kept wherever the drives did not go.
    """
    corrected = list(drives)
    if not (keyframes := select_keyframes(drives, lambda at, stamp: drives[at].pose_at(stamp), progress)):
        return None, corrected
    loose = [number for number, drive in enumerate(drives) if drive.name in solved]
    reconstruction = Reconstruction(keyframes, loose, progress, earlier)
    reconstruction.join_passes()
    landmarks, corrections = reconstruction.map, reconstruction.bundle.path_corrections
    if not len(landmarks):
        return None, corrected
    numbers, stamps = np.transpose([(each.drive, each.stamp) for each in keyframes])
    poses = landmarks.poses.copy()
    for number in np.unique(numbers).astype(int).tolist():
        own, drive = numbers == number, drives[number]
        if number in loose:
            drive = _moved(drive, Track(stamps[own], corrections[own]))
            poses[own] += corrections[own]
            corrections[own] = 0
        # Frames that came before the first CameraInfo count as a camera of their own.
        camera = np.bincount(reconstruction.cameras[own]).argmax()
        turn = wrap(float(reconstruction.optics[camera].angles[2]))
        if abs(turn) > PARAMETERS.wrong_mount:
            logger.warning(
                "%s: the camera looks %.0f° to the left of its stated direction, so that is mended; "
                "correct TF, or set camera_yaw",
                drive.name,
                math.degrees(turn),
            )
            drive = replace(drive, readings=partial(_with_camera_turned, drive.readings, turn))
            poses[own, 2] += turn
        corrected[number] = drive
    landmarks = replace(landmarks, poses=poses, sigmas=_root_mean_squares(corrections))
    return earlier.renewed(landmarks) if earlier else landmarks, corrected


def _moved(drive: Drive, corrections: Track) -> Drive:
    assert drive.path
    track = drive.path.track
    moved = Track(track.stamps, track.poses + corrections.at(track.stamps))
    return replace(drive, path=replace(drive.path, track=moved))


def _with_camera_turned(
    readings: Callable[[Collection[type]], Iterator[Reading]], turn: float, kinds: Collection[type]
) -> Iterator[Reading]:
    for reading in readings(kinds):
        if isinstance(reading, PendingFrame):
            mount = reading.camera.mount._replace(yaw=wrap(reading.camera.mount.yaw + turn))
            reading = replace(reading, camera=replace(reading.camera, mount=mount))
        yield reading


def _root_mean_squares(corrections: Floats) -> Floats:
    x, y, yaw = np.mean(np.square(corrections), axis=0)
    return np.sqrt([(x + y) / 2, yaw])

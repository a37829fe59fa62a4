"""Reduces a drive's key frames to their corners and straight edges."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from roomfix.core.arrays import Floats, Ints
from roomfix.core.errors import InputError
from roomfix.core.progress import Progress
from roomfix.core.readings import Camera, PendingFrame
from roomfix.survey.drive import Drive
from roomfix.survey.solve.nodes import Nodes, composed
from roomfix.survey.vision.encoding import in_parallel

_KEY_DISTANCE_M = 0.35
_KEY_TURN = math.radians(20)
_PIXELS = 40_000
_CORNERS = 300
_FAINTEST_CORNER = 0.015
_SHORTEST_EDGE_PX = 12
_DISTINCT = 0.85
"""A corner's partner must be this much nearer to it than the runner-up is (Lowe's ratio)."""


@dataclass(frozen=True)
class Sketch:
    """Picture coordinates run left and up from the middle, in picture widths."""

    drive: int
    stamp: float
    camera: Camera
    shape: tuple[int, int]
    """Rows and columns."""
    pose: Floats
    """The camera's, by dead reckoning."""
    corners: Floats
    looks: NDArray[np.uint8]
    """A SIFT descriptor for each corner."""
    edges: Floats
    """Edge x end x 2."""

    @property
    def descriptors(self) -> Floats:
        """RootSIFT: of length one, and their product is a better measure than SIFT's own."""
        looks = self.looks.astype(np.float32)
        roots: Floats = np.sqrt(looks / (looks.sum(axis=1, keepdims=True) + 1e-6))
        return roots


def sketch_drives(drives: Sequence[Drive], nodes: Nodes, progress: Progress) -> list[Sketch]:
    done = progress(in_parallel(_sketch, _key_frames(drives, nodes)), "Looking for landmarks")
    return [sketch for sketch in done if sketch]


def paired(these: Floats, those: Floats) -> tuple[Ints, Ints]:
    """The indices of the descriptors that choose each other, and clearly."""
    if min(len(these), len(those)) < 2:
        return np.zeros(0, int), np.zeros(0, int)
    squared, rows = 2 - 2 * these @ those.T, np.arange(len(these))
    best = squared.argmin(axis=1)
    mutual, nearest = squared.argmin(axis=0)[best] == rows, squared[rows, best]
    squared[rows, best] = np.inf
    good = mutual & (nearest < _DISTINCT**2 * squared.min(axis=1))
    return rows[good], best[good]


def _key_frames(drives: Sequence[Drive], nodes: Nodes) -> Iterator[tuple[int, PendingFrame, Floats]]:
    for number, (drive, track) in enumerate(zip(drives, nodes.tracks, strict=True)):
        last = np.full(3, np.inf)
        for frame in drive.readings((PendingFrame,)) if drive.has_camera else ():
            if isinstance(frame, PendingFrame) and track.stamps[0] <= frame.stamp <= track.stamps[-1]:
                pose = composed(track.at(np.array(frame.stamp)), np.array(frame.camera.mount))
                if math.dist(pose[:2], last[:2]) >= _KEY_DISTANCE_M or abs(pose[2] - last[2]) >= _KEY_TURN:
                    last = pose
                    yield number, frame, pose


def _sketch(job: tuple[int, PendingFrame, Floats]) -> Sketch | None:
    drive, frame, pose = job
    try:
        grey = cv2.cvtColor(frame.decode(math.isqrt(_PIXELS)).image, cv2.COLOR_RGB2GRAY)
    except InputError:
        return None  # The intake has counted it.
    if (shrink := math.sqrt(_PIXELS / grey.size)) < 1:
        grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    rows, columns = grey.shape
    sift = cv2.SIFT.create(_CORNERS, contrastThreshold=_FAINTEST_CORNER)
    # The camera stays upright, so corners are described upright: that tells more of them apart.
    found = {corner.pt: corner for corner in sift.detect(grey)}.values()
    for corner in found:
        corner.angle = 0
    corners, looks = sift.compute(grey, list(found))
    lines = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 1.0).detect(grey)[0]
    edges = np.reshape(() if lines is None else lines, (-1, 2, 2))
    edges = edges[np.linalg.norm(edges[:, 0] - edges[:, 1], axis=1) >= _SHORTEST_EDGE_PX]
    middle = np.array([columns - 1, rows - 1]) / 2
    return Sketch(
        drive,
        frame.stamp,
        frame.camera,
        (rows, columns),
        pose,
        (middle - np.reshape([corner.pt for corner in corners], (-1, 2))) / columns,
        np.reshape(() if looks is None else looks, (-1, 128)).astype(np.uint8),
        (middle - edges) / columns,
    )

"""The LBP-CNN and its input: local binary patterns of thresholded laser light, along each beam's track.

The paper takes the whole frame, nearly all of it black. A strip's steps are even in the logarithm of depth,
so that the 1-D convolutions run along the range, and far spots are sampled finer than a pixel.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from roomfix.core.inference import open_model
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.spots import Spot

STEPS = 128
LANES = 8
LEVELS = (0.2, 0.5, 0.85)  # of a spot's contrast: its halo, its body and its core
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_DARKER_NEIGHBOURS = np.array([8 - code.bit_count() for code in range(256)], np.uint8)


def local_binary_patterns(pictures: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For each inner pixel of the last two axes, a bit for each neighbour that is at least as bright."""
    rows, columns = pictures.shape[-2] - 2, pictures.shape[-1] - 2
    centres = pictures[..., 1:-1, 1:-1]
    codes = np.zeros(centres.shape, np.uint8)
    for bit, (row, column) in enumerate(_NEIGHBOURS):
        codes |= (pictures[..., row : row + rows, column : column + columns] >= centres).view(np.uint8) << bit
    return codes


class Strips:
    def __init__(self, calibration: LaserCalibration) -> None:
        head = calibration.head
        depths = np.geomspace(0.85 * calibration.min_range, 1.35 * calibration.max_range, STEPS + 2)
        tracks = head.project(depths[:, None])
        along = head.origins / np.linalg.norm(head.origins, axis=1, keepdims=True)
        across = along[:, ::-1] * (1, -1)
        lane_widths = head.focal_length * (0.0011 + 0.0008 / depths)
        offsets = np.outer(np.arange(LANES + 2) - (LANES + 1) / 2, lane_widths)
        grids = tracks.transpose(1, 0, 2)[:, None] + offsets[None, :, :, None] * across[:, None, None]
        self._grids = grids.astype(np.float32)

    def patterns(self, spots: list[Spot]) -> NDArray[np.uint8]:
        """Beams x levels x lanes x steps. Each code becomes its count of bits, which no turn changes."""
        light = np.stack(
            [
                cv2.remap(spot.light, grid - np.float32(spot.corner), None, cv2.INTER_LINEAR) / spot.contrast  # type: ignore[arg-type]
                for spot, grid in zip(spots, self._grids, strict=True)
            ]
        )
        binary = light[:, None] > np.array(LEVELS, np.float32)[:, None, None]
        return np.asarray(_DARKER_NEIGHBOURS[local_binary_patterns(binary.view(np.uint8))])


class LbpNetwork:
    def __init__(self, calibration: LaserCalibration) -> None:
        assert calibration.network
        self._strips, self._session = Strips(calibration), open_model(calibration.network)

    def predict(self, spots: list[Spot]) -> tuple[float, float]:
        """The range, and the log odds of an obstacle."""
        log_range, scores = self._session.run(None, {"patterns": self._strips.patterns(spots)[None]})
        return math.exp(log_range[0]), float(scores[0, 1] - scores[0, 0])

"""Spatial verification by Hough voting: mutual nearest neighbours among local descriptors vote for a shift.

The descriptors are the cells of the network's middle stage, shortened by PCA. Only their ranks count, so the
share of inliers changes far less with the camera and the light than a similarity does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.descriptors import principal_axes
from roomfix.vision.features import pooled, unit


@dataclass(frozen=True)
class PatchParameters:
    most_patches: int = 96
    """In a picture. From a sweep: with 28, three times as many frames by night lost their match."""
    patch_channels: int = 32
    """From a sweep, in which 64 verified no better."""
    grid_channels: int = 128
    """Of a projected grid. From a sweep, in which 64 retrieved worse and all 1,024 no better."""
    length: float = 24.0
    """Of a descriptor, which is rounded to whole numbers. That adds 7 % of noise, and compresses well."""
    window: int = 3
    """Patches. Shifts within this square count as one, which allows for parallax and another zoom."""


PATCHES = PatchParameters()


@dataclass(frozen=True)
class ChannelPca:
    """The principal axes of the middle stage's channels, on the survey's pictures."""

    mean: Floats
    axes: Floats
    """channels x components."""
    patch_axes: Floats
    """The first of those axes, scaled to equal variance."""
    patch_means: Floats
    """rows x columns x components. Without them, patches would match by their place in the picture."""

    @classmethod
    def fit(cls, activations: Sequence[Floats]) -> ChannelPca:
        """Each of `activations` is channels x height x width."""
        channels, height, width = activations[0].shape
        scale = min(1.0, math.sqrt(PATCHES.most_patches / (height * width)))
        shape = (max(1, int(scale * height)), max(1, int(scale * width)))
        cells = np.array([pooled(one, shape) for one in activations])
        axes = principal_axes(cells.reshape(-1, channels), PATCHES.grid_channels)
        patches = cells @ axes[:, : PATCHES.patch_channels]
        scales = 1 / (patches.std(axis=(0, 1, 2)) + 1e-6)
        return cls(
            cells.mean(axis=(0, 1, 2)), axes, axes[:, : len(scales)] * scales, patches.mean(axis=0) * scales
        )

    def project(self, cells: Floats) -> Floats:
        return (cells - self.mean) @ self.axes

    def patches(self, activations: Floats) -> Floats:
        """Rows x columns x components, in int8. What all of a picture's patches share is taken out."""
        short = (self.patch_axes.T @ activations.reshape(len(activations), -1)).reshape(
            -1, *activations.shape[1:]
        )
        patches = pooled(short, self.patch_means.shape[:2]) - self.patch_means
        codes: Floats = np.rint(PATCHES.length * unit(patches - patches.mean(axis=(0, 1)))).astype(np.int8)
        return codes


def inlier_shares(patches: Floats, candidates: Floats) -> Floats:
    """For each of the candidate views, the share of a frame's patches that match it under one shift."""
    count, rows, columns, channels = candidates.shape
    own, others = (array.reshape(-1, channels).astype(np.float32) for array in (patches, candidates))
    similarities = (others @ own.T).reshape(count, len(own), len(own))
    forward, backward = similarities.argmax(axis=2), similarities.argmax(axis=1)
    view, patch = np.nonzero(np.take_along_axis(backward, forward, axis=1) == np.arange(len(own)))
    (row, column), (own_row, own_column) = np.divmod(patch, columns), np.divmod(forward[view, patch], columns)
    # Blank rows between the views keep the window from reaching into the next one's votes.
    votes = np.zeros((count, 2 * rows + PATCHES.window, 2 * columns), np.float32)
    np.add.at(votes, (view, row - own_row + rows, column - own_column + columns), np.float32(1))
    window = (PATCHES.window, PATCHES.window)
    sums = cv2.boxFilter(
        votes.reshape(-1, 2 * columns), -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    shares: Floats = sums.reshape(count, -1).max(axis=1) / len(own)
    return shares

"""Style augmentation: shows a picture as another camera might, warped and in a random style."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, cast

import cv2
import numpy as np
from scipy import fft

from roomfix.core.arrays import Floats, Image

Augmentation = Literal["none", "standard", "style"]

GREY_SHARE = 0.2


class Warp(NamedTuple):
    """How a copy's camera differs from the original's."""

    zoom: float = 1.0
    right: float = 0.0
    """Where the copy's centre lies in the original, in widths from its centre."""
    down: float = 0.0
    """The same, in heights."""
    roll: float = 0.0


def augment(
    image: Image, other: Image, kind: Augmentation, random: np.random.Generator
) -> tuple[Image, Warp]:
    """One random copy of `image`. `other`, of the same size, lends its spectrum."""
    height, width = image.shape[:2]
    if kind == "standard":
        right, down, roll = random.uniform(-10, 10, 3)
        warp = Warp(1.0, right / width, down / height, math.radians(roll))
        return _warp(image, warp), warp
    zoom = math.exp(random.uniform(math.log(0.9), math.log(1.6)))
    right, down = random.uniform(-1, 1, 2) * (0.06 + max(0.0, 1 - 1 / zoom) / 2)
    warp = Warp(zoom, right, down, math.radians(random.normal(0, 3)))
    styled = _restyle(_warp(image, warp).astype(np.float32) / 255, other, random)
    return _expose(styled, random), warp


def _warp(image: Image, warp: Warp) -> Image:
    """Turns and zooms a pinhole camera that sees about 70°."""
    height, width = image.shape[:2]
    focal = 0.7 * width

    def transform(zoom: float) -> Floats:
        return np.array([[focal * zoom, 0, (width - 1) / 2], [0, focal * zoom, (height - 1) / 2], [0, 0, 1]])

    turn = np.array(
        [-math.atan(warp.down * height / focal), math.atan(warp.right * width / focal), warp.roll]
    )
    to_original = transform(1.0) @ cv2.Rodrigues(turn)[0] @ np.linalg.inv(transform(warp.zoom))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aimed = cv2.warpPerspective(
        image, to_original, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT
    )
    return cast(Image, aimed)


def _restyle(image: Floats, other: Image, random: np.random.Generator) -> Floats:
    """Blends in one of three styles that need no style network."""
    choice = random.integers(3)
    if choice == 0:
        styled = _convolved(image, random)
    elif choice == 1:
        styled = _with_statistics(image, random.uniform(0.25, 0.65, 3), random.uniform(0.1, 0.35, 3))
    else:
        styled = _with_spectrum(image, other.astype(np.float32) / 255)
    strength = random.uniform(0.1, 0.5)
    return cast(Floats, cv2.addWeighted(image, 1 - strength, styled, strength, 0))


def _convolved(image: Floats, random: np.random.Generator) -> Floats:
    mixed = cv2.transform(image, np.eye(3) + random.normal(0, 0.4, (3, 3)))
    kernel = random.normal(0, 0.3, (3, 3))
    kernel[1, 1] += 1 - kernel.sum()
    mean, spread = (np.asarray(value, float) for value in cv2.meanStdDev(image))
    return _with_statistics(cast(Floats, cv2.filter2D(mixed, -1, kernel)), mean.ravel(), spread.ravel())


def _with_statistics(image: Floats, mean: Floats, spread: Floats) -> Floats:
    own_mean, own_spread = (value.ravel() for value in cv2.meanStdDev(image))
    gain = spread / (own_spread + 1e-3)
    return cast(Floats, cv2.transform(image, np.column_stack([np.diag(gain), mean - gain * own_mean])))


def _with_spectrum(image: Floats, other: Floats) -> Floats:
    """The Fourier phase of `image`, which holds its shapes, under the amplitude of `other`."""
    spectrum = fft.rfft2(image, axes=(0, 1))
    spectrum *= np.abs(fft.rfft2(other, axes=(0, 1))) / (np.abs(spectrum) + 1e-6)
    return np.ascontiguousarray(fft.irfft2(spectrum, image.shape[:2], axes=(0, 1)))


def _expose(image: Floats, random: np.random.Generator) -> Image:
    """Another sensor: saturation, white balance, focus, tone curve and noise."""
    grey = random.random() < GREY_SHARE
    saturation = 0.0 if grey else random.uniform(0.6, 1.3)
    balance = np.exp(random.normal(0, 0.15) + random.normal(0, 0.0 if grey else 0.08, (3, 1)))
    colours = balance * (saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114]))
    blurred = cv2.GaussianBlur(cv2.transform(image, colours), (0, 0), random.uniform(0.2, 1.3))
    toned = np.clip(blurred, 0, 1) ** np.float32(math.exp(random.normal(0, 0.25)))
    noise = random.standard_normal((*image.shape[:2], 1), np.float32) * np.float32(random.uniform(0, 0.025))
    return cast(Image, (np.clip(toned + noise, 0, 1) * 255).round().astype(np.uint8))

"""Image rectification: from any lens in CameraInfo, and any roll of the mount, to an upright pinhole picture.

Everything behind the intake then knows a camera by its field of view alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.errors import InputError
from roomfix.io.messages.fields import Message

_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
"""The number of coefficients in each of ROS's distortion models."""
_ALIASES = {"": "plumb_bob", "fisheye": "equidistant"}


@dataclass(frozen=True)
class RectificationParameters:
    widest: float = math.radians(85)
    """A wider distorted picture is cropped to this, or its middle would be too coarse to match others."""
    roll_step: float = math.radians(10)
    """The roll is taken out in such steps, so that a walker's sway needs no warp. PnP measures the rest."""
    negligible: float = 0.002
    """Picture widths by which a lens may differ from a centred pinhole, and be taken for one."""


PARAMETERS = RectificationParameters()


@dataclass(frozen=True)
class CameraLens:
    """A calibration in CameraInfo's terms."""

    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    @classmethod
    def of_message(cls, info: Message, rectified: bool = False) -> CameraLens | None:
        """None for a camera that was never calibrated, and InputError for a calibration that makes no sense.

        With `rectified`, the pictures come from image_proc, so the projection matrix describes them.
        """
        matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        if not fx or not info.width:
            return None
        distortion = () if rectified else tuple(map(float, info.d))
        if not (np.isfinite([fx, fy, cx, cy, *distortion]).all() and min(fx, fy, info.height) > 0):
            raise InputError("its calibration is not finite, or its focal length or height is not positive")
        model = "plumb_bob" if rectified else _ALIASES.get(info.distortion_model, info.distortion_model)
        if model not in _COEFFICIENTS and any(distortion):
            raise InputError(f"its distortion model {model!r} is none of {', '.join(_COEFFICIENTS)}")
        count = _COEFFICIENTS.get(model, 0)
        if any(distortion[count:]):
            raise InputError(f"it has {len(distortion)} distortion coefficients, but {model} takes {count}")
        window = info.roi
        size = window.width or info.width, window.height or info.height
        centre = cx - window.x_offset, cy - window.y_offset
        return cls(*size, (fx, fy), centre, model, (*distortion, *[0.0] * count)[:count])

    @property
    def is_distorted(self) -> bool:
        return self.model == "equidistant" or any(self.distortion)

    @property
    def is_plain(self) -> bool:
        """Whether it is a centred pinhole with square pixels."""
        shifts = [self.centre[0] - (self.width - 1) / 2, self.centre[1] - (self.height - 1) / 2]
        shifts.append((self.focal[1] / self.focal[0] - 1) * self.height / 2)
        return not self.is_distorted and max(map(abs, shifts)) < PARAMETERS.negligible * self.width

    @property
    def pinhole_focal(self) -> float:
        """The rectified picture's focal length, in pixels of this calibration."""
        least = max(self.width, self.height) / 2 / math.tan(PARAMETERS.widest / 2)
        return max(self.focal[0], least * self.is_distorted)

    def matrix(self, width: int, height: int) -> Floats:
        """For a picture that was binned or shrunk to this size."""
        across, down = width / self.width, height / self.height
        (fx, fy), (cx, cy) = self.focal, self.centre
        rows = (fx * across, 0, (cx + 0.5) * across - 0.5), (0, fy * down, (cy + 0.5) * down - 0.5), (0, 0, 1)
        return np.array(rows)


@dataclass(frozen=True)
class Rectifier:
    lens: CameraLens | None
    roll: float
    """Radians about the optical axis, with the camera's left side rising."""

    @classmethod
    def of(cls, lens: CameraLens | None, roll: float) -> Rectifier:
        return cls(lens, round(roll / PARAMETERS.roll_step) * PARAMETERS.roll_step)

    @property
    def field_of_view(self) -> float | None:
        """The rectified picture's field of view, from its left edge to its right."""
        if self.lens is None:
            return None
        width = self.lens.height if self._quarter_turns % 2 else self.lens.width
        return 2 * math.atan(width / 2 / self.lens.pinhole_focal)

    @property
    def keeps_view(self) -> bool:
        """Whether the rectified picture is as wide as the camera's own."""
        return self._quarter_turns % 2 == 0 and (self.lens is None or self.lens.is_plain)

    def __call__(self, image: Image, short_side: int | None = None) -> Image:
        """The picture may be shrunk as far as `short_side` pixels, to save time."""
        only_turned = math.isclose(self.roll, self._quarter_turns * math.pi / 2, abs_tol=1e-6)
        if only_turned and (self.lens is None or self.lens.is_plain):
            return np.ascontiguousarray(np.rot90(image, -self._quarter_turns)) if self.roll else image
        import cv2

        if short_side and (times := min(image.shape[:2]) // short_side) > 1:
            image = np.asarray(cv2.resize(image, None, None, 1 / times, 1 / times, cv2.INTER_AREA), np.uint8)
        maps = _maps(self, image.shape[1], image.shape[0], bool(self._quarter_turns % 2))
        return np.asarray(
            cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8
        )

    @property
    def _quarter_turns(self) -> int:
        return round(self.roll / (math.pi / 2))


@lru_cache(8)
def _maps(rectifier: Rectifier, width: int, height: int, sideways: bool) -> tuple[Any, Any]:
    import cv2

    # A roll turns the picture about its middle, whatever the focal length is.
    lens = rectifier.lens or CameraLens(width, height, (width, width), ((width - 1) / 2, (height - 1) / 2))
    focal, size = lens.pinhole_focal * width / lens.width, (height, width) if sideways else (width, height)
    pinhole = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(np.array([0.0, 0.0, rectifier.roll]))[0]
    make: Any = (cv2.fisheye if lens.model == "equidistant" else cv2).initUndistortRectifyMap
    first, second = make(
        lens.matrix(width, height), np.array(lens.distortion), turn, pinhole, size, cv2.CV_16SC2
    )
    return first, second

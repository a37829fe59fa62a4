"""No-reference image quality checks, which reject dark, blank and blurred frames."""

from typing import Any

import cv2
import numpy as np

from roomfix.core.arrays import Image

_SIDE = 80
"""Pictures are assessed at about this height, where a sensor's noise no longer passes for detail."""
_DARK = 12.0
_BLANK = 3.0
_BLURRED = 0.65


def flaw(image: Image) -> str | None:
    """Why a picture is useless, if it is."""
    scale = _SIDE / min(image.shape[:2])
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, None, scale, scale, cv2.INTER_AREA)
    mean, spread = (value.item() for value in cv2.meanStdDev(grey))
    if mean + spread < _DARK:
        return "dark"
    if spread < _BLANK:
        return "blank"
    return "blurred" if _blur(grey.astype("float32")) > _BLURRED else None


def _blur(grey: Any) -> float:
    """How much of the edges' strength outlasts a further blur. Unlike that strength, it spares bare walls."""
    softer = cv2.GaussianBlur(grey, (0, 0), 2.0)
    # Shake blurs one way only, so the worse way counts. The margin is for a picture with no edges that way.
    return max(
        cv2.norm(np.diff(softer, axis=axis)) / (cv2.norm(np.diff(grey, axis=axis)) + _SIDE / 4)
        for axis in (0, 1)
    )

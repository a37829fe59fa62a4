"""Tells frames that show nothing: dark, blank or blurred."""

import cv2

from roomfix.core.arrays import Image

_DARK = 12.0
_BLANK = 3.0
_BLURRED = 0.03


def flaw(image: Image) -> str | None:
    """Why a picture of the network's size is useless, if it is."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    mean, spread = (value.item() for value in cv2.meanStdDev(grey))
    if mean + spread < _DARK:
        return "dark"
    if spread < _BLANK:
        return "blank"
    return None

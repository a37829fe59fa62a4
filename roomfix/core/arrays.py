"""Type aliases for the NumPy arrays that modules exchange."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomfix.core.errors import InputError

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Image: TypeAlias = NDArray[np.uint8]
"""Rows x columns x 3, in RGB order."""


def as_rgb(picture: ArrayLike) -> Image:
    """Grey and RGBA pictures are converted. So are floats, from 0 to 1 or, if any is above that, to 255."""
    image = np.asarray(picture)
    if not (image.size and image.ndim >= 2 and image.shape[2:] in ((), (1,), (3,), (4,))):
        raise InputError(
            f"an image needs the shape rows x columns x 1, 3 or 4 channels, and not {image.shape}"
        )
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        # Resampling overshoots a range a little.
        white = 1 if high < 1.5 else 255
        if not -0.1 * high <= low <= high <= 1.5 * white:
            raise InputError(f"a float image must run from 0 to 1 or 255, and not from {low:g} to {high:g}")
        image = np.clip(np.rint(image * (255 / white)), 0, 255).astype(np.uint8)
    elif image.dtype != np.uint8:
        raise InputError(f"an image must be of uint8 or of floats, and not of {image.dtype}")
    if image.shape[2:] == (3,):
        return image
    return np.ascontiguousarray(
        np.atleast_3d(image)[..., [0, 1, 2] if image.shape[2:] == (4,) else [0, 0, 0]]
    )

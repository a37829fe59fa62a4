"""The field of a magnetic dipole."""

import numpy as np

from roomfix.core.arrays import Floats


def dipole_pattern(offsets: Floats, moments: Floats, constant: float = 1.0) -> Floats:
    """The field at `offsets` from dipoles of `moments`. In SI units, `constant` is µ0 / 4π."""
    squared = np.einsum("...i,...i", offsets, offsets)[..., None]
    along = np.einsum("...i,...i", offsets, moments)[..., None]
    field: Floats = constant * (3 * along * offsets / squared - moments) / (squared * np.sqrt(squared))
    return field

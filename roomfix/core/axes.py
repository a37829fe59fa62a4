"""The 48 signed permutations of three axes, as matrices and as text such as 'y,x,-z'."""

from itertools import permutations, product

import numpy as np

from roomfix.core.arrays import Floats

AXES: dict[str, Floats] = {
    ",".join(sign + name for sign, name in zip(signs, names, strict=True)): np.array(
        [
            [float(f"{sign}1") * (name == axis) for axis in "xyz"]
            for sign, name in zip(signs, names, strict=True)
        ]
    )
    for names in permutations("xyz")
    for signs in product(("", "-"), repeat=3)
}
"""Each matrix takes the vector that a driver sends to the one that the text spells."""


def parse_axes(text: str) -> Floats:
    if (matrix := AXES.get(text.replace(" ", "").replace("+", "").lower())) is None:
        raise ValueError("it must name x, y and z once each, with any signs, such as y,x,-z")
    return matrix

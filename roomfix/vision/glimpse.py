"""Split inference: the features that a robot sends to a server, which are small and hold no picture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.readings import Camera
from roomfix.vision.features import Features

CODE_BUDGET = 29_000
"""Bytes, without the local descriptors, which add up to 6 kB."""
CODE_TYPE = np.dtype("<f2")


@dataclass(frozen=True, slots=True)
class Glimpse:
    """One frame's encoded features, with all else that `Recognizer.judge` needs."""

    stamp: float
    code: bytes
    """The frame's features. Empty for a frame that shows nothing."""
    heading: float | None
    """The camera's heading, counter-clockwise from east."""
    camera: Camera


def as_code(features: Features) -> bytes:
    return b"".join(part.astype(CODE_TYPE).tobytes() for part in features.parts)


class CodeReader:
    """Reads the codes of features that are shaped like `example`."""

    def __init__(self, example: Features) -> None:
        self._example = example
        self._shapes = [part.shape for part in example.parts]
        self._ends = np.cumsum([part.size for part in example.parts])
        self.size = len(as_code(example))

    def __call__(self, code: bytes) -> Features:
        if len(code) != self.size:
            raise InputError(f"features of {len(code)} bytes, where this site's network makes {self.size}")
        values = np.frombuffer(code, CODE_TYPE).astype(np.float32)
        if not np.isfinite(values).all():
            raise InputError("features that are not finite")
        parts = np.split(values, self._ends[:-1])
        return self._example.with_parts(map(np.reshape, parts, self._shapes))

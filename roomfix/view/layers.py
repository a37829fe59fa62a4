"""The map's optional layers, which are made only when somebody switches them on."""

from __future__ import annotations

import base64

import numpy as np

from roomfix.magnetic.field_map import FieldMap
from roomfix.report.site import field_strength
from roomfix.site.site import Site
from roomfix.view.shapes import Json, flat
from roomfix.vision.landmarks import LandmarkMap

_MOST_LANDMARKS = 20_000
"""A phone draws this many at once."""


def field_layer(site: Site, floor: int) -> Json | None:
    """The field's strength in bytes, from the bottom row up: 0 is unmapped, 1 to 255 the range."""
    field = site.part(FieldMap)
    if not field or not (raster := field_strength(field, floor)):
        return None
    strength, extent = raster
    # The few extremes beside steel would take the whole colour scale.
    low, high = np.percentile(strength.compressed(), [1, 99])
    levels = np.ma.filled(1 + 254 * np.clip((strength - low) / max(high - low, 1e-6), 0, 1), 0)
    return {
        "levels": base64.b64encode(levels.astype(np.uint8).tobytes()).decode(),
        "shape": strength.shape,
        "extent": extent,
        "range": (low, high),
    }


def landmark_layer(site: Site, floor: int) -> list[float]:
    if not (landmarks := site.part(LandmarkMap)):
        return []
    seen = landmarks.seen_from(np.flatnonzero(landmarks.floors == floor))
    return flat(landmarks.positions[seen[:: len(seen) // _MOST_LANDMARKS + 1], :2])

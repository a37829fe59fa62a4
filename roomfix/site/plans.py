"""Pictures of floor plans, each with its place under the site's map. They are for display only."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.site.folder import SiteFolder
from roomfix.site.parts import pack


@dataclass(frozen=True)
class FloorPlan:
    picture: bytes
    """A PNG or a JPEG."""
    width: int
    height: int
    transform: Floats
    """2 x 3: the map's x and y are its product with (column, row, 1)."""

    @property
    def corners(self) -> Floats:
        """On the map: top left, top right, bottom right and bottom left."""
        pixels = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]) * (self.width, self.height, 1)
        corners: Floats = pixels @ self.transform.T
        return corners


@dataclass(frozen=True)
class StoredPlans:
    """One row for each plan."""

    PART: ClassVar[str] = "plans"

    floors: Ints
    sizes: Ints
    transforms: Floats
    pictures: np.ndarray
    """The bytes of all pictures, one after the other."""
    lengths: Ints


def read_plans(site: SiteFolder) -> dict[int, FloorPlan]:
    """By floor."""
    if not (stored := site.part(StoredPlans)):
        return {}
    pictures = np.split(stored.pictures, stored.lengths.cumsum()[:-1])
    rows = zip(stored.floors.tolist(), pictures, stored.sizes.tolist(), stored.transforms, strict=True)
    return {floor: FloorPlan(data.tobytes(), width, height, at) for floor, data, (width, height), at in rows}


def plan_files(plans: Mapping[int, FloorPlan]) -> dict[str, bytes]:
    if not plans:
        return {}
    return pack(
        StoredPlans(
            np.array(list(plans)),
            np.array([(plan.width, plan.height) for plan in plans.values()]),
            np.array([plan.transform for plan in plans.values()]),
            np.frombuffer(b"".join(plan.picture for plan in plans.values()), np.uint8),
            np.array([len(plan.picture) for plan in plans.values()]),
        )
    )

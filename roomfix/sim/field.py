"""A magnetic dipole model: the Earth's field, bent by a building's steel and furniture."""

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.magnetic.dipole import dipole_pattern
from roomfix.sim.building import CEILING, Building, Room

EARTH = np.array([0.0, 20e-6, -44e-6])
"""Tesla, with y to the magnetic north, as in central Europe."""

_MU0_OVER_4PI = 1e-7
_REACH = 7.0  # Metres. Farther dipoles add less than a sensor's noise; skipping them keeps the cost linear.
_BATCH = 256


def dipole_field(offsets: Floats, moments: Floats) -> Floats:
    """Tesla at `offsets` from dipoles of `moments` in A m²."""
    return dipole_pattern(offsets, moments, _MU0_OVER_4PI)


def field_at(building: Building, points: Floats, floor: int = 0) -> Floats:
    """Tesla in the map's axes at n x 3 points, whose z is the height above their floor."""
    places, moments = np.concatenate([_dipoles(room) for room in building.rooms_on(floor)], axis=1)
    field = np.tile(turned(EARTH, building.norths[floor]) if building.norths else EARTH, (len(points), 1))
    for first in range(0, len(points), _BATCH):
        batch = points[first : first + _BATCH]
        near = ((places > batch.min(0) - _REACH) & (places < batch.max(0) + _REACH)).all(1)
        offsets = batch[:, None] - places[near]
        in_reach = np.einsum("...i,...i", offsets, offsets) < _REACH**2
        field[first : first + _BATCH] += np.einsum(
            "pd,pdi->pi", in_reach, dipole_field(offsets, moments[near])
        )
    return field


def _dipoles(room: Room) -> Floats:
    """Places and moments. None is in the room itself, where a robot could run into its pole."""
    area = (room.east - room.west) * (room.north - room.south)

    def scatter(
        seed: list[int], density: float, margin: float, z: tuple[float, float], moment: float
    ) -> Floats:
        random = np.random.default_rng(seed)
        count = max(round(density * area), 1)
        low, high = room.inner(margin)
        places = random.uniform([*low, z[0]], [*high, z[1]], (count, 3))
        return np.array([places, room.anomaly * random.normal(0, moment, (count, 3))])

    beams_below = scatter([room.steel, 1], 0.4, 0.0, (-1.5, -1.0), 85.0)
    beams_above = scatter([room.steel, 2], 0.15, 0.0, (CEILING, CEILING + 0.4), 160.0)
    furniture = scatter([room.looks, 3], 0.25, 1.0, (-0.9, -0.7), 22.0)
    return np.concatenate([beams_below, beams_above, furniture], axis=1)

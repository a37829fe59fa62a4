"""A raster for each floor that stores only the tiles near a path, so that it grows with the path alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints

TILE_CELLS = 16


@dataclass(frozen=True)
class TileGrid:
    cell: float
    origin: Floats
    index: Ints
    """Floor x column x row: which tile lies there. Tile 0 stands for everywhere else."""
    tiles: Floats
    """Tile x column x row x channel. A tile repeats its neighbours' first nodes, for interpolation."""

    @classmethod
    def around(
        cls,
        positions: Floats,
        floors: Ints,
        cell: float,
        reach: float,
        elsewhere: Floats,
        values_at: Callable[[Floats, int], Floats],
    ) -> TileGrid:
        """Covers `reach` metres around the positions, asking `values_at` for one tile's nodes at a time."""
        size = cell * TILE_CELLS
        origin = positions.min(axis=0) - reach - size
        columns, rows = ((positions.max(axis=0) + reach - origin) // size).astype(int) + 2
        index = np.zeros((floors.max() + 1, columns, rows), np.int32)
        shifts = np.linspace(-reach, reach, int(2 * reach / size) + 2)
        for shift in np.stack(np.meshgrid(shifts, shifts), axis=-1).reshape(-1, 2):
            column, row = ((positions + shift - origin) // size).astype(int).T
            index[floors, column, row] = 1
        wanted = np.argwhere(index)
        nodes = np.moveaxis(np.indices((TILE_CELLS + 1, TILE_CELLS + 1)), 0, -1).reshape(-1, 2) * cell
        tiles = np.empty((len(wanted) + 1, TILE_CELLS + 1, TILE_CELLS + 1, len(elsewhere)), np.float32)
        tiles[0] = elsewhere
        for number, (floor, *corner) in enumerate(wanted, start=1):
            index[floor, corner[0], corner[1]] = number
            values = values_at(origin + np.array(corner) * size + nodes, int(floor))
            tiles[number] = values.reshape(tiles.shape[1:])
        return cls(cell, origin, index, tiles)

    def nearest(self, x: Floats, y: Floats, floors: Ints | int) -> Floats:
        node, _, _ = self._locate(x + self.cell / 2, y + self.cell / 2, floors)
        return self._nodes.take(node, axis=0)

    def interpolate(self, x: Floats, y: Floats, floors: Ints | int) -> Floats:
        node, across, up = self._locate(x, y, floors)
        corners = self._nodes.take(np.add.outer([0, 1, TILE_CELLS + 1, TILE_CELLS + 2], node), axis=0)
        low, high = corners[:2] + (corners[2:] - corners[:2]) * (across % 1)[..., None]
        values: Floats = low + (high - low) * (up % 1)[..., None]
        return values

    def nodes(self, every: int = 1) -> tuple[Floats, Ints, Floats]:
        """Positions, floors and values of the stored nodes, `every` cells apart."""
        floors, *corner = np.nonzero(self.index)
        within = np.moveaxis(np.indices((TILE_CELLS // every,) * 2), 0, -1).reshape(-1, 2) * every
        cells = np.stack(corner, axis=-1)[:, None] * TILE_CELLS + within
        values = self.tiles[self.index[self.index > 0], :-1:every, :-1:every]
        return (
            (self.origin + cells * self.cell).reshape(-1, 2),
            floors.repeat(len(within)),
            values.reshape(-1, values.shape[-1]),
        )

    @property
    def _nodes(self) -> Floats:
        return self.tiles.reshape(-1, self.tiles.shape[-1])

    def _locate(self, x: Floats, y: Floats, floors: Ints | int) -> tuple[Ints, Floats, Floats]:
        floor_count, columns, rows = self.index.shape
        across = np.minimum(np.maximum((x - self.origin[0]) / self.cell, 0), columns * TILE_CELLS - 1)
        up = np.minimum(np.maximum((y - self.origin[1]) / self.cell, 0), rows * TILE_CELLS - 1)
        column, row = across.astype(np.int32), up.astype(np.int32)
        tile_column, tile_row = column // TILE_CELLS, row // TILE_CELLS
        # A floor above the last stored one is "everywhere else" too.
        place = (floors * columns + tile_column) * rows + tile_row
        tile = self.index.take(place * (floors < floor_count))
        column, row = column - tile_column * TILE_CELLS, row - tile_row * TILE_CELLS
        return (tile * (TILE_CELLS + 1) + column) * (TILE_CELLS + 1) + row, across, up

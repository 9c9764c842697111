"""Upscale a georeferenced raster of any size, one block at a time."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from guided_sr.inference.inputs import as_guide, white_level
from guided_sr.inference.lattice import output_lattice, spans_within
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Settings
from guided_sr.io import Raster, gdal
from guided_sr.io.reading import read_onto, read_window
from guided_sr.io.record import Grid

BLOCK_VALUES = 2**25

_HALO = 32  # In target pixels; more than any shipped model looks around.
_FILE_TILE = 256
_OVERVIEW = 512


class MapBlocks:
    """Cuts the output into blocks, and reads for each only the part of the files that it needs."""

    def __init__(
        self,
        target: tuple[Path, Raster],
        guide: tuple[Path, Raster] | None,
        settings: Settings,
        nodata: float | None,
    ) -> None:
        self._path, self._header = target
        self._guide_path, self._nodata = guide and guide[0], nodata
        self.grid, self.shape = output_lattice(self._header, guide and guide[1], settings.scale)
        side = math.isqrt(BLOCK_VALUES // (self._header.values.shape[-1] + 3))
        side = max(side // _FILE_TILE, 1) * _FILE_TILE
        cuts = ([slice(i, min(i + side, n)) for i in range(0, n, side)] for n in self.shape)
        self.windows: list[gdal.Window] = list(itertools.product(*cuts))  # type: ignore[arg-type]
        # Blocks that each found a motion of their own would not meet.
        self._settings = settings if len(self.windows) == 1 else replace(settings, align="metadata")
        if guide:
            height, width = np.minimum(self.shape, _OVERVIEW)
            overview = self.grid.resized((height, width))
            photo = self._guide_on(overview, (height, width))
            self._white = white_level(photo.values, photo.counts)

    def restoration(self, window: gdal.Window) -> tuple[Restoration, gdal.Window]:
        """Set up a block with its halo, and return where in that the block itself lies."""
        assert self._header.grid
        relative = np.linalg.solve(self._header.grid.matrix, self.grid.matrix)
        read, wide = [], []
        for axis, part in enumerate(window):
            step, origin = relative[1 - axis, 1 - axis], relative[1 - axis, 2]
            size = self._header.values.shape[axis]
            first = max(math.floor(origin + step * part.start) - _HALO, 0) // 2 * 2
            last = min(math.ceil(origin + step * part.stop) + _HALO, size)
            start, stop = (math.ceil((edge - origin) / step - 0.5 - 1e-6) for edge in (first, last))
            read.append(slice(first, last))
            wide.append(slice(min(start, part.start), max(stop, part.stop)))

        target = read_window(self._path, (read[0], read[1]), nodata=self._nodata)
        grid = self.grid.window((wide[0], wide[1]))
        shape = (wide[0].stop - wide[0].start, wide[1].stop - wide[1].start)
        output = Raster(np.broadcast_to(0.0, (*shape, 1)), target.dtype, grid=grid)
        spans = spans_within(target, output)
        assert spans
        guide = None
        if self._guide_path:
            guide = as_guide((self._guide_on(grid, shape).values / self._white).clip(0, 1))
        rows, columns = (
            slice(part.start - around.start, part.stop - around.start)
            for part, around in zip(window, wide, strict=True)
        )
        values = target.values
        return Restoration(values, guide, self._settings, (shape, spans)), (rows, columns)

    def _guide_on(self, grid: Grid, shape: tuple[int, int]) -> Raster:
        assert self._guide_path
        return read_onto(self._guide_path, grid)

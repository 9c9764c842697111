"""A georeferenced file that is read by window."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from guided_sr.io import datasets, fill, gdal, missing, warping
from guided_sr.io.reading import is_for_gdal, reading
from guided_sr.io.record import Raster, check_size
from guided_sr.sensor.grid import Grid, Window


class Map:
    """It stays open, so that neighbouring windows share the blocks that GDAL has decoded."""

    def __init__(
        self, path: Path, source: gdal.Source, guide: bool, nodata: float | None = None
    ) -> None:
        assert source.header.grid
        self.path, self.grid, self.bands = path, source.header.grid, source.header.values.shape[-1]
        self._source, self._guide, self._nodata = source, guide, nodata
        self._lock = threading.RLock()

    @classmethod
    def open(cls, path: Path, *, guide: bool = False, nodata: float | None = None) -> "Map | None":
        """Open a target or a guide, or return None if the file lies on no map's grid."""
        with reading(path), suppress(datasets.UnknownFormatError):
            if is_for_gdal(path):
                with datasets.environment():
                    source = gdal.Source(file := datasets.open_local(path), colours=guide)
                weakref.finalize(source, file.close)  # Rasterio's own fails as Python exits.
                return cls(path, source, guide, nodata) if source.header.grid else None
        return None

    @property
    def header(self) -> Raster:
        """What the file says, with the fill that a pass over it has found."""
        return missing.described(self._source.header, self._fills, self._nodata)

    def read(self, window: Window) -> np.ndarray:
        """Return values in their unit, with NaN where they are missing."""
        with self._reading():
            check_size(*self.grid.window(window).shape, self.bands)
            stored = self._source.stored(window)
            stored[np.isinf(stored)] = np.nan
            return missing.marked(self._source.header, stored, self._fills, self._nodata)

    def onto(self, grid: Grid) -> np.ndarray:
        """Resample it onto any grid, with NaN where it has no value."""
        return warping.onto(self.read, self.grid, self.bands, grid)

    @cached_property
    def _fills(self) -> fill.Fills:
        header, stored = self._source.header, (self._source.stored, self._source.chunks())
        with self._reading():
            if self._guide:
                return fill.find(header, stored, strict=False)
            return missing.search(header, stored, self._nodata)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._lock, reading(self.path), datasets.environment():
            yield

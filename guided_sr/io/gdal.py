"""TIFF and whatever else GDAL reads, through rasterio."""

import warnings
from pathlib import Path

import numpy as np

from guided_sr.io.record import Grid, Raster, check_size


def read(path: Path) -> Raster:
    """Read every band but alpha, with nodata as NaN."""
    import rasterio  # Slow to import, and plain pictures do not need it.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path) as file:
            check_size(file.height, file.width, file.count)
            roles = zip(file.indexes, file.colorinterp, strict=True)
            stored = file.read([band for band, role in roles if role.name != "alpha"], masked=True)
            unit = file.units[0] or ""
            grid = Grid(file.crs.to_wkt(), file.transform[:6]) if file.crs else None
    values = np.moveaxis(stored.astype(np.float32).filled(np.nan), 0, -1)
    return Raster(values, stored.dtype, unit, grid)

"""Small rasters, written and read by rasterio."""

import warnings

import numpy as np
import rasterio
from rasterio import Affine

from guided_sr import upscale_file

UTM = {"crs": "EPSG:32632", "transform": Affine(40, 0, 500_000, 0, -40, 5_000_000)}


def opened(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return rasterio.open(*arguments, **options)


def write(path, values, driver="GTiff", describe=lambda file: None, **options):
    height, width, count = (values := np.atleast_3d(values)).shape
    with opened(path, "w", driver, width, height, count, dtype=values.dtype, **options) as file:
        describe(file)
        file.write(np.moveaxis(values, -1, 0))
    return path


def field(height=24, width=32, bands=1):
    """Smooth values from 20 to 80."""
    y, x, band = np.ogrid[:height, :width, :bands]
    return 50 + 20 * np.sin(x / 5 + band) + 10 * np.cos(y / 4 + 2 * band)


def doubled(path, name="out.tif", dtype=None, **options):
    """Upscale a file, and open the result."""
    output = path.with_name(name)
    upscale_file(path, scale=2, model="bicubic", **options).save(
        output, dtype=dtype, overwrite=True
    )
    return opened(output)

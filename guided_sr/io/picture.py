"""PNG, JPEG and BMP, through Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from guided_sr.io import gdal
from guided_sr.io.record import Raster, check_size

_PNG_DEPTH_OFFSET = 24


def read(path: Path) -> Raster:
    """Read a picture upright, without its alpha channel."""
    with Image.open(path) as image:
        check_size(image.height, image.width, len(image.getbands()))
        if image.format == "PNG" and image.mode != "I;16" and _png_depth(path) == 16:
            return gdal.read(path)  # Pillow would drop the low byte.
        upright = ImageOps.exif_transpose(image)
    if upright.mode not in ("L", "RGB", "I", "I;16", "F"):
        upright = upright.convert("RGB")
    stored = np.atleast_3d(np.asarray(upright))
    return Raster(stored.astype(np.float32), stored.dtype)


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(_PNG_DEPTH_OFFSET + 1)[-1]

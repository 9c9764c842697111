"""PNG, JPEG and BMP, through Pillow."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from guided_sr.io import exif, gdal
from guided_sr.io.record import Raster, as_values, check_size

_PNG_DEPTH_OFFSET = 24


def open_picture(source: Path | IO[bytes]) -> Image.Image:
    """Read a picture's header, and check its size."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(source, formats=("JPEG", "PNG", "BMP"))
    check_size(image.width, image.height, len(image.getbands()))
    return image


def read(path: Path) -> Raster:
    """Read a picture upright. Wholly transparent pixels are missing."""
    with open_picture(path) as image:
        tags = image.getexif()
        if image.format == "PNG" and image.mode != "I;16" and _png_depth(path) == 16:
            raster = gdal.read(path, "PNG")  # Pillow would drop the low byte.
        else:
            raster = decoded(image)
        kept = exif.kept_tags(tags, image.info.get("xmp"))
    return replace(raster, values=exif.upright(raster.values, tags), exif=kept)


def decoded(image: Image.Image) -> Raster:
    """Return an open picture's pixels."""
    plain = image.mode in ("L", "RGB", "I;16")
    stored = np.asarray(image if plain else image.convert("RGBA"))
    values = as_values(stored)
    if not plain:
        values = np.where(values[..., 3:] > 0, values[..., :3], np.nan)
    return Raster(values, stored.dtype, "JPEG" if image.format == "MPO" else image.format or "")


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(_PNG_DEPTH_OFFSET + 1)[-1]

"""Photos and other pictures, through Pillow."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from guided_sr.errors import InputError
from guided_sr.io import exif, gdal, sidecars
from guided_sr.io.record import Raster, as_values, check_size

COMMON = ("JPEG", "PNG", "BMP", "GIF", "WEBP")
"""Pillow reads these. For the other formats GDAL, which keeps more of them, is asked first."""

_PNG_DEPTH_OFFSET = 24


def formats() -> list[str]:
    """All that Pillow decodes itself. For PostScript it would run another program."""
    Image.init()
    return [name for name in Image.ID if name != "EPS"]


def open_picture(source: Path | IO[bytes], *, any_format: bool = False) -> Image.Image:
    """Read a picture's header, and check its size."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(source, formats=formats() if any_format else COMMON)
    check_size(image.width, image.height, len(image.getbands()))
    return image


def is_common(path: Path) -> bool:
    """Whether a file is in one of the `COMMON` formats, whatever its name."""
    try:
        open_picture(path).close()
    except Image.UnidentifiedImageError:
        return False
    return True


def read(path: Path, *, colours: bool, any_format: bool = False) -> Raster:
    """Read a picture upright, unless a world file places it. Transparent pixels are missing."""
    with open_picture(path, any_format=any_format) as image:
        # A camera's JPEG may carry previews, and Photoshop's frames are its layers.
        if image.format not in ("MPO", "PSD") and (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"it has {frames} frames. Save each as a file of its own")
        # Pillow would drop the low byte.
        deep = image.format == "PNG" and image.mode != "I;16" and _png_depth(path) == 16
        if deep or (not any_format and sidecars.beside(path)):
            raster = gdal.read(path, colours=colours)
        else:
            raster = decoded(image, colours=colours)
        tags = image.getexif()
        raster = replace(raster, exif=exif.kept_tags(tags, image.info.get("xmp")))
    if raster.grid or raster.control:
        return raster
    return replace(raster, values=exif.upright(raster.values, tags.get(Base.Orientation)))


def decoded(image: Image.Image, *, colours: bool = True) -> Raster:
    """Return an open picture's pixels. Without `colours`, a palette's indices may be the values."""
    name, key = (
        "JPEG" if image.format == "MPO" else image.format or "",
        image.info.get("transparency"),
    )
    if name == "PPM" and image.mode in ("L", "I", "RGB"):
        return _netpbm(image)
    if (
        image.mode in ("I", "F")
        or image.mode.startswith("I;16")
        or (key is None and image.mode in ("L", "RGB"))
    ):
        stored = np.asarray(image)
        values = as_values(stored)
        if key is not None:
            values[values == key] = np.nan
        return Raster(values, stored.dtype.newbyteorder("="), name, nodata=key)
    rgba = as_values(np.asarray(image.convert("RGBA")))
    values = np.where(rgba[..., 3:] > 0, rgba[..., :3], np.nan)
    if image.mode == "P" and not colours:
        indices = np.where(rgba[..., 3:] > 0, as_values(np.asarray(image)), np.nan)
        values = indices if _are_values(indices, values) else values
    stored_key = isinstance(key, int) and (image.mode == "L" or values.shape[-1] == 1)
    return Raster(values, np.dtype(np.uint8), name, nodata=key if stored_key else None)


def _are_values(indices: np.ndarray, colours: np.ndarray) -> bool:
    """Whether a palette was laid over values, and not chosen by an encoder to save space.

    An encoder numbers its colours as it likes, so its indices are rougher than the picture.
    """

    def roughness(values: np.ndarray) -> float:
        steps = np.nanmean(np.linalg.norm(np.diff(values, axis=1), axis=-1))
        return steps / np.nanmean(np.linalg.norm(values - np.nanmean(values, (0, 1)), axis=-1))

    if not (np.ptp(colours, axis=-1) > 0).any():  # The greys are the values.
        return False
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return not roughness(indices) > 1.1 * roughness(colours)


def _netpbm(image: Image.Image) -> Raster:
    """Pillow stretches the stored values to the full range of its mode."""
    full, arguments = 65535 if image.mode == "I" else 255, image.tile[0][3]  # type: ignore[attr-defined]
    peak = arguments[-1] if image.tile[0][0].startswith("ppm") else full  # type: ignore[attr-defined]
    if peak > full:
        raise InputError("it is 16-bit colour as text. Save it as a binary PPM or a TIFF")
    values = np.rint(as_values(np.asarray(image)) * (peak / full))
    return Raster(values, np.min_scalar_type(full), "PNM")


def _png_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(_PNG_DEPTH_OFFSET + 1)[-1]

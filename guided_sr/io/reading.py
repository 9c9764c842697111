"""Choose a file's reader, and say what is wrong with a file in one way."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io import arrays, flir, gdal, picture, text_grid
from guided_sr.io.false_colour import is_rendering
from guided_sr.io.record import Raster

GDAL_DRIVERS = dict.fromkeys((".tif", ".tiff"), "GTiff") | dict.fromkeys(
    (".hdr", *gdal.ENVI_SUFFIXES), "ENVI"
)

READERS: dict[str, Callable[[Path], Raster]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), picture.read),
    **{suffix: partial(gdal.read, driver=driver) for suffix, driver in GDAL_DRIVERS.items()},
    **dict.fromkeys((".csv", ".tsv", ".txt"), text_grid.read),
    ".npy": arrays.read_npy,
    ".mat": arrays.read_mat,
}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a reader's failure into a message that names the file."""
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path} is of no known type. The types are {', '.join(READERS)}.")
    try:
        yield
    except Exception as error:  # Each library gives up on a damaged file in ways of its own.
        cause = error.__cause__ or error if path.stat().st_size else "it is empty"
        raise InputError(f"{path} cannot be read: {str(cause).rstrip('.')}.") from error


def read_image(path: Path) -> Raster:
    """Read any image as it is stored. Grey that was stored as RGB comes back as one band."""
    with reading(path):
        raster = READERS[path.suffix.lower()](path)
    values = raster.values
    if (
        values.shape[-1] == 3
        and raster.format in ("PNG", "JPEG", "BMP", "TIFF")
        and not raster.grid
    ):
        tolerance = 2 if raster.format == "JPEG" else 0
        differing = (np.abs(values[..., i] - values[..., 1]) > tolerance for i in (0, 2))
        if not any(difference.any() for difference in differing):
            return replace(raster, values=values[..., 1:2])
    return raster


def read_any(path: Path, emissivity: float | None = None, reflected: float | None = None) -> Raster:
    """Read a FLIR radiometric JPEG as temperatures, and any other image as it is stored."""
    with reading(path):
        if path.suffix.lower() in (".jpg", ".jpeg") and flir.is_radiometric(path):
            return flir.read(path, emissivity, reflected)
    return read_image(path)


def read_measurement(
    path: Path, *, emissivity: float | None = None, reflected: float | None = None
) -> Raster:
    """Read a target, refusing a picture that only shows measurements."""
    if emissivity is not None and not 0 < emissivity <= 1:
        raise InputError(f"The emissivity must lie above 0 and up to 1, not at {emissivity}.")
    raster = read_any(path, emissivity, reflected)
    if raster.format != flir.FORMAT and (emissivity, reflected) != (None, None):
        raise InputError(f"{path} is no FLIR radiometric JPEG, so it has no conditions to change.")
    if is_rendering(raster):
        raise InputError(
            f"{path} holds no readable measurements, only a colour picture of them. Export the "
            "values as TIFF or CSV with the camera's software (for DJI, its Thermal SDK). If its "
            "colours are themselves bands, save them as .npy."
        )
    return raster


def read_georeferenced_header(path: Path) -> Raster | None:
    """Describe a file that can be read by window on a map's grid, or return None for any other."""
    with reading(path):
        driver = GDAL_DRIVERS.get(path.suffix.lower())
        header = gdal.describe(path, driver) if driver else None
    return header if header and header.grid else None


def with_nodata(raster: Raster, nodata: float | None) -> Raster:
    """Mark the pixels that store `nodata` as missing."""
    if nodata is None:
        return raster
    marker = np.float32(nodata) if raster.dtype == np.float32 else nodata
    marker = marker * np.array(raster.scales) + raster.offsets if raster.scales else marker
    missing = (raster.values == marker) | (raster.values == nodata) * (not raster.scales)
    return replace(raster, values=np.where(missing, np.nan, raster.values), nodata=nodata)


def list_images(folder: Path) -> list[Path]:
    """List a folder's images, passing over hidden files, other files and ENVI's headers."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    suffixes = READERS.keys() - {".hdr", ".txt"}
    paths = sorted(folder.iterdir())
    return [p for p in paths if p.suffix.lower() in suffixes and not p.name.startswith(".")]


def images_by_stem(folder: Path) -> dict[str, Path]:
    """List a folder's images by their stem, in any letter case and Unicode form."""
    images: dict[str, Path] = {}
    for path in list_images(folder):
        if (twin := images.setdefault(stem_key(path.stem), path)) != path:
            raise InputError(f"{twin} and {path.name} share a name. Keep one of them.")
    return images


def stem_key(stem: str) -> str:
    """What two names that should pair up have in common."""
    return unicodedata.normalize("NFC", stem).casefold()

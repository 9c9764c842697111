"""Choose a file's reader, and say what is wrong with a file in one way."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from guided_sr.errors import InputError
from guided_sr.io import arrays, datasets, fill, flir, gdal, missing, picture, sidecars, text_grid
from guided_sr.io.false_colour import is_rendering
from guided_sr.io.record import Raster

OWN_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), text_grid.read),
    ".npy": arrays.read_npy,
    ".mat": arrays.read_mat,
}
"""Every other file is known by its contents."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a reader's failure into a message that names the file."""
    size = checked_size(path)
    try:
        yield
    except Exception as error:  # Each library gives up on a damaged file in ways of its own.
        cause = error.__cause__ or error if size else "it is empty"
        raise InputError(f"{path} cannot be read: {str(cause).rstrip('.')}.") from error


def checked_size(path: Path) -> int:
    """Return a file's bytes, and refuse a name that is no file."""
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a file: {getattr(error, 'strerror', error)}.") from error
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    return size


def read_image(path: Path) -> Raster:
    """Read any image as it looks, as for a guide. Grey that was stored as RGB is one band."""
    with reading(path):
        raster = _stored(path, colours=True)
        fill.masked(raster.values, fill.find(raster, fill.held(raster), strict=False))
        return _grey_as_one_band(_in_units(raster))


def read_any(path: Path, emissivity: float | None = None, reflected: float | None = None) -> Raster:
    """Read a FLIR radiometric JPEG as temperatures, and any other image as it is stored."""
    return _in_units(_measured(path, emissivity, reflected))


def read_measurement(
    path: Path, *, emissivity: float | None = None, reflected: float | None = None
) -> Raster:
    """Read the values that a file declares, refusing a picture that only shows measurements."""
    return read_target(path, nodata=math.nan, emissivity=emissivity, reflected=reflected)


def read_target(
    path: Path,
    *,
    nodata: float | None = None,
    emissivity: float | None = None,
    reflected: float | None = None,
) -> Raster:
    """Read a measurement to be upscaled, with NaN also for fill that its file does not declare.

    `nodata` is a stored value that is missing. As NaN, it says that there is no such fill.
    """
    if emissivity is not None and not 0 < emissivity <= 1:
        raise InputError(f"The emissivity must lie above 0 and up to 1, not at {emissivity}.")
    raster = _measured(path, emissivity, reflected)
    if raster.format != flir.FORMAT and (emissivity, reflected) != (None, None):
        raise InputError(f"{path} is no FLIR radiometric JPEG, so it has no conditions to change.")
    if is_rendering(raster):
        raise InputError(
            f"{path} holds no readable measurements, only a colour picture of them. Export the "
            "values as TIFF or CSV with the camera's software (for DJI, its Thermal SDK). If its "
            "colours are themselves bands, save them as .npy."
        )
    with reading(path):
        fills = (
            ()
            if raster.format == flir.FORMAT
            else missing.search(raster, fill.held(raster), nodata)
        )
    values = missing.marked(raster, raster.values, fills, nodata)
    return replace(missing.described(raster, fills, nodata), values=values)


def files_of(path: Path) -> list[Path]:
    """Return a file and all that is read with it: headers, sidecars, and a VRT's sources."""
    found = [path]
    with suppress(Exception):  # Reading it will say what is wrong with it.
        found += sidecars.beside(path)
        if path.is_file() and is_for_gdal(path):
            with datasets.opened(path) as file:
                found += [part for name in file.files if (part := Path(name)).is_file()]
            found += [part for source in datasets.vrt_sources(path) for part in files_of(source)]
    return found


def is_for_gdal(path: Path) -> bool:
    """Whether GDAL reads a file, and may so place it on a map."""
    if path.suffix.lower() in OWN_READERS:
        return text_grid.is_esri_grid(path)
    try:
        return not picture.is_common(path) or bool(
            sidecars.beside(path) and not flir.is_radiometric(path)
        )
    except (Image.DecompressionBombError, InputError):  # Too large to read whole.
        return bool(sidecars.beside(path))


def _stored(path: Path, *, colours: bool) -> Raster:
    if (own := OWN_READERS.get(path.suffix.lower())) and not text_grid.is_esri_grid(path):
        return own(path)
    if picture.is_common(path):
        return picture.read(path, colours=colours)
    with suppress(datasets.UnknownFormatError):
        return gdal.read(path, colours=colours)
    with suppress(Image.UnidentifiedImageError):
        return picture.read(path, colours=colours, any_format=True)
    raise InputError(
        "neither GDAL nor Pillow knows it for a local image. Convert it to TIFF, or if it is one "
        f"of {', '.join(OWN_READERS)}, name it so"
    )


def _measured(path: Path, emissivity: float | None, reflected: float | None) -> Raster:
    with reading(path):
        if flir.is_radiometric(path):
            return flir.read(path, emissivity, reflected)
        return _grey_as_one_band(_stored(path, colours=False))


def _in_units(stored: Raster) -> Raster:
    return replace(stored, values=stored.in_units(stored.values))


def _grey_as_one_band(raster: Raster) -> Raster:
    values, untagged = raster.values, not raster.roles and raster.format not in ("NumPy", "MATLAB")
    described = raster.grid or raster.control or raster.scales or raster.units or any(raster.names)
    if values.shape[-1] != 3 or described or not (untagged or raster.roles[:1] == ("red",)):
        return raster
    tolerance = 2 if raster.format in ("JPEG", "WEBP") else 0
    for other in (values[..., 0], values[..., 2]):
        if (np.abs(other - values[..., 1]) > tolerance).any() or (
            np.isnan(other) != np.isnan(values[..., 1])
        ).any():
            return raster
    return replace(raster, values=values[..., 1:2], names=(), roles=(), band_tags=())

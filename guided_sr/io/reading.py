"""Choose a file's reader, and say what is wrong with a file in one way."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL.Image import DecompressionBombError

from guided_sr.errors import InputError
from guided_sr.io import gdal, picture
from guided_sr.io.record import Raster

READERS: dict[str, Callable[[Path], Raster]] = {
    ".png": picture.read,
    ".jpg": picture.read,
    ".jpeg": picture.read,
    ".bmp": picture.read,
    ".tif": gdal.read,
    ".tiff": gdal.read,
    ".npy": lambda path: _from_array(np.load(path)),
}


def read_image(path: Path) -> Raster:
    """Read an image. Grey that was stored as RGB comes back as one band."""
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path} is of no known type. The types are {', '.join(READERS)}.")
    try:
        raster = reader(path)
    except (OSError, ValueError, EOFError, DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    first = raster.values[..., :1]
    if raster.values.shape[-1] == 3 and (raster.values == first).all():
        return replace(raster, values=first)
    return raster


def images_by_stem(folder: Path) -> dict[str, Path]:
    """List a folder's images by lower-case stem, passing over hidden and other files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    images: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in READERS or path.name.startswith("."):
            continue
        if (twin := images.setdefault(path.stem.casefold(), path)) != path:
            raise InputError(f"{twin} and {path.name} share a name. Keep one of them.")
    return images


def _from_array(array: np.ndarray) -> Raster:
    if array.ndim not in (2, 3):
        raise InputError(f"it holds an array of shape {array.shape}, not an image")
    return Raster(np.atleast_3d(array).astype(np.float32), array.dtype)

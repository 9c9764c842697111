"""Write a result in the format that its name asks for, or say why that format cannot hold it."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from guided_sr._support.outputs import replacing
from guided_sr.errors import InputError
from guided_sr.io import arrays, gdal_writing, provenance, sidecars, text_grid
from guided_sr.io.record import Raster
from guided_sr.io.tiles import Blocks

SUFFIXES = (".tif", ".tiff", ".png", ".npy", ".csv")
DTYPES = ("input", "float32", "float64", "uint8", "uint16", "int16", "uint32", "int32")

_NODATA_MARGIN = 1.2e-6


def write_image(
    path: Path,
    like: Raster,
    blocks: Blocks,
    dtype: str | None = None,
    record: provenance.Record | None = None,
) -> None:
    """Write values, which come in blocks, with the shape and the metadata of `like`.

    The type is by default float32, and for PNG the input's.
    """
    like, suffix = _as_stored(path, like, dtype), path.suffix.lower()
    record = record and provenance.as_saved(record, dtype)
    encoded = ((place, _encoded(values, place[2:], like, path)) for place, values in blocks)
    with replacing(path, sidecars.ENDINGS) as temporary:
        stale = sidecars.placing(path) if path.exists() else []
        if suffix in (".tif", ".tiff"):
            gdal_writing.write_tiff(temporary, like, encoded, json.dumps(record) if record else "")
        else:
            whole = np.empty(like.values.shape, like.dtype)
            for place, stored in encoded:
                whole[place] = stored
            _write_whole(temporary, like, whole, record)
    for sidecar in stale:
        sidecar.unlink(missing_ok=True)


def _write_whole(
    path: Path, like: Raster, stored: np.ndarray, record: provenance.Record | None
) -> None:
    if path.suffix.lower() == ".png":
        gdal_writing.write_png(path, like, stored)
        if record:
            provenance.add_to_png(path, record)
        return
    (arrays.write_npy if path.suffix.lower() == ".npy" else text_grid.write)(path, stored)
    if record:
        provenance.write_beside(path, record)


def _as_stored(path: Path, like: Raster, dtype: str | None) -> Raster:
    suffix, bands = path.suffix.lower(), like.values.shape[-1]
    if suffix not in SUFFIXES:
        raise InputError(f"{path} cannot hold measurements. Use {', '.join(SUFFIXES)}.")
    dtype = dtype or ("input" if suffix == ".png" else "float32")
    if dtype not in DTYPES:
        raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {dtype!r}.")
    stored = np.dtype(like.dtype if dtype == "input" else dtype)
    stored = stored if stored.name in DTYPES else np.dtype(np.float32)
    if suffix == ".png" and (stored not in (np.uint8, np.uint16) or bands not in (1, 3)):
        raise InputError(
            f"{path}: PNG holds 1 or 3 bands of uint8 or uint16, not {bands} of {stored}. "
            "Write a .tif, or a picture with --preview."
        )
    if suffix == ".csv" and bands > 1:
        raise InputError(f"{path}: CSV holds one band, not {bands}. Write a .tif or .npy.")
    if suffix in (".npy", ".csv") and stored.kind == "f":  # Plain values, as nothing explains them.
        return replace(like, dtype=stored, nodata=None, scales=(), offsets=())
    if like.scales and suffix not in (".tif", ".tiff"):
        raise InputError(f"{path} cannot record the input's scale and offset. Write a .tif.")
    if stored.kind in "iu" and like.nodata is not None:
        limits = np.iinfo(stored)
        if not limits.min <= like.nodata <= limits.max or like.nodata % 1:
            like = replace(like, nodata=None)
    if stored.kind == "f" and abs(like.nodata or 0) > float(np.finfo(stored).max):
        like = replace(like, nodata=np.nan)
    return replace(like, dtype=stored)


def _encoded(values: np.ndarray, bands: tuple, like: Raster, path: Path) -> np.ndarray:
    """Round and clip, and keep every real value off the nodata value."""
    exact = like.as_stored(values, bands)
    missing, nodata = np.isnan(exact), like.nodata
    if like.dtype.kind == "f":
        with np.errstate(over="ignore"):
            stored = exact.astype(like.dtype)
        if (np.isinf(stored) & np.isfinite(exact)).any():
            raise InputError(f"{path}: the values are too large for float32. Pass --dtype float64.")
        if nodata is not None:
            # GDAL also takes the few floats on either side of it for nodata.
            near = np.isclose(stored, nodata, rtol=_NODATA_MARGIN / 2, atol=0)
            stored[near] = nodata * (1 - _NODATA_MARGIN) or np.finfo(like.dtype).tiny
            stored[missing] = nodata
        return stored
    limits = np.iinfo(like.dtype)
    rounded = np.rint(exact.astype(np.float64)).clip(limits.min, limits.max)
    if nodata is not None:
        upward = (nodata == limits.min) | ((exact >= nodata) & (nodata != limits.max))
        rounded = np.where(rounded == nodata, nodata + np.where(upward, 1, -1), rounded)
        rounded[missing] = nodata
    elif missing.any():
        raise InputError(
            f"{path}: {like.dtype} has no value for the missing pixels. Give --nodata a value that "
            "it can hold, or write float32."
        )
    return rounded.astype(like.dtype)

"""Mark a target's missing pixels: by `nodata`, and by the fill that its file does not declare."""

import math
from dataclasses import replace

import numpy as np

from guided_sr.io import fill
from guided_sr.io.record import Raster


def search(header: Raster, stored: fill.Stored, nodata: float | None) -> fill.Fills:
    """A `nodata` of NaN says that there is no fill, and any other settles what is in doubt."""
    if nodata is not None and math.isnan(nodata):
        return ()
    return fill.find(header, stored, strict=nodata is None and header.nodata is None)


def described(header: Raster, fills: fill.Fills, nodata: float | None) -> Raster:
    """Give a header the value that marks missing pixels, and a note on any that was found."""
    if found := sorted({value for band in fills for value in band} - {nodata}):
        listed = " or ".join(f"{value:.10g}" for value in found)
        note = (
            f"Pixels that store {listed} were taken for missing, as with --nodata "
            f"{found[0]:.10g}. If they are measurements, pass --nodata nan."
        )
        marker = found[0] if header.nodata is None else header.nodata
        header = replace(header, nodata=marker, notes=(*header.notes, note))
    return header if nodata is None or math.isnan(nodata) else replace(header, nodata=nodata)


def marked(
    header: Raster, stored: np.ndarray, fills: fill.Fills, nodata: float | None
) -> np.ndarray:
    """Turn stored values into values in their unit, with NaN where they are missing."""
    fill.masked(stored, fills)
    if nodata is not None:
        with np.errstate(over="ignore"):
            marker = header.dtype.type(nodata) if header.dtype.kind == "f" else nodata
            stored[(stored == marker) | (stored == nodata)] = np.nan
    return header.in_units(stored)

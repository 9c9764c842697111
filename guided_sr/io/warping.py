"""Resample a georeferenced image onto another grid, reading only what that grid covers."""

import itertools
from collections.abc import Callable

import numpy as np

from guided_sr.io import coordinates
from guided_sr.sensor.grid import Grid, Window

Read = Callable[[Window], np.ndarray]

_READ_VALUES = 2**23
_MAX_REDUCTION = 4  # Beyond this, pixels are first averaged in boxes, which bounds the memory.
_PLANE = 'LOCAL_CS["unnamed",UNIT["metre",1]]'


def onto(read: Read, own: Grid, bands: int, grid: Grid) -> np.ndarray:
    """Return an image's values on a grid, with NaN where it is missing or does not reach."""
    window = coordinates.offset_in(grid, own)
    if window and window == own.padded(window, 0):
        return read(window).astype(np.float32, copy=False)
    values = np.full((*grid.shape, bands), np.nan, np.float32)
    outline = np.mgrid[0 : grid.shape[1] : 9j, 0 : grid.shape[0] : 9j]
    seen = coordinates.pixels_across(grid, own, outline.reshape(2, -1)).reshape(2, 9, 9)
    seen[~np.isfinite(seen)] = np.nan
    if np.isnan(seen).all():
        return values
    # The image's pixels for each of the grid's, across and down.
    ratios = [
        np.nanmedian(np.hypot(*np.diff(seen, axis=axis))) * 8 / grid.shape[2 - axis]
        for axis in (1, 2)
    ]
    same = coordinates.same_crs(own, grid)
    turn, own = (
        coordinates.full_turn(own.crs or grid.crs),
        own if not same else coordinates.in_frame_of(own, grid),
    )
    # A grid may span the meridian at which a map of the whole world starts and ends.
    for shift in (0, -turn, turn) if turn else (0,):
        a, b, c, *rest = own.transform
        copy = own._replace(transform=(a, b, c + shift, *rest))
        moved = seen - (np.linalg.inv(own.matrix)[:2, 0] * shift)[:, None, None]
        if (
            part := _covered(read, copy, bands, grid, moved, np.nan_to_num(ratios, nan=1))
        ) is not None:
            np.copyto(values, part, where=np.isnan(values))
    return values


def _covered(
    read: Read, own: Grid, bands: int, grid: Grid, seen: np.ndarray, ratios: np.ndarray
) -> np.ndarray | None:
    from rasterio import Affine, warp

    box, margin = int(max(ratios.min() // (_MAX_REDUCTION / 2), 1)), 2 * max(*ratios, 1) + 2
    box = box if ratios.min() > _MAX_REDUCTION else 1
    low = (np.nanmin(seen, axis=(1, 2)) - margin).clip(0) // box * box
    high = np.minimum(np.ceil((np.nanmax(seen, axis=(1, 2)) + margin) / box) * box, own.shape[::-1])
    if (low >= high).any():
        return None
    window = slice(int(low[1]), int(high[1])), slice(int(low[0]), int(high[0]))
    image, own = _box_means(read, window, box, bands), own.window(window)
    values = np.full((bands, *grid.shape), np.nan, np.float32)
    warp.reproject(
        np.moveaxis(image, -1, 0),
        values,
        src_transform=Affine(*(own.matrix * [box, box, 1])[:2].ravel()),
        src_crs=own.crs or _PLANE,
        dst_transform=Affine(*grid.transform),
        dst_crs=grid.crs or own.crs or _PLANE,
        src_nodata=np.nan,
        dst_nodata=np.nan,
        resampling=warp.Resampling.cubic,
        tolerance=0.001,
        # Left to itself, GDAL widens the kernel by each window's own proportions.
        XSCALE=round(box / ratios[0], 3),
        YSCALE=round(box / ratios[1], 3),
        UNIFIED_SRC_NODATA="NO",
    )
    return np.moveaxis(values, 0, -1)


def _box_means(read: Read, window: Window, box: int, bands: int) -> np.ndarray:
    if box == 1:
        return read(window)
    rows, columns = window
    shape = [-(-(part.stop - part.start) // box) for part in window]
    means = np.empty((*shape, bands), np.float32)
    side = max(int((_READ_VALUES / bands) ** 0.5) // box, 1)
    for top, left in itertools.product(range(0, shape[0], side), range(0, shape[1], side)):
        y, x, reach = rows.start + top * box, columns.start + left * box, side * box
        piece = read((slice(y, min(y + reach, rows.stop)), slice(x, min(x + reach, columns.stop))))
        known = ~np.isnan(piece)
        sums, counts = (_box_sums(each, box) for each in (np.where(known, piece, 0), known))
        with np.errstate(invalid="ignore"):
            means[top : top + side, left : left + side] = sums / counts
    return means


def _box_sums(values: np.ndarray, box: int) -> np.ndarray:
    for axis in (0, 1):
        values = np.add.reduceat(values, range(0, values.shape[axis], box), axis, dtype=float)
    return values

"""From a `DataArray`'s coordinates to a `Grid`, and back."""

from collections.abc import Hashable

import numpy as np
import rioxarray  # noqa: F401  It adds the accessor `rio`.
import xarray as xr
from rasterio import Affine

from guided_sr.errors import InputError
from guided_sr.sensor.grid import Grid, Window

Dims = tuple[Hashable, ...]
"""The names of the rows and of the columns."""

_NAMES = {
    "Y": ("y", "lat", "latitude", "northing", "row", "line", "height"),
    "X": ("x", "lon", "longitude", "easting", "column", "col", "sample", "width"),
}
_EVEN = 0.01  # Of a pixel.


def spatial_dims(array: xr.DataArray) -> Dims | None:
    """Find the rows and the columns by name, or by the CF attribute `axis`."""

    def along(axis: str) -> list[Hashable]:
        declared = [dim for dim in array.dims if array[dim].attrs.get("axis") == axis]
        return declared + [dim for x in _NAMES[axis] for dim in array.dims if str(dim).lower() == x]

    rows, columns = along("Y"), along("X")
    return (rows[0], columns[0]) if rows and columns else None


def grid_of(array: xr.DataArray, dims: Dims, role: str) -> Grid | None:
    """The grid whose pixels' centres are the coordinates, if there are any."""
    if not all(dim in array.coords for dim in dims):
        placing = [name for name, x in array.coords.items() if set(dims) <= set(x.dims)]
        if placing or array.rio.crs:
            raise InputError(
                f"The {role} has {'the coordinates ' + str(placing) if placing else 'a CRS'}, but "
                f"none along {dims[0]!r} and {dims[1]!r}. Put it on a regular grid, as "
                "`.rio.reproject` does, or use it unplaced with `.reset_coords(drop=True)`."
            )
        return None
    (top, down), (left, across) = (_edge_and_step(array[dim], role) for dim in dims)
    crs = array.rio.crs.to_wkt() if array.rio.crs else ""
    return Grid((array.sizes[dims[0]], array.sizes[dims[1]]), (across, 0, left, 0, down, top), crs)


def counts_pixels(grid: Grid) -> bool:
    """Whether its coordinates only number the rows and columns, and so say nothing of its place."""
    across, _, left, _, down, top = grid.transform
    return not grid.crs and across == down == 1 and max(abs(left), abs(top)) <= 0.5


def located(result: xr.DataArray, dims: Dims, grid: Grid, like: xr.DataArray) -> xr.DataArray:
    """Give an array the coordinates and the CRS of a grid, described as those of another are."""
    across, _, left, _, down, top = grid.transform
    for dim, own, edge, step in zip(dims, like.dims, (top, left), (down, across), strict=False):
        centres = edge + step * (np.arange(result.sizes[dim]) + 0.5)
        stale = ("actual_range", "resolution", "bounds")
        attrs = {name: x for name, x in like[own].attrs.items() if name not in stale}
        result.coords[dim] = dim, centres, attrs
    if grid.crs:
        result.rio.write_crs(grid.crs, like.rio.grid_mapping, inplace=True)
        result.rio.write_transform(Affine(*grid.transform), inplace=True)
    return result


def adopt(result: xr.DataArray, dims: Dims, guide: xr.DataArray, window: Window) -> None:
    """Where a result has a guide's pixels, copy their coordinates, so that they align exactly."""
    for dim, own, part in zip(dims, guide.dims, window, strict=False):
        centres, given = result[dim].values.copy(), guide[own].values
        index = np.arange(part.start, part.stop)
        shared = (index >= 0) & (index < len(given))
        # Longitudes may be counted another way.
        if np.allclose(centres[shared], given[index[shared]], 0, abs(given[1] - given[0]) / 2):
            centres[shared] = given[index[shared]]
            result.coords[dim] = dim, centres, result[dim].attrs


def _edge_and_step(coordinate: xr.DataArray, role: str) -> tuple[float, float]:
    centres = coordinate.values
    if centres.dtype.kind in "iuf" and len(centres) > 1:
        first, last = float(centres[0]), float(centres[-1])
        step, rounding = (last - first) / (len(centres) - 1), np.spacing(np.abs(centres).max())
        error = np.abs(centres - np.linspace(first, last, len(centres))).max()
        if step and error <= _EVEN * abs(step) + rounding:
            return first - step / 2, step
    raise InputError(
        f"The {role}'s coordinate {coordinate.name!r} must be two or more evenly spaced numbers. "
        "Put it on a regular grid, as `.interp` or `.rio.reproject` does."
    )

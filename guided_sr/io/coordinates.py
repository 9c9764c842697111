"""Relate grids that may lie in different coordinate systems."""

import math

import numpy as np

from guided_sr.sensor.grid import Grid, Window


def same_crs(a: Grid, b: Grid) -> bool:
    """Whether two grids use one coordinate system. A grid that names none uses the other's."""
    from rasterio.crs import CRS

    return not a.crs or not b.crs or CRS.from_wkt(a.crs) == CRS.from_wkt(b.crs)


def pixels_across(source: Grid, destination: Grid, corners: np.ndarray) -> np.ndarray:
    """Map points, as columns and rows, from one grid to another."""
    from rasterio import warp

    x, y, ones = source.matrix @ np.vstack([corners, np.ones(corners.shape[1])])
    turn = full_turn(destination.crs or source.crs)
    if not same_crs(source, destination):
        x, y = np.array(warp.transform(source.crs, destination.crs, x, y))
        if turn and np.isfinite(x).all():  # The points may lie on both sides of the antimeridian.
            x = np.unwrap(x, period=turn)
    if turn and np.isfinite(x).all():
        x = x + turn * round((_middle(destination) - (x.min() + x.max()) / 2) / turn)
    return np.linalg.solve(destination.matrix, [x, y, ones])[:2]


def in_frame_of(grid: Grid, reference: Grid) -> Grid:
    """Return a grid as `reference` would describe it, if the two share a coordinate system.

    It then has the same CRS, and longitudes that are counted the same way.
    """
    if not same_crs(grid, reference):
        return grid
    crs, (a, b, c, *rest) = reference.crs or grid.crs, grid.transform
    if turn := full_turn(crs):
        c += turn * round((_middle(reference) - _middle(grid)) / turn)
    return Grid(grid.shape, (a, b, c, *rest), crs)


def full_turn(crs: str) -> float:
    """The period of the first coordinate: 360 for degrees of longitude, and 0 on a plane."""
    from rasterio.crs import CRS

    system = crs and CRS.from_wkt(crs)
    return round(math.tau / system.units_factor[1], 9) if system and system.is_geographic else 0


def _middle(grid: Grid) -> float:
    return float(grid.matrix[0] @ [grid.shape[1] / 2, grid.shape[0] / 2, 1])


def footprint(grid: Grid, on: Grid) -> np.ndarray:
    """The first and the last column, then row, that a grid reaches on another. NaN if none."""
    outline = np.mgrid[0 : grid.shape[1] : 9j, 0 : grid.shape[0] : 9j].reshape(2, -1)
    seen = pixels_across(grid, on, outline)
    seen[~np.isfinite(seen)] = np.nan
    return np.transpose([np.fmin.reduce(seen, axis=1), np.fmax.reduce(seen, axis=1)])


def offset_in(grid: Grid, other: Grid) -> Window | None:
    """Where a grid lies if its pixels are another's, even beyond that one's edges."""
    if not (same_crs(grid, other) and (grid := in_frame_of(grid, other)).parallel_to(other)):
        return None
    window = other.centred_in(grid)
    return (
        window
        if other.window(window).shape == grid.shape and grid.same_pixels(other.window(window))
        else None
    )


def bounds(grid: Grid) -> str:
    """Left, bottom, right and top, as `--window` takes them."""
    (left, right), (bottom, top) = footprint(grid._replace(crs=""), Grid((1, 1)))
    return f"{left:.10g} {bottom:.10g} {right:.10g} {top:.10g}"

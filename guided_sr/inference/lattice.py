"""The output grid of a georeferenced pair."""

import math
from dataclasses import replace

import numpy as np

from guided_sr.errors import InputError
from guided_sr.inference.grid import Shape, check_ratio, whole_scale
from guided_sr.io import Raster, gdal
from guided_sr.io.record import Grid
from guided_sr.resample import WHOLE, Span

_SLACK = 1e-6  # In pixels: transforms are seldom exact.


def output_lattice(target: Raster, guide: Raster | None, scale: float | None) -> tuple[Grid, Shape]:
    """Return the guide's pixels whose centres lie within the target, or the target's subdivided.

    The second holds if a scale is given, or if the guide has other axes and must be reprojected.
    """
    assert target.grid
    height, width = target.values.shape[:2]
    if guide is not None:
        assert guide.grid
        guide = replace(guide, grid=gdal.in_frame_of(guide.grid, target.grid))
        assert guide.grid
        corners = np.array([[0, width, 0, width], [0, 0, height, height]])
        seen = gdal.pixels_across(target.grid, guide.grid, corners)
        rows, columns = guide.values.shape[:2]
        if not np.all((seen.max(axis=1) > 0) & (seen.min(axis=1) < [columns, rows])):
            raise InputError("The target and the guide do not overlap on the map.")
        ratio = float(np.linalg.norm(seen[:, 1] - seen[:, 0])) / width
        if scale is None:
            check_ratio(ratio + _SLACK)
        if scale is None and spans_within(guide, target):
            (left, top), (right, bottom) = (np.ceil(seen[:, i] - 0.5 - _SLACK) for i in (0, 3))
            return guide.grid.window(
                (slice(int(top), int(bottom)), slice(int(left), int(right)))
            ), (int(bottom - top), int(right - left))
        scale = whole_scale(ratio) if scale is None else scale
    scale = check_ratio(4 if scale is None else scale)
    shape = (round(height * scale), round(width * scale))
    return target.grid.resized(shape), shape


def spans_within(outer: Raster, inner: Raster) -> tuple[Span, Span] | None:
    """Where `inner` lies, down and across, as shares of `outer`; None if their axes differ."""
    if not outer.grid or not inner.grid or not gdal.same_crs(outer.grid, inner.grid):
        return None
    (across, skew, left), (shear, down, top), _ = np.linalg.solve(
        outer.grid.matrix, inner.grid.matrix
    )
    if max(abs(skew), abs(shear)) > 1e-9 or min(across, down) <= 0:
        return None

    def span(start: float, step: float, axis: int) -> Span:
        size = outer.values.shape[axis]
        end = start + step * inner.values.shape[axis]
        whole = math.isclose(start, 0, abs_tol=1e-3) and math.isclose(end, size, abs_tol=1e-3)
        return WHOLE if whole else (float(start / size), float(end / size))

    return span(top, down, 0), span(left, across, 1)

"""The output's grid, and whether a target and a guide can show the same view."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guided_sr.errors import InputError
from guided_sr.inference.image import Image
from guided_sr.inference.settings import Settings
from guided_sr.io import coordinates
from guided_sr.sensor.grid import Grid, Shape, Window

MAX_RATIO = 64
MAX_OUTPUT_VALUES = 2**31

_DEFAULT_SCALE = 4
_INEXACT = 1e-6  # In pixels. Transforms are seldom exact.


def plain_output(target: Image, guide: Image | None, settings: Settings) -> Grid:
    """Return the output's grid for images that lie on no map."""
    size, view = guide and guide.grid.shape, settings.field_of_view
    if size and settings.motion and not view and not same_aspect(target.grid.shape, size):
        view = abs(settings.motion.linear)
    shape = (*target.grid.shape, target.bands)
    return target.grid.resized(output_shape(shape, size, settings.scale, view))


def map_output(target: Grid, guide: Grid | None, scale: float | None) -> Grid:
    """Return the guide's pixels whose centres lie within the target, or the target's subdivided.

    The second holds if a scale is given, or if the guide has other axes and must be reprojected.
    """
    if guide:
        guide = coordinates.in_frame_of(guide, target)
        if reach(target, guide) is None:
            raise InputError(
                "The target and the guide do not overlap on the map. Are they of the same scene?"
            )
        ratio = ratio_of(target, guide)
        if scale is None and ratio < 1 - _INEXACT:
            raise InputError(
                f"The guide is coarser than the target: its pixels are {1 / ratio:.3g} times as "
                "wide. Swap the two, or leave out the bands that are finer than the guide."
            )
        if scale is None and coordinates.same_crs(target, guide) and target.parallel_to(guide):
            check_ratio(ratio + _INEXACT)
            return guide.window(guide.centred_in(target))
        scale = whole_scale(ratio) if scale is None else scale
    scale = check_ratio(_DEFAULT_SCALE if scale is None else scale)
    return target.resized(tuple(round(side * scale) for side in target.shape))


def ratio_of(coarse: Grid, fine: Grid) -> float:
    """How many pixels of one map span a pixel of another, along its rows, where the two meet."""
    rows, columns = reach(fine, coarse) or coarse.whole
    x, y = (columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2
    ends = coordinates.pixels_across(coarse, fine, np.array([[x - 0.5, x + 0.5], [y, y]]))
    return float(np.linalg.norm(np.diff(ends)))


def reach(grid: Grid, on: Grid) -> Window | None:
    """The rows and columns of `on` that a map covers, or None if the two do not overlap."""
    first, last = coordinates.footprint(grid, on)[::-1].T
    first, last = np.floor(first + _INEXACT).clip(0), np.minimum(np.ceil(last - _INEXACT), on.shape)
    if not np.all(first < last):
        return None
    return np.s_[int(first[0]) : int(last[0]), int(first[1]) : int(last[1])]


def shifted(settings: Settings, output: Grid, guide: Grid) -> Settings:
    """Convert a shift from a map's own pixels to the output's."""
    if settings.shift is None:
        return settings
    return replace(settings, shift=tuple(np.divide(settings.shift, ratio_of(output, guide))))


def output_shape(
    target: Sequence[int],
    guide: Sequence[int] | None,
    scale: float | None,
    view: float | None = None,
) -> Shape:
    """Return the guide's size, or the target's times a scale.

    Args:
        target: Its height, width and bands.
        guide: Its height and width.
        scale: If given, it decides.
        view: The share of the guide's width that the target sees, if the two differ. The scale
            then is by default the guide's ratio, rounded up to 2, 4 or 8.
    """
    height, width, bands = target
    if guide is not None and view is None:
        _check_same_view(target, guide)
    if guide is not None and view is None and scale is None:
        shape, scale = (guide[0], guide[1]), min(guide[0] / height, guide[1] / width)
    else:
        if scale is None:
            scale = whole_scale(view * guide[1] / width) if guide and view else _DEFAULT_SCALE
        shape = (round(height * scale), round(width * scale)) if math.isfinite(scale) else (0, 0)
    check_ratio(scale)
    if shape[0] * shape[1] * bands > MAX_OUTPUT_VALUES:
        raise InputError(
            f"The output would hold {shape[1]}x{shape[0]}x{bands} values, and the limit is "
            f"{MAX_OUTPUT_VALUES:,}. Upscale it in parts."
        )
    return shape


def check_ratio(ratio: float) -> float:
    """Return a ratio that lies within the limits, and refuse any other."""
    if not 1 <= ratio < MAX_RATIO + 1:
        raise InputError(
            f"The output would be {ratio:g} times the target's size, and the ratio must lie "
            f"between 1 and {MAX_RATIO}. Give a scale in that range, or swap target and guide."
        )
    return ratio


def whole_scale(ratio: float) -> int:
    """Round a guide's ratio up to 2, 4 or 8."""
    return next((scale for scale in (2, 4) if ratio < scale * 1.01), 8)


def _check_same_view(target: Sequence[int], guide: Sequence[int]) -> None:
    (height, width, _), (rows, columns) = target, guide[:2]
    sizes = f"The target is {width}x{height} and the guide {columns}x{rows}"
    if same_aspect(target[:2], guide) and rows >= height and columns >= width:
        return
    if height < min(target[1:]) and same_aspect(target[1:], guide):
        raise InputError(f"{sizes}. The target looks channels-first: move its first axis last.")
    if rows < height or columns < width:
        raise InputError(f"{sizes}. The guide must be the larger: are the two swapped?")
    raise InputError(
        f"{sizes}, so they cannot show the same view. Say what share of the guide's width the "
        "target sees with --field-of-view (in Python, field_of_view), and where with --shift."
    )


def same_aspect(target: Sequence[int], guide: Sequence[int]) -> bool:
    """Whether one ratio brings the guide to within a pixel of the target, on both axes."""
    (height, width), (rows, columns) = target, guide[:2]
    return abs(rows * width - columns * height) <= max(rows, columns)

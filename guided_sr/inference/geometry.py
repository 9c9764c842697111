"""The output's grid, and whether a target and a guide can show the same view."""

import math
from collections.abc import Sequence

import numpy as np

from guided_sr.errors import InputError
from guided_sr.inference.image import Image
from guided_sr.inference.settings import Settings
from guided_sr.io import gdal
from guided_sr.sensor.grid import Grid, Shape

MAX_RATIO = 64
MAX_OUTPUT_VALUES = 2**31

_DEFAULT_SCALE = 4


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
    height, width = target.shape
    if guide:
        guide = gdal.in_frame_of(guide, target)
        corners = np.array([[0, width, 0, width], [0, 0, height, height]])
        seen = gdal.pixels_across(target, guide, corners)
        if not np.all((seen.max(axis=1) > 0) & (seen.min(axis=1) < guide.shape[::-1])):
            raise InputError("The target and the guide do not overlap on the map.")
        ratio = float(np.linalg.norm(seen[:, 1] - seen[:, 0])) / width
        if scale is None:
            check_ratio(ratio + 1e-6)  # Transforms are seldom exact.
        if scale is None and gdal.same_crs(target, guide) and target.parallel_to(guide):
            return guide.window(guide.centred_in(target))
        scale = whole_scale(ratio) if scale is None else scale
    scale = check_ratio(_DEFAULT_SCALE if scale is None else scale)
    return target.resized((round(height * scale), round(width * scale)))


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

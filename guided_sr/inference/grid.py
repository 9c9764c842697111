"""The output's size, and whether a target and a guide can show the same view."""

import math
from collections.abc import Sequence

from guided_sr.errors import InputError

Shape = tuple[int, int]

MAX_RATIO = 16
MAX_OUTPUT_VALUES = 2**31

_DEFAULT_SCALE = 4


def output_shape(target: Sequence[int], guide: Sequence[int] | None, scale: float | None) -> Shape:
    """Return `scale` times the target's size if a scale is given, and else the guide's size."""
    height, width, bands = target
    if guide is not None:
        _check_same_view(target, guide)
    if guide is not None and scale is None:
        shape, scale = (guide[0], guide[1]), min(guide[0] / height, guide[1] / width)
    else:
        scale = _DEFAULT_SCALE if scale is None else scale
        shape = (round(height * scale), round(width * scale)) if math.isfinite(scale) else (0, 0)
    if not 1 <= scale < MAX_RATIO + 1:
        raise InputError(
            f"The output would be {scale:g} times the target's size, and the ratio must lie "
            f"between 1 and {MAX_RATIO}. Give a scale in that range."
        )
    if shape[0] * shape[1] * bands > MAX_OUTPUT_VALUES:
        raise InputError(
            f"The output would hold {shape[1]}x{shape[0]}x{bands} values, and the limit is "
            f"{MAX_OUTPUT_VALUES:,}. Upscale it in parts."
        )
    return shape


def _check_same_view(target: Sequence[int], guide: Sequence[int]) -> None:
    (height, width, _), (rows, columns) = target, guide[:2]
    sizes = f"The target is {width}x{height} and the guide {columns}x{rows}"
    if _same_aspect(target[:2], guide) and rows >= height and columns >= width:
        return
    if height < min(target[1:]) and _same_aspect(target[1:], guide):
        raise InputError(f"{sizes}. The target looks channels-first: move its first axis last.")
    if rows < height or columns < width:
        raise InputError(f"{sizes}. The guide must be the larger: are the two swapped?")
    raise InputError(
        f"{sizes}, so they cannot show the same view. Crop the guide to what the target sees."
    )


def _same_aspect(target: Sequence[int], guide: Sequence[int]) -> bool:
    """Whether one ratio brings the guide to within a pixel of the target, on both axes."""
    (height, width), (rows, columns) = target, guide[:2]
    return abs(rows * width - columns * height) <= max(rows, columns)

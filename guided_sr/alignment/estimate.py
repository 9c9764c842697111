"""From two images to a verdict: search, refine, and move only on good evidence."""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.alignment.edges import Edges, edges
from guided_sr.alignment.motion import Motion
from guided_sr.alignment.refine import refine
from guided_sr.alignment.search import search
from guided_sr.alignment.warp import warp
from guided_sr.resample import resize_on_host

_MIN_SIDE = 16
_SEARCH_PIXELS = 80 * 60
_MAX_LEVEL = 2  # Each level doubles the search's resolution.
_MIN_SIGNIFICANCE = 6.2
_MIN_MARGIN = 1.3
_MIN_GAIN = 1.12
_SLIGHT_MOTION = 0.35  # In target pixels.


class Alignment(NamedTuple):
    """What `align` found."""

    verdict: Literal["moved", "in place", "unsure"]
    motion: Motion
    """The identity, unless the verdict is `moved`."""
    confidence: float
    """How far the match stands above chance, in standard deviations."""


def align(target: Float[np.ndarray, "h w bands"], guide: Float[np.ndarray, "H W c"]) -> Alignment:
    """Find the motion between a target with no holes and a guide of roughly the same view.

    It reaches shifts of 15% of the frame, zooms of 12% and rotations of about 3 degrees.
    """
    size = np.array(target.shape[:2])
    if size.min() < _MIN_SIDE:
        return Alignment("unsure", Motion(), 0.0)
    # Work at no more than twice the target's resolution, on a guide that is just as blurred.
    ratio = min(np.sqrt(_SEARCH_PIXELS / size.prod()), 1)
    finest = int(np.clip(np.log2(1.01 / ratio), 1, _MAX_LEVEL))
    shapes = [_shape(size * ratio * 2**level) for level in range(finest + 1)]
    common = _shape(np.minimum(size, shapes[-1]))
    target, guide = resize_on_host(_standardised(target), common), resize_on_host(guide, common)
    levels = [
        (edges(resize_on_host(target, shape)), resize_on_host(guide, shape)) for shape in shapes
    ]

    match = search(levels[0][0], edges(levels[0][1]))
    if match.significance < _MIN_SIGNIFICANCE or match.margin < _MIN_MARGIN:
        return Alignment("unsure", Motion(), match.significance)
    motion = Motion(match.zoom, complex(match.shift[1], match.shift[0] * size[0] / size[1]))
    for own, photo in levels:
        motion = refine(own, edges(warp(photo, motion)), motion, parallax=False)

    # Resampling costs sharpness, and edges that differ between modalities mimic a slight motion.
    # So a pair that may be registered already is left alone.
    moved = edges(warp(photo, motion))
    needed = _MIN_GAIN if motion.distance(common) > _SLIGHT_MOTION else _MIN_GAIN**2
    if _agreement(own, moved) < needed * _agreement(own, edges(photo)):
        return Alignment("in place", Motion(), match.significance)
    return Alignment("moved", refine(own, moved, motion, parallax=True), match.significance)


def _shape(size: np.ndarray) -> tuple[int, int]:
    return max(round(size[0]), 8), max(round(size[1]), 8)


def _standardised(target: np.ndarray) -> np.ndarray:
    centred = target - target.mean(axis=(0, 1), dtype=np.float64)
    return (centred / (centred.std(axis=(0, 1)) + 1e-300)).astype(np.float32)


def _agreement(a: Edges, b: Edges) -> float:
    return float(np.vdot(a, b).real)

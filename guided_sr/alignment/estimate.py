"""From two images to a verdict: search, refine, and move only on good evidence."""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr._support.threads import one_blas_thread
from guided_sr._support.tracing import refuse_tracers
from guided_sr.alignment.edges import Edges, edges
from guided_sr.alignment.motion import Motion
from guided_sr.alignment.refine import refine
from guided_sr.alignment.search import search
from guided_sr.alignment.warp import warp
from guided_sr.resample import resize_on_host

_MIN_SIDE = 16
_MIN_PIXELS_TO_REJECT = 1000  # With fewer, a registered photo often fails to stand out.
_MAX_SIDE = 640
_NARROWER_VIEWS = (0.82, 0.67, 0.55)
_SEARCH_PIXELS = 80 * 60
_MAX_LEVEL = 2  # Each level doubles the search's resolution.
_MIN_SIGNIFICANCE = 6.8
_PLAUSIBLE = 4.0  # One given place needs less evidence than the best of thousands.
_ALIKE = 0.25  # A small image, or a single edge, can agree this well and not stand out.
_MIN_MARGIN = 1.3
_MIN_GAIN = 1.28


class Alignment(NamedTuple):
    """What `align` found."""

    verdict: Literal["moved", "in place", "ambiguous", "no match", "too small"]
    motion: Motion
    """The prior, unless the verdict is `moved`."""
    confidence: float
    """How far the match stands above chance, in standard deviations."""
    estimate: Motion | None = None
    """The best motion, where the match is clear, even if it is too slight to be worth applying."""
    distance: float = 0.0
    """How far the guide was moved from the prior, on average, in target pixels."""


@one_blas_thread()
def align(
    target: Float[np.ndarray, "h w bands"],
    guide: Float[np.ndarray, "H W c"],
    prior: Motion | None = None,
) -> Alignment:
    """Find the motion between a target with no holes and a guide.

    It reaches shifts of 15% of the frame, zooms of 12% and rotations of about 3 degrees from the
    `prior`. With no prior the two are taken to show one view; if they do not match so, the target
    is tried on the guide's central 82%, 67% and 55%.
    """
    refuse_tracers(target, guide, use="pass in a guide that was aligned beforehand")
    height, width = target.shape[:2]
    start = prior or Motion()
    if min(height, width) < _MIN_SIDE:
        return Alignment("too small", start, 0.0)
    target = _standardised(target)
    shape = _shape(np.array([height, width]) * min(_MAX_SIDE / max(height, width), 1))

    def from_view(view: Motion, significance: float) -> Alignment:
        found = _align_frames(target, warp(guide, view, shape), significance)
        estimate = found.estimate and view.after(found.estimate)
        return found._replace(motion=view.after(found.motion), estimate=estimate)

    if prior is None:
        found = _align_frames(target, guide, _MIN_SIGNIFICANCE)
    else:
        found = from_view(prior, _MIN_SIGNIFICANCE)
    if prior is None and found.verdict == "no match":
        # Every further try is a further chance of an accident, so these must be clearer.
        tries = (from_view(Motion(view), _MIN_SIGNIFICANCE + 1) for view in _NARROWER_VIEWS)
        matched = (other for other in tries if other.estimate)
        found = next((other._replace(verdict="moved") for other in matched), found)
    if found.verdict == "no match" and height * width < _MIN_PIXELS_TO_REJECT:
        found = found._replace(verdict="too small")
    return found._replace(distance=found.motion.distance(start, height / width) * width)


def _align_frames(target: np.ndarray, guide: np.ndarray, significance: float) -> Alignment:
    size = np.array(target.shape[:2])
    # Work at no more than twice the target's resolution, on a guide that is just as blurred.
    ratio = min(np.sqrt(_SEARCH_PIXELS / size.prod()), 1)
    finest = int(np.clip(np.log2(1.01 / ratio), 1, _MAX_LEVEL))
    shapes = [_shape(size * ratio * 2**level) for level in range(finest + 1)]
    common = _shape(np.minimum(size, shapes[-1]))
    target, guide = resize_on_host(target, common), resize_on_host(guide, common)
    levels = [
        (edges(resize_on_host(target, shape)), resize_on_host(guide, shape)) for shape in shapes
    ]

    seen = edges(levels[0][1])
    match = search(levels[0][0], seen)
    plausible = match.unmoved >= _PLAUSIBLE or _agreement(levels[0][0], seen) > _ALIKE
    if match.significance < significance and not plausible:
        return Alignment("no match", Motion(), match.significance)
    if match.significance < significance or match.margin < _MIN_MARGIN:
        return Alignment("ambiguous", Motion(), match.significance)
    motion = Motion(match.zoom, complex(match.shift[1], match.shift[0] * size[0] / size[1]))
    for own, photo in levels:
        motion = refine(own, edges(warp(photo, motion)), motion, parallax=False)
    motion = refine(own, edges(warp(photo, motion)), motion, parallax=True)

    # Resampling costs sharpness, and edges that differ between modalities mimic a slight motion.
    # So a pair that may be registered already is left alone.
    before, after = (_agreement(own, edges(image)) for image in (photo, warp(photo, motion)))
    if after < _MIN_GAIN * before:
        return Alignment("in place", Motion(), match.significance, motion)
    return Alignment("moved", motion, match.significance, motion)


def _shape(size: np.ndarray) -> tuple[int, int]:
    return max(round(size[0]), 8), max(round(size[1]), 8)


def _standardised(target: np.ndarray) -> np.ndarray:
    centred = target - target.mean(axis=(0, 1), dtype=np.float64)
    return (centred / (centred.std(axis=(0, 1)) + 1e-300)).astype(np.float32)


def _agreement(a: Edges, b: Edges) -> float:
    return float(np.vdot(a, b).real) / a.size

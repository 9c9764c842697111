"""Correct an estimate so that degrading it gives back the measurement."""

from functools import lru_cache, partial, reduce

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float
from scipy import ndimage

from guided_sr._xla.fusion import barrier
from guided_sr.conv import depth_to_space, space_to_depth
from guided_sr.resample import (
    WHOLE,
    Matrix,
    Span,
    blur,
    inverted,
    resize_matrix,
    resize_on_host,
    separable,
    separable_on_host,
)
from guided_sr.sensor.degradation import Degradation, phase, reduction_matrix

_MISFIT_SIGMA = 2.0
_MISFIT_TOLERANCE = 1.3  # In that window, pure noise seldom exceeds its deviation by more.
_PEAK_ALLOWANCE = 4.0
_BOUNDING_ROUNDS = 4


def interpolate(
    target: Float[Array, "*batch h w c"], degradation: Degradation
) -> Float[Array, "*batch H W c"]:
    """Return the one bicubic surface that degrades to exactly `target`."""
    return separable(
        target,
        *(right_inverse(degradation.kind, n * degradation.scale, n) for n in target.shape[-3:-1]),
    )


def project(
    estimate: Float[Array, "*batch H W 1"],
    target: Float[Array, "*batch h w 1"],
    degradation: Degradation,
    noise: ArrayLike = 0.0,
) -> Float[Array, "*batch H W 1"]:
    """Correct `estimate` smoothly, until its misfit to `target` is no more than `noise` explains.

    With no noise the result degrades to exactly `target`. Under `area` it is also kept from
    overshooting any plateau of the measurement. The other degradations have overlapping kernels,
    and there some overshoot at a step belongs to the measurement itself.
    """
    degraded = degradation(estimate)
    misfit = target - degraded
    local = jnp.sqrt(blur(misfit**2, _MISFIT_SIGMA) + 1e-20)
    correction = misfit * jnp.maximum(1 - _MISFIT_TOLERANCE * noise / local, 0)
    estimate += interpolate(correction, degradation)
    if degradation.kind != "area":
        return estimate
    blocks = space_to_depth(estimate, degradation.scale)
    return depth_to_space(_bounded(blocks, degraded + correction), degradation.scale)


def project_resampled(
    result: Float[np.ndarray, "H W bands"],
    source: Float[np.ndarray, "rows columns bands"],
    target: Float[np.ndarray, "h w bands"],
    kind: str,
    spans: tuple[Span, Span],
) -> Float[np.ndarray, "H W bands"]:
    """Make a `result` that was resampled from a consistent `source` explain `target` again.

    At a fractional ratio an output pixel lies in two measurements, so `project`'s blocks do not
    exist. Under `area`, bounding and correcting then take turns. It runs on the host.
    """
    shape = (result.shape[0], result.shape[1])
    axes = list(zip(shape, target.shape[:2], spans, strict=True))
    reductions = [reduction_matrix(kind, n, m, inverted(span)) for n, m, span in axes]
    inverses = [right_inverse(kind, *axis) for axis in axes]

    def corrected(image: np.ndarray) -> np.ndarray:
        misfit = target - separable_on_host(image, *reductions)
        return image + separable_on_host(misfit, *inverses)

    if kind != "area":
        return corrected(result)
    plain = resize_on_host(source, shape, kernel="area", spans=spans)
    low, high = ndimage.minimum_filter(plain, (3, 3, 1)), ndimage.maximum_filter(plain, (3, 3, 1))
    for _ in range(_BOUNDING_ROUNDS):
        result = corrected(result.clip(low, high))
    return result


def _bounded(
    blocks: Float[Array, "*batch h w pixels"], means: Float[Array, "*batch h w 1"]
) -> Float[Array, "*batch h w pixels"]:
    """Clip each block, then restore its mean by moving all its pixels towards one bound."""
    low, high = -_ceiling(-means), _ceiling(means)
    blocks = jnp.clip(blocks, low, high)
    lost = means - jnp.mean(blocks, axis=-1, keepdims=True)
    room = jnp.where(lost > 0, high, low) - blocks
    share = jnp.abs(lost) / (jnp.abs(jnp.mean(room, axis=-1, keepdims=True)) + 1e-7)
    return blocks + jnp.minimum(share, 1) * room


def _ceiling(means: Float[Array, "*batch h w 1"]) -> Float[Array, "*batch h w 1"]:
    """The highest value that a block may hold, judged from the 5x5 measurements about it.

    Where the highest of them is level with a 2x2 square nearby, it is a plateau and nothing lies
    above it. A narrower peak may hide a sharper one, the more so the further it stands out.
    """
    padded = jnp.pad(means, [(0, 0)] * (means.ndim - 3) + [(3, 3), (3, 3), (0, 0)], "reflect")
    peak = _sliding_max(padded[..., 1:-1, 1:-1, :], 5)
    plateau = _sliding_max(-_sliding_max(-padded, 2), 6)
    return peak + _PEAK_ALLOWANCE * jnp.maximum(peak - plateau, 0)


def _sliding_max(image: Array, size: int) -> Array:
    for axis in (-3, -2):
        count = image.shape[axis] - size + 1
        shifts = (lax.slice_in_dim(image, first, first + count, axis=axis) for first in range(size))
        image = barrier(reduce(jnp.maximum, shifts))
    return image


@lru_cache(maxsize=32)
def right_inverse(kind: str, fine: int, coarse: int, span: Span = WHOLE) -> Matrix:
    """`interpolate` along one axis, at any ratio, for an output over `span` of the target."""
    enlarge = resize_matrix(coarse, fine, "bicubic", span=span, shift=phase(kind, fine / coarse))
    round_trip = reduction_matrix(kind, fine, coarse, inverted(span)) @ enlarge
    # Where the output stops short of the target's edge, the last sample cannot be told apart.
    invert = np.linalg.inv if span == WHOLE else partial(np.linalg.pinv, rtol=0.05)
    inverse = invert(round_trip.toarray())
    return enlarge @ Matrix(np.where(np.abs(inverse) < 1e-9, 0, inverse))

"""The data step: correct an estimate so that degrading it gives back the measurement.

With `A` the degradation, `S` its sampling alone and `U` the right inverse of `S`, it adds `U c` to
the estimate `x`, where

    ((1 - ridge) A U + ridge S U) c = gain (y - A x).

The gain of a sample is its weight, times the share of the local residual that noise does not
explain. The ridge limits how far the blur is undone. With no noise, the gain is the weight and the
ridge all but 0, so every sample of weight 1 is kept. The same code runs in JAX and in NumPy.
"""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from scipy import sparse

from guided_sr.imaging.psf import bell
from guided_sr.resample import (
    Matrix,
    blur_matrix,
    dct_matrix,
    filter_matrix,
    separable,
    separable_on_host,
)
from guided_sr.sensor.axis import Axis, right_inverse, shift_responses
from guided_sr.sensor.degradation import Degradation

Target = Float[Any, "*batch h w 1"]
Image = Float[Any, "*batch H W 1"]

_WINDOW_SIGMA = 2.0
_TOLERANCE = 1.3  # In that window, pure noise seldom exceeds its standard deviation by more.
_MIN_RIDGE = 1e-4  # Below it, a wide blur would amplify float32's rounding.
# Chosen on validation scenes, where the share at a blur b is seldom above 0.85 exp(-1.55 b^2).
_FINEST_SHARE, _SHARE_DECAY = 0.85, 1.55
_EXCESS_GAIN, _STATED_NOISE = 4.0, 0.7


def interpolate(target: Target, degradation: Degradation) -> Image:
    """Return the one bicubic surface whose samples are `target`. It undoes no blur."""
    return _separable(target, *map(right_inverse, degradation.axes(target.shape[-3:-1])))


def data_step(
    estimate: Image, target: Target, degradation: Degradation, noise: Any = 0.0, weights: Any = 1.0
) -> Image:
    """Correct one band, which is standardised like its `noise`."""
    xp = estimate.__array_namespace__()
    residual = weights * (target - (degradation.on_host if xp is np else degradation)(estimate))
    tolerance = _TOLERANCE * local_noise(target, degradation, noise)
    residual *= xp.maximum(1 - tolerance / _local_rms(residual), 0)
    return estimate + interpolate(
        deconvolve(residual, degradation, ridge(degradation, noise)), degradation
    )


def local_noise(target: Target, degradation: Degradation, noise: Any) -> Any:
    """The noise at each sample. A camera's own processing leaves most of it along the edges.

    Behind a PSF, a scene's finest diagonal detail is a known share of the next coarser. Any more
    than that is noise, or an edge that is sharper than the PSF allows. Neither must be deblurred.
    """
    if degradation.blur is None:
        return noise
    second = [_second_difference(size) for size in target.shape[-3:-1]]
    coarser = _separable(target, *second)
    finest = _separable(coarser, *second) * (36 / 70)  # White noise keeps its level here too.
    xp, (blur, _, displacement) = target.__array_namespace__(), degradation.shaped()
    expected = _FINEST_SHARE * xp.exp(-_SHARE_DECAY * blur**2) * _local_rms(coarser)
    excess = _local_rms(finest) - expected - _STATED_NOISE * noise
    applies = noise * blur * (1 - displacement) > 0  # Ragged edges are declared already.
    # A chequerboard is all finest detail, but no noise exceeds the target's own variation.
    variation = _local_rms(target - _local_mean(target))
    return xp.maximum(noise, applies * xp.minimum(_EXCESS_GAIN * excess, variation))


def ridge(degradation: Degradation, noise: Any) -> Any:
    """From 0 to 1. Where there is noise, a wide PSF is not known exactly either."""
    level = 4 * noise + 2 * degradation.shaped()[0] ** 4 * (noise > 0)
    return level / (1 + level) + _MIN_RIDGE


def deconvolve(target: Target, degradation: Degradation, share: Any) -> Target:
    """Solve the module's equation for `c`, given its right side and its ridge, `share`.

    With mirrored borders the DCT diagonalises it, exactly so for a Gaussian at a whole ratio.
    """
    if not degradation.spreads:
        return target
    axes, (width, aliasing, _) = degradation.axes(target.shape[-3:-1]), degradation.shaped()

    def transfer(blur: Any) -> Any:
        down, across = (_transfer(axis, blur, aliasing) for axis in axes)
        return down * across.swapaxes(-3, -2)

    if degradation.kernel is not None:
        return _by_iteration(target, degradation, share)
    gains = (1 - share) * transfer(width) + share * transfer(0.0)
    rows, columns = (dct_matrix(axis.samples) for axis in axes)
    return _separable(_separable(target, rows, columns) / gains, rows.T, columns.T)


def _by_iteration(target: Target, degradation: Degradation, share: Any) -> Target:
    sharp = replace(degradation, blur=None, kernel=None)

    def system(coefficients: Target) -> Target:
        image = interpolate(coefficients, degradation)
        return (1 - share) * degradation(image) + share * sharp(image)

    return jax.scipy.sparse.linalg.gmres(system, target, tol=1e-6, restart=30, maxiter=3)[0]


def _transfer(axis: Axis, blur: Any, aliasing: Any) -> Float[Any, "*batch n 1 1"]:
    shifts, own = shift_responses(axis, axis.kind)
    points = shift_responses(axis, "bilinear")[1]
    scale = round(1 / (shifts[1] - shifts[0]))
    taps = bell((shifts * scale).astype(np.float32)[:, None], blur * scale)
    responses = own.T[..., None] + aliasing * (points - own).T[..., None]
    return (taps * responses).sum(axis=-2, keepdims=True) / taps.sum(axis=-2, keepdims=True)


def _local_mean(image: Target) -> Target:
    return _separable(image, *(blur_matrix(size, _WINDOW_SIGMA) for size in image.shape[-3:-1]))


def _local_rms(image: Target) -> Target:
    return image.__array_namespace__().sqrt(_local_mean(image**2) + 1e-20)


def _second_difference(size: int) -> Matrix:
    """Scaled so that white noise keeps its level."""
    smoothing = filter_matrix(size, np.arange(size), lambda x: 2.0 - x, 1)
    return (Matrix(sparse.eye_array(size)) - smoothing) * (4 / 6**0.5)


def _separable(image: Any, rows: Matrix, columns: Matrix) -> Any:
    return (separable_on_host if isinstance(image, np.ndarray) else separable)(image, rows, columns)

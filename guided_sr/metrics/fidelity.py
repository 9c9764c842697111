"""Errors and similarities between an image and its reference."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike

from guided_sr.errors import InputError
from guided_sr.metrics.operands import Scores, prepared
from guided_sr.resample import Matrix, blur_matrix, filter_matrix, separable

_IMAGE = (-3, -2, -1)
_SSIM_SIGMA, _SSIM_RADIUS = 1.5, 5


@jax.jit(static_argnames="border")
def rmse(a: ArrayLike, b: ArrayLike, *, border: int = 0, mask: ArrayLike | None = None) -> Scores:
    """Root mean square error, in the images' unit."""
    a, b, mask = prepared(a, b, border, mask)
    return jnp.sqrt(jnp.mean((a - b) ** 2, _IMAGE, where=mask))


@jax.jit(static_argnames="border")
def mae(a: ArrayLike, b: ArrayLike, *, border: int = 0, mask: ArrayLike | None = None) -> Scores:
    """Mean absolute error, in the images' unit."""
    a, b, mask = prepared(a, b, border, mask)
    return jnp.mean(jnp.abs(a - b), _IMAGE, where=mask)


def psnr(
    a: ArrayLike,
    b: ArrayLike,
    *,
    data_range: ArrayLike,
    border: int = 0,
    mask: ArrayLike | None = None,
) -> Scores:
    """Peak signal-to-noise ratio in decibels, with the error pooled over bands."""
    return 20 * jnp.log10(data_range / rmse(a, b, border=border, mask=mask))


@jax.jit(static_argnames=("border", "pool"))
def ssim(
    a: ArrayLike,
    b: ArrayLike,
    *,
    data_range: ArrayLike,
    border: int = 0,
    mask: ArrayLike | None = None,
    pool: bool = False,
) -> Scores:
    """Structural similarity (Wang et al., 2004) in an 11x11 Gaussian window, averaged over bands.

    Windows that cross the edge or touch a masked pixel do not count. With `pool`, both images are
    first averaged down by `round(min(height, width) / 256)`, as the authors' `ssim.m` does.
    """
    a, b, mask = prepared(a, b, border, mask)
    height, width = a.shape[-3:-1]
    if min(height, width) <= 2 * _SSIM_RADIUS:
        raise InputError(f"SSIM needs at least 11x11 pixels, not {width}x{height}.")
    missing = (~mask).astype(a.dtype)
    factor = int(min(height, width) / 256 + 0.5) if pool else 1
    if factor > 1:
        pooling = _pooling(height, factor), _pooling(width, factor)
        a, b, missing = (separable(image, *pooling) for image in (a, b, missing))
    window = [blur_matrix(n, _SSIM_SIGMA)[_SSIM_RADIUS:-_SSIM_RADIUS] for n in a.shape[-3:-1]]

    # Variances are taken about the image's mean, or an offset such as kelvin's would swamp them.
    unit = jnp.expand_dims(jnp.asarray(data_range, a.dtype), _IMAGE)
    level = jnp.mean(b, _IMAGE, keepdims=True, where=missing == 0)
    a, b = (a - level) / unit, (b - level) / unit
    mean_a, mean_b = separable(a, *window), separable(b, *window)
    variances = separable(a**2 + b**2, *window) - mean_a**2 - mean_b**2
    mismatch = separable((a - b) ** 2, *window) - (mean_a - mean_b) ** 2
    levels = (mean_a + level / unit) ** 2 + (mean_b + level / unit) ** 2
    brightness = 1 - (mean_a - mean_b) ** 2 / (levels + 0.01**2)
    structure = 1 - mismatch / (variances + 0.03**2)
    return jnp.mean(brightness * structure, _IMAGE, where=separable(missing, *window) == 0)


@jax.jit(static_argnames="border")
def sam(a: ArrayLike, b: ArrayLike, *, border: int = 0, mask: ArrayLike | None = None) -> Scores:
    """Mean angle between the two spectra of each pixel, in degrees. Black pixels do not count."""
    a, b, mask = prepared(a, b, border, mask)
    norm_a, norm_b = (jnp.linalg.norm(x, axis=-1, keepdims=True) for x in (a, b))
    # The chord keeps small angles exact, where an arc cosine would round them to zero.
    chord = jnp.linalg.norm(a / norm_a - b / norm_b, axis=-1, keepdims=True)
    counted = jnp.all(mask, axis=-1, keepdims=True) & (norm_a > 0) & (norm_b > 0)
    return jnp.degrees(jnp.mean(2 * jnp.arcsin(jnp.minimum(chord / 2, 1)), _IMAGE, where=counted))


@jax.jit(static_argnames="border")
def ergas(
    estimate: ArrayLike,
    truth: ArrayLike,
    *,
    scale: float,
    border: int = 0,
    mask: ArrayLike | None = None,
) -> Scores:
    """Wald's relative global error: each band's RMSE over its true mean, times `100 / scale`."""
    estimate, truth, mask = prepared(estimate, truth, border, mask)
    errors = jnp.mean((estimate - truth) ** 2, (-3, -2), where=mask)
    return 100 / scale * jnp.sqrt(jnp.mean(errors / jnp.mean(truth, (-3, -2), where=mask) ** 2, -1))


@jax.jit(static_argnames="border")
def hot_spot_error(
    estimate: ArrayLike,
    truth: ArrayLike,
    *,
    share: float = 0.01,
    border: int = 0,
    mask: ArrayLike | None = None,
) -> Scores:
    """Mean absolute error over the `share` of pixels that are truly hottest."""
    estimate, truth, mask = prepared(estimate, truth, border, mask)
    threshold = jnp.nanquantile(jnp.where(mask, truth, jnp.nan), 1 - share, _IMAGE, keepdims=True)
    return mae(estimate, truth, mask=mask & (truth >= threshold))


def _pooling(size: int, factor: int) -> Matrix:
    """MATLAB's box filter, which leans forwards when even, at every `factor`-th pixel."""
    centres = np.arange(0, size, factor) + (1 - factor % 2) / 2
    return filter_matrix(size, centres, np.ones_like, (factor - 1) / 2)

"""Scores of a sharpened image at full resolution, where there is no truth.

Whatever is compared at the target's resolution is first interpolated to the estimate's, as in the
pansharpening toolboxes. NaN marks a missing value in any of the images.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from guided_sr.errors import InputError
from guided_sr.metrics.operands import Scores
from guided_sr.metrics.quality_index import BLOCK, q2n, q_index
from guided_sr.sensor.degradation import Degradation


@jax.jit(static_argnames="block")
def d_lambda(
    estimate: ArrayLike, target: ArrayLike, *, degradation: Degradation, block: int = BLOCK
) -> Scores:
    """Khan's spectral distortion: 1 less the Q2n of the degraded estimate against the target."""
    degraded = _through(_with_bands(estimate), degradation, degradation.enlarge)
    measured = _through(_with_bands(target), degradation.enlarge)
    return 1 - q2n(degraded, measured, block=block, mask=_known(degraded, measured))


@jax.jit(static_argnames="block")
def d_s(
    estimate: ArrayLike,
    target: ArrayLike,
    pan: ArrayLike,
    *,
    degradation: Degradation,
    block: int = BLOCK,
) -> Scores:
    """Alparone's spatial distortion: how far each band's Q with the pan changes between scales.

    `pan` is one band on the estimate's pixels. Q depends on levels, so give it the target's unit.
    """
    estimate, pan = _with_bands(estimate), _with_bands(pan)
    if pan.shape != (*estimate.shape[:-1], 1):
        raise InputError(f"The pan must have shape {(*estimate.shape[:-1], 1)}, not {pan.shape}.")
    pan = jnp.broadcast_to(pan, estimate.shape)
    measured = _through(_with_bands(target), degradation.enlarge)
    soft = _through(pan, degradation, degradation.enlarge)
    mask = _known(estimate, measured, soft)
    fine, coarse = (
        q_index(*pair, block=block, mask=mask) for pair in ((estimate, pan), (measured, soft))
    )
    return jnp.abs(fine - coarse).mean(-1)


def hqnr(
    estimate: ArrayLike,
    target: ArrayLike,
    pan: ArrayLike,
    *,
    degradation: Degradation,
    block: int = BLOCK,
) -> Scores:
    """Hybrid quality with no reference, `(1 - d_lambda) (1 - d_s)`. The best is 1."""
    spectral = d_lambda(estimate, target, degradation=degradation, block=block)
    return (1 - spectral) * (1 - d_s(estimate, target, pan, degradation=degradation, block=block))


def _with_bands(image: ArrayLike) -> Array:
    return jnp.atleast_3d(jnp.asarray(image, jnp.result_type(image, jnp.float32)))


def _through(image: Array, *operators: Callable[[Array], Array]) -> Array:
    """Apply linear operators. A missing value spoils only the pixels that draw on it."""
    missing = jnp.isnan(image)
    for operator in operators:
        image = operator(jnp.where(missing, 0, image))
        missing = jnp.abs(operator(missing.astype(image.dtype))) > 1e-6
    return jnp.where(missing, jnp.nan, image)


def _known(*images: Array) -> Array:
    if len({image.shape for image in images}) > 1:
        raise InputError(
            f"The estimate has shape {images[0].shape}, but the target and the degradation "
            f"give {images[1].shape}."
        )
    return ~jnp.isnan(jnp.stack(images)).any(0)

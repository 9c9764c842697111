"""Ways to change a regression's fit, among which the network chooses at each target pixel."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.imaging import channels, differences
from guided_sr.models import regression
from guided_sr.models.hybrid.features import WINDOW_SIGMA
from guided_sr.models.normalisation import TARGET_FLOOR
from guided_sr.resample import blur
from guided_sr.sensor.degradation import Degradation

SHARES = 12

_GENTLE = 0.25  # A whole share of these changes would be far too much.


def change(
    fit: regression.Fit,
    study: regression.Study,
    shares: Float[Array, "n h w 12"],
    degradation: Degradation,
) -> Float[Array, "n H W 1"]:
    """Move towards simpler fits, do the same for the finest detail apart, and shift.

    The simpler fits are each colour alone, and the coefficients of the neighbours that fit best.
    They amplify the photo's noise less, which matters most where the target cannot vouch for it.
    """
    confidence = 1 / (blur(fit.residual**2, WINDOW_SIGMA) + TARGET_FLOOR**2)
    neighbours = blur(confidence * fit.coefficients, WINDOW_SIGMA) / blur(confidence, WINDOW_SIGMA)

    def blend(shares: Array) -> Array:
        own, alone, near = shares[0], shares[1:4], shares[4]
        kept = (_GENTLE * own - near - sum(alone)) * fit.coefficients
        towards = jnp.concatenate([jnp.zeros_like(alone), alone]) * fit.slopes + near * neighbours
        return regression.weighted(study.detail, kept + towards, degradation)

    plain, finest, shift = jnp.split(channels.first(shares), [5, 10])
    moved = regression.weighted(differences.gradient(fit.detail), _GENTLE * shift, degradation)
    return blend(plain) + differences.laplacian(blend(_GENTLE * finest)) + moved

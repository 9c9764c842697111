"""Ways to change a regression's fit, among which the network chooses at each target pixel."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.imaging import channels, differences
from guided_sr.models import regression
from guided_sr.models.hybrid.features import WINDOW_SIGMA
from guided_sr.models.normalisation import TARGET_FLOOR
from guided_sr.resample import blur
from guided_sr.sensor.degradation import Degradation

WEIGHTS = 12

_GENTLE = 0.25  # A whole unit of these changes would be far too much.


def change(
    fit: regression.Fit,
    guide: regression.GuideFeatures,
    weights: Float[Array, "n h w 12"],
    degradation: Degradation,
) -> Float[Array, "n H W 1"]:
    """Move towards simpler fits, do the same for the finest detail apart, and shift.

    The simpler fits are each colour alone, and the coefficients of the neighbours that fit best.
    They amplify the photo's noise less, which matters most where the target cannot vouch for it.
    """
    confidence = 1 / (blur(fit.residual**2, WINDOW_SIGMA) + TARGET_FLOOR**2)
    neighbours = blur(confidence * fit.coefficients, WINDOW_SIGMA) / blur(confidence, WINDOW_SIGMA)

    def blend(weights: Array) -> Array:
        own, alone, near = weights[0], weights[1:4], weights[4]
        kept = (_GENTLE * own - near - sum(alone)) * fit.coefficients
        chosen = jnp.pad(alone, [(3, len(fit.slopes) - 6)] + [(0, 0)] * 4)
        towards = chosen * fit.slopes + near * neighbours
        return regression.weighted(guide.detail, kept + towards, degradation)

    plain, finest, shift = jnp.split(channels.first(weights), [5, 10])
    moved = regression.weighted(differences.gradient(fit.detail), _GENTLE * shift, degradation)
    return blend(plain) + differences.laplacian(blend(_GENTLE * finest)) + moved

"""Local linear regression of a target's detail on a guide's, fitted where both are known."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr import colour, consistency
from guided_sr.degradation import Degradation
from guided_sr.resample import blur

# Chosen on CAVE's training scenes. Ridges are shares of each feature's local variance.
_HIGH_PASS_SIGMA = 0.6
_WINDOW_SIGMA = 1.4
_TRIAL_RIDGE = 5e-4
_MIN_RIDGE = 5e-5
_RIDGE = 0.3
_GUIDE_NOISE = 3e-4


class Fit(NamedTuple):
    """What the guide predicts, and how well it explained the measurement."""

    detail: Float[Array, "*batch H W 1"]
    """To add to the interpolated target."""
    residual: Float[Array, "*batch h w 1"]
    """The part of the target's high-pass that the guide does not explain."""
    guide_detail: Float[Array, "*batch H W features"]
    """What the degradation removes from each colour, as stored and then in linear light."""


def fit(
    target: Float[Array, "*batch h w 1"],
    guide: Float[Array, "*batch H W channels"],
    degradation: Degradation,
) -> Fit:
    """Fit at the target's resolution, and apply the coefficients at the guide's.

    About each target pixel, the coefficients `c` minimise `|w (t - G c)|^2 + ridge |c|^2`, where
    `t` and `G` are the high-passed target and degraded guide, and `w` is a Gaussian window. A
    trial fit sets the ridge: the less of the target it explains, the less is taken from the guide.
    """
    features = jnp.concatenate([guide, colour.linear_light(guide)], axis=-1)
    reduced = degradation(features)
    g, t = (jnp.moveaxis(x - blur(x, _HIGH_PASS_SIGMA), -1, 0) for x in (reduced, target))
    rows, columns = np.triu_indices(len(g))
    position = np.zeros((len(g), len(g)), int)
    position[rows, columns] = position[columns, rows] = range(len(rows))
    covariance = _windowed(g[rows] * g[columns])[position]
    cross, power = _windowed(g * t), _windowed(t * t)[0]

    trial = _solve(covariance, cross, _TRIAL_RIDGE)
    unexplained = jnp.clip(1 - jnp.sum(trial * cross, axis=0) / (power + 1e-12), 1e-6, 1)
    coefficients = _solve(covariance, cross, _MIN_RIDGE + _RIDGE * unexplained)

    guide_detail = features - consistency.interpolate(reduced, degradation)
    enlarged = degradation.enlarge(jnp.moveaxis(coefficients, 0, -1), "linear")
    residual = t[0] - jnp.sum(coefficients * g, axis=0)
    detail = colour.channel_sum(enlarged * guide_detail)
    return Fit(detail, residual[..., None], guide_detail)


def _windowed(planes: Array) -> Array:
    return blur(planes[..., None], _WINDOW_SIGMA)[..., 0]


def _solve(
    covariance: Float[Array, "k k *pixels"], cross: Float[Array, "k *pixels"], ridge: Array | float
) -> Float[Array, "k *pixels"]:
    """Gauss-Jordan elimination on all pixels at once; a library call would loop over them."""
    size = len(cross)
    identity = np.eye(size, dtype=np.float32).reshape(size, size, *[1] * (cross.ndim - 1))
    damped = covariance + identity * (ridge * covariance + _GUIDE_NOISE**2)
    system = jnp.concatenate([damped, cross[:, None]], axis=1)
    for pivot in range(size):
        row = system[pivot, 1:] / system[pivot, 0]
        system = jnp.where(identity[:, pivot, None], row, system[:, 1:] - system[:, :1] * row)
    return system[:, 0]

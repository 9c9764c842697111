"""Local linear regression of a target's detail on a guide's, fitted where both are known."""

from collections.abc import Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr import colour
from guided_sr._xla.fusion import barrier
from guided_sr.imaging import channels
from guided_sr.resample import blur
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation

# Chosen on CAVE's training scenes. Ridges are shares of each feature's local variance.
_HIGH_PASS_SIGMA = 0.6
_WINDOW_SIGMA = 1.4
_TRIAL_RIDGE = 5e-4
_MIN_RIDGE = 5e-5
_RIDGE = 0.3
_GUIDE_NOISE = 3e-4


class GuideFeatures(NamedTuple):
    """What `fit` needs of a guide: its colours, the same in linear light, and any other bands."""

    detail: Float[Array, "features *batch H W 1"]
    """What the degradation removes."""
    reduced: Float[Array, "features *batch h w 1"]
    high_pass: Float[Array, "features *batch h w 1"]
    covariance: Float[Array, "features features *batch h w 1"]


class Fit(NamedTuple):
    """What the guide predicts, and how well it explained the measurement."""

    detail: Float[Array, "*batch H W 1"]
    """To add to the interpolated target."""
    power: Float[Array, "*batch h w 1"]
    """Of the target's high-pass, in the window."""
    residual: Float[Array, "*batch h w 1"]
    """The part of that high-pass that the guide does not explain."""
    coefficients: Float[Array, "features *batch h w 1"]
    slopes: Float[Array, "features *batch h w 1"]
    """The coefficient that each feature would get if it were the only one."""
    correlations: Float[Array, "features *batch h w 1"]


def guide_features(
    guide: Float[Array, "*batch H W channels"], degradation: Degradation, wide: float = 0.0
) -> GuideFeatures:
    """Do the work that all bands of a target share."""
    colours = channels.first(colour.rgb(guide) if guide.shape[-1] > 3 else guide)
    others = (band[None] for band in colour.beyond_rgb(guide))
    features = jnp.concatenate([colours, colour.linear_light(colours), *others])
    reduced = degradation(features)
    high_pass = _high_pass(reduced)
    rows, columns = np.triu_indices(len(features))
    position = np.zeros((len(features), len(features)), int)
    position[rows, columns] = position[columns, rows] = range(len(rows))
    covariance = _windowed(high_pass[rows] * high_pass[columns], wide)[position]
    detail = features - consistency.interpolate(reduced, degradation)
    return GuideFeatures(detail, reduced, high_pass, covariance)


def fit(
    target: Float[Array, "*batch h w 1"],
    guide: GuideFeatures,
    degradation: Degradation,
    wide: float = 0.0,
) -> Fit:
    """Fit at the target's resolution, and apply the coefficients at the guide's.

    About each target pixel, the coefficients `c` minimise `|w (t - G c)|^2 + ridge |c|^2`, where
    `t` and `G` are the high-passed target and degraded guide, and `w` is a Gaussian window. A
    trial fit sets the ridge: the less of the target it explains, the less is taken from the guide.
    A share `wide` of the window is three times as wide, as it was for `guide_features`.
    """
    high_pass = _high_pass(target)
    cross = _windowed(guide.high_pass * high_pass, wide)
    power = _windowed(high_pass**2, wide) + 1e-12
    trial = _solve(guide.covariance, cross, _TRIAL_RIDGE)
    unexplained = jnp.clip(1 - channels.dot(trial, cross) / power, 1e-6, 1)
    coefficients = _solve(guide.covariance, cross, _MIN_RIDGE + _RIDGE * unexplained)
    variances = jnp.stack([row[i] for i, row in enumerate(guide.covariance)]) + _GUIDE_NOISE**2
    return Fit(
        detail=weighted(guide.detail, coefficients, degradation),
        power=power,
        residual=high_pass - channels.dot(coefficients, guide.high_pass),
        coefficients=coefficients,
        slopes=cross / variances,
        correlations=cross / jnp.sqrt(variances * power),
    )


def weighted(
    details: Iterable[Float[Array, "*batch H W 1"]],
    coefficients: Float[Array, "features *batch h w 1"],
    degradation: Degradation,
) -> Float[Array, "*batch H W 1"]:
    """Add up fine details, by weights that are given at the target's resolution."""
    return barrier(channels.dot(degradation.enlarge(coefficients, "linear"), details))


def restore(
    target: Float[Array, "*batch h w 1"], guide: GuideFeatures, degradation: Degradation
) -> Float[Array, "*batch H W 1"]:
    """Return the interpolated target with the detail that `fit` predicts."""
    return consistency.interpolate(target, degradation) + fit(target, guide, degradation).detail


def _windowed(image: Array, wide: float) -> Array:
    near = blur(image, _WINDOW_SIGMA)
    return near + wide * (blur(image, 3 * _WINDOW_SIGMA) - near) if wide else near


def _high_pass(image: Array) -> Array:
    return image - blur(image, _HIGH_PASS_SIGMA)


def _solve(
    covariance: Float[Array, "k k *pixels"], cross: Float[Array, "k *pixels"], ridge: Array | float
) -> Float[Array, "k *pixels"]:
    """Gaussian elimination on all pixels at once; a library call would loop over them."""
    size = len(cross)
    identity = np.eye(size, dtype=np.float32).reshape(size, size, *[1] * (cross.ndim - 1))
    damped = covariance + identity * (ridge * covariance + _GUIDE_NOISE**2)
    system, rows = jnp.concatenate([damped, cross[:, None]], axis=1), []
    for _ in range(size):
        rows.append(system[0, 1:] / system[0, 0])
        system = system[1:, 1:] - system[1:, :1] * rows[-1]
    solution = [rows.pop()[0]]
    for row in reversed(rows):
        solution.insert(0, row[-1] - channels.dot(row[:-1], solution))
    return jnp.stack(solution)

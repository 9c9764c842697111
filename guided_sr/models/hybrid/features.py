"""The network's inputs. None of it changes with the target's unit."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr import colour
from guided_sr.imaging import channels, differences, psf
from guided_sr.models import regression
from guided_sr.models.normalisation import GUIDE_FLOOR, TARGET_FLOOR, local_statistics
from guided_sr.resample import blur
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation

WINDOW_SIGMA = 1.5
WIDE_SIGMA = 3.0

_MIN_RESIDUAL_SCALE = 0.1  # Of the local deviation, so that a perfect fit can be corrected too.
_MIN_RIDGE = 0.08
_TYPICAL_NOISE = 0.05


class GuideFeatures(NamedTuple):
    """All that follows from the guide alone."""

    regressors: regression.GuideFeatures
    normalised: Float[Array, "3 n H W 1"]
    mean: Float[Array, "n h w 3"]
    deviation: Float[Array, "n h w 1"]
    contrast: Float[Array, "n h w 1"]
    """The deviation, with that of the detail which is finer than a target pixel."""
    orientation: Float[Array, "n h w 2"]


class Features(NamedTuple):
    """The network's inputs, each of about unit size, and the unit of its corrections."""

    fine: Float[Array, "5 n H W 1"]
    coarse: Float[Array, "n h w 5"]
    evidence: Float[Array, "n h w 9"]
    """Local edge agreement, colour correlations and the sharpness of the target."""
    residual_scale: Float[Array, "n h w 1"]
    """How much the regression leaves unexplained."""


class SensorFeatures(NamedTuple):
    """What the network is told of the sensor."""

    summary: Float[Array, "n 1 1 6"]
    """The PSF, the aliasing, the displacement and the noise."""
    maps: Float[Array, "n h w 7"]
    corrections: Float[Array, "4 n h w 1"]
    """Changes to the target, which the network mixes: one deblurs it, and others denoise it."""
    gain: Float[Array, "n 1 1 1"]
    """Blur and displacement hide much of an edge from the regression's residual."""


def of_guide(guide: Float[Array, "n H W channels"], degradation: Degradation) -> GuideFeatures:
    """Do the guide's share of the work."""
    guide = guide if guide.shape[-1] > 3 else colour.rgb(guide)
    regressors = regression.guide_features(guide, degradation)
    reduced, detail = channels.last(regressors.reduced[:3]), regressors.detail[:3]
    mean, deviation = local_statistics(reduced, GUIDE_FLOOR)
    texture = Degradation("area", degradation.scale)(channels.dot(detail, detail) / 3)
    contrast = jnp.sqrt(blur(texture, WINDOW_SIGMA) + deviation**2)
    centred = channels.first(colour.rgb(guide)) - degradation.enlarge(
        channels.first(mean), "linear"
    )
    normalised = centred / degradation.enlarge(contrast, "linear")
    orientation = differences.orientation(reduced, deviation)
    return GuideFeatures(regressors, normalised, mean, deviation, contrast, orientation)


def of_pair(
    target: Float[Array, "n h w 1"],
    smooth: Float[Array, "n H W 1"],
    noise: Float[Array, "n #h #w 1"],
    guide: GuideFeatures,
    fit: regression.Fit,
    degradation: Degradation,
) -> Features:
    """Gather the features for one band, whose interpolation is `smooth`."""
    mean, deviation = local_statistics(target, TARGET_FLOOR)
    residual_scale = jnp.sqrt(
        4 * blur(fit.residual**2, WINDOW_SIGMA) + (_MIN_RESIDUAL_SCALE * deviation) ** 2
    )
    own = jnp.stack([smooth - degradation.enlarge(mean, "linear"), fit.detail])
    fine = [own / degradation.enlarge(deviation, "linear"), guide.normalised]
    coarse = [
        fit.residual / residual_scale,
        jnp.log(residual_scale / deviation),
        jnp.log(guide.contrast / guide.deviation),
        jnp.log(guide.contrast / GUIDE_FLOOR) / 4,
        noise / (noise + deviation),
    ]
    shared = colour.channel_sum(differences.orientation(target, deviation) * guide.orientation)
    evidence = [
        5 * blur(shared, WINDOW_SIGMA),
        8 * blur(shared, WIDE_SIGMA),
        jnp.log(fit.power / deviation**2 + 0.01) + 1.5,
        *fit.correlations[3:6],
        4 * guide.mean - 1,
    ]
    return Features(
        jnp.concatenate(fine),
        jnp.concatenate(coarse, -1),
        jnp.concatenate(evidence, -1),
        residual_scale,
    )


def of_sensor(
    target: Float[Array, "n h w 1"],
    noise: Float[Array, "n 1 1 1"],
    local_noise: Float[Array, "n #h #w 1"],
    weights: Float[Array, "n h w 1"],
    residual_scale: Float[Array, "n h w 1"],
    degradation: Degradation,
) -> SensorFeatures:
    """Describe one band's sensor. A PSF of any shape is described as a Gaussian as wide."""
    width, aliasing, displacement = (jnp.broadcast_to(x, noise.shape) for x in degradation.shaped())
    if degradation.kernel is not None:
        width = jnp.hypot(width, psf.width(degradation.kernel) / degradation.scale)
    gaussian = Degradation(degradation.kind, degradation.scale, width[:, 0, 0], aliasing[:, 0, 0])
    deblurring = jnp.zeros_like(target)
    if degradation.spreads:
        ridge = 4 * noise + 0.1 * width**2 + _MIN_RIDGE
        deblurring = consistency.deconvolve(target, gaussian, ridge / (1 + ridge)) - target
    mean, deviation = local_statistics(target, TARGET_FLOOR)
    level = noise / (noise + _TYPICAL_NOISE)
    summary = [2 * width, width**2, aliasing, displacement, 2 * level, width * level]
    denoising = blur(target, 0.6) - target
    maps = [
        deblurring / deviation,
        (target - mean) / deviation,
        denoising / (local_noise + residual_scale),
        local_noise / (local_noise + residual_scale),
        2 * local_noise / (local_noise + deviation / 10),
        2 - 2 * weights,
        2 - 2 * blur(weights, WINDOW_SIGMA),
    ]
    corrections = jnp.stack([residual_scale, deblurring, denoising, blur(mean, 1.5) - mean])
    gain = 1 + 2 * width**2 + 2 * displacement
    return SensorFeatures(
        jnp.concatenate(summary, -1), jnp.concatenate(maps, -1), corrections, gain
    )

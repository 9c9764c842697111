"""What the network is shown. None of it changes with the target's unit."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr import colour
from guided_sr.imaging import channels, differences
from guided_sr.models import regression
from guided_sr.models.normalisation import GUIDE_FLOOR, TARGET_FLOOR, local_statistics
from guided_sr.resample import blur
from guided_sr.sensor.degradation import Degradation

WINDOW_SIGMA = 1.5
WIDE_SIGMA = 3.0

_MIN_DOUBT = 0.1  # Of the local deviation: the network's say where the regression fits perfectly.


class Photo(NamedTuple):
    """All that follows from the guide alone."""

    study: regression.Study
    normalised: Float[Array, "3 n H W 1"]
    mean: Float[Array, "n h w 3"]
    deviation: Float[Array, "n h w 1"]
    contrast: Float[Array, "n h w 1"]
    """The deviation, with that of the detail which is finer than a target pixel."""
    orientation: Float[Array, "n h w 2"]


class Clues(NamedTuple):
    """The network's inputs, each of about unit size, and the unit of its corrections."""

    fine: Float[Array, "5 n H W 1"]
    coarse: Float[Array, "n h w 5"]
    evidence: Float[Array, "n h w 9"]
    """Whether the two images share edges and colours, and how sharp the target is."""
    doubt: Float[Array, "n h w 1"]
    """How much the regression leaves unexplained."""


def of_photo(guide: Float[Array, "n H W channels"], degradation: Degradation) -> Photo:
    """Do the guide's share of the work."""
    guide = colour.rgb(guide)
    study = regression.study(guide, degradation)
    reduced, detail = channels.last(study.reduced[:3]), study.detail[:3]
    mean, deviation = local_statistics(reduced, GUIDE_FLOOR)
    texture = Degradation("area", degradation.scale)(channels.dot(detail, detail) / 3)
    contrast = jnp.sqrt(blur(texture, WINDOW_SIGMA) + deviation**2)
    centred = channels.first(guide) - degradation.enlarge(channels.first(mean), "linear")
    normalised = centred / degradation.enlarge(contrast, "linear")
    orientation = differences.orientation(reduced, deviation)
    return Photo(study, normalised, mean, deviation, contrast, orientation)


def of_pair(
    target: Float[Array, "n h w 1"],
    smooth: Float[Array, "n H W 1"],
    noise: Float[Array, "n 1 1 1"],
    photo: Photo,
    fit: regression.Fit,
    degradation: Degradation,
) -> Clues:
    """Gather the clues for one band, whose interpolation is `smooth`."""
    mean, deviation = local_statistics(target, TARGET_FLOOR)
    doubt = jnp.sqrt(4 * blur(fit.residual**2, WINDOW_SIGMA) + (_MIN_DOUBT * deviation) ** 2)
    own = jnp.stack([smooth - degradation.enlarge(mean, "linear"), fit.detail])
    fine = [own / degradation.enlarge(deviation, "linear"), photo.normalised]
    coarse = [
        fit.residual / doubt,
        jnp.log(doubt / deviation),
        jnp.log(photo.contrast / photo.deviation),
        jnp.log(photo.contrast / GUIDE_FLOOR) / 4,
        noise / (noise + deviation),
    ]
    shared = colour.channel_sum(differences.orientation(target, deviation) * photo.orientation)
    evidence = [
        5 * blur(shared, WINDOW_SIGMA),
        8 * blur(shared, WIDE_SIGMA),
        jnp.log(fit.power / deviation**2 + 0.01) + 1.5,
        *fit.correlations[3:],
        4 * photo.mean - 1,
    ]
    return Clues(
        jnp.concatenate(fine), jnp.concatenate(coarse, -1), jnp.concatenate(evidence, -1), doubt
    )

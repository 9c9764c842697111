"""A real measurement as a network's input: at a whole scale, with its sensor estimated."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from guided_sr import colour
from guided_sr.data.dataset import CACHED_PAIRS
from guided_sr.data.pair import Pair
from guided_sr.resample import resize_on_host
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.estimation import Sensor, estimate_sensor
from guided_sr.sensor.grid import Window
from guided_sr.sensor.observation import Observation

_OFFSET_SIGMA = 4.0  # In samples.


def at_scale(pair: Pair, scale: int) -> Pair:
    """Resample the truth and the guide to `scale` times the measurement's size.

    The truth is also brought to the measurement's level. Two instruments seldom agree on that, and
    a network that learned their offset would carry it over to every other sensor.
    """
    assert pair.measured is not None
    shape = scale * len(pair.measured), scale * pair.measured.shape[1]
    truth, guide = (resize_on_host(image, shape) for image in (pair.target, pair.guide))
    gaps = pair.measured - Degradation("area", scale).on_host(truth)
    total, weight = (
        ndimage.gaussian_filter(x, _OFFSET_SIGMA, axes=(0, 1))
        for x in (np.nan_to_num(gaps), np.isfinite(gaps).astype(np.float32))
    )
    offset = resize_on_host(total / np.maximum(weight, 1e-6), shape)
    return replace(pair, target=truth + offset, guide=guide.clip(0, 1))


def patch(pair: Pair, scale: int, band: int, window: Window) -> tuple[Observation, np.ndarray]:
    """Return what `degradation="auto"` would give a network, and the truth, in the unit range."""
    assert pair.measured is not None
    fine, sensor = _prepared(pair, scale)
    rows, columns = (slice(scale * part.start, scale * part.stop) for part in window)
    images = pair.measured[window], fine.target[rows, columns]
    target, truth = (pair.in_unit_range(image[..., [band]]) for image in images)
    degradation = sensor.at(scale).band(band, len(sensor.blur))
    noise = sensor.noise[band] / np.ptp(pair.limits)
    return Observation(
        target, colour.rgb(fine.guide[rows, columns]), degradation, noise=noise
    ), truth


@lru_cache(CACHED_PAIRS)
def _prepared(pair: Pair, scale: int) -> tuple[Pair, Sensor]:
    assert pair.measured is not None
    fine = at_scale(pair, scale)
    return fine, estimate_sensor(pair.measured, fine.guide)

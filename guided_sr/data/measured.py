"""A real measurement as a network's input: at a whole scale, with its sensor estimated."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from guided_sr import colour
from guided_sr.data.dataset import CACHED_PAIRS
from guided_sr.data.pair import Pair
from guided_sr.resample import resize_on_host
from guided_sr.sensor.estimation import estimate_sensor
from guided_sr.sensor.observation import Observation


def at_scale(pair: Pair, scale: int) -> Pair:
    """Resample the truth and the guide to `scale` times the measurement's size."""
    assert pair.measured is not None
    shape = scale * len(pair.measured), scale * pair.measured.shape[1]
    target, guide = (resize_on_host(image, shape) for image in (pair.target, pair.guide))
    return replace(pair, target=target, guide=guide.clip(0, 1))


@lru_cache(CACHED_PAIRS)
def observe(pair: Pair, scale: int) -> tuple[Observation, np.ndarray]:
    """Return what `degradation="auto"` would give a network, and the truth, in the unit range."""
    assert pair.measured is not None
    fine, target = at_scale(pair, scale), pair.in_unit_range(pair.measured)
    sensor = estimate_sensor(target, fine.guide)
    observation = Observation(target, colour.rgb(fine.guide), sensor.at(scale), noise=sensor.noise)
    return observation, pair.in_unit_range(fine.target)

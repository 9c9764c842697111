"""Move an estimate from a model's whole scale to the output's pixels, and keep it consistent."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from guided_sr.inference.image import Pixels
from guided_sr.resample import resize_on_host
from guided_sr.sensor import consistency, overshoot
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.grid import Grid
from guided_sr.sensor.observation import Observation

HALO = 8
"""In target pixels."""

_ROUNDS = 4
_MAX_OVERSHOOT = 0.02  # Of a step. It lets a natural image keep samples that have no noise.


def regrid(values: Pixels, target: Grid, output: Grid, declared: Observation | None) -> Pixels:
    """Resample an image that covers the target. Under a `declared` sensor, keep its samples."""
    if declared is None:
        return resize_on_host(values, output.shape, kernel="lanczos", extents=output.within(target))
    bands, sensor = values.shape[-1], declared.degradation
    result = np.empty((*output.shape, bands), np.float32)
    for band, noise in enumerate(np.broadcast_to(declared.noise, bands)):
        # Undoing a blur once more would only amplify the resampling's error, unless it is exact.
        exact = not noise and sensor.kernel is None
        own = sensor.band(band, bands) if exact else Degradation(sensor.kind, sensor.scale)
        slack = _MAX_OVERSHOOT * (not noise)
        part = np.s_[..., band : band + 1]
        result[part] = _kept(values[part], own, target, output, slack)
    return result


def _kept(source: Pixels, sensor: Degradation, target: Grid, output: Grid, slack: float) -> Pixels:
    """An output pixel may lie in two samples, so clipping and the data step take turns."""
    resized = partial(resize_on_host, source, output.shape, extents=output.within(target))
    ideal = sensor.kind == "area" and not (sensor.blur or sensor.aliasing)
    if ideal and sensor.scale % 2 == 0 and output.same_pixels(target.subdivided(sensor.scale // 2)):
        return resized(kernel="area")  # Means of whole pixels keep the samples, and cannot ring.
    measured, result = sensor.on_host(source), resized(kernel="lanczos")
    sensor = replace(sensor, grids=(target, output))
    if not ideal:
        for _ in range(2 * _ROUNDS if sensor.spreads else 1):
            result = consistency.data_step(result, measured, sensor)
        return result
    sensor, plain = replace(sensor, blur=None, aliasing=None), resized(kernel="area")
    low, high = ndimage.minimum_filter(plain, (3, 3, 1)), ndimage.maximum_filter(plain, (3, 3, 1))
    for _ in range(_ROUNDS):
        result = consistency.data_step(result.clip(low, high), measured, sensor)
    # Where a step cuts an output pixel, no image keeps both its samples and both its plateaus.
    floor, ceiling = (limit[output.nearest_in(target)] for limit in overshoot.envelope(measured))
    margin = slack * (ceiling - floor)
    return result.clip(np.minimum(floor, low) - margin, np.maximum(ceiling, high) + margin)

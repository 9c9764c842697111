"""Estimate a sensor's noise from one of its images."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

_WINDOW = 7
_QUIETEST = 20  # Percent of the image.
_PURE_NOISE = 0.825  # What that percentile comes to for white noise of unit deviation.


def estimate_noise(band: Float[np.ndarray, "h w"]) -> float:
    """Return the deviation of white noise, measured where the image is smoothest.

    Second differences down and across cancel ramps and straight edges. Missing values are left
    out, and so are perfectly flat areas that make up less than half the image, which are clipped.
    """
    if min(band.shape) < 3:
        return 0.0
    rough = np.diff(np.diff(band, 2, axis=0), 2, axis=1) / 6
    known = np.isfinite(rough)
    power = ndimage.uniform_filter(np.where(known, rough, 0) ** 2, _WINDOW)
    local = np.maximum(power[known], 0) / ndimage.uniform_filter(known * 1.0, _WINDOW)[known]
    clipped = local <= 1e-9 * local.max(initial=0)
    if 2 * clipped.sum() >= local.size:
        return 0.0
    return float(np.sqrt(np.percentile(local[~clipped], _QUIETEST)) / _PURE_NOISE)

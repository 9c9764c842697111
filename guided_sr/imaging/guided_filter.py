"""Guided image filtering (He, Sun and Tang, 2013)."""

import numpy as np
from jaxtyping import Array, Float

from guided_sr.resample import filter_matrix, separable


def guided_filter(
    image: Float[Array, "*batch h w c"],
    guide: Float[Array, "*batch h w 1"],
    *,
    radius: int,
    epsilon: float,
) -> Float[Array, "*batch h w c"]:
    """Fit `image` as `a * guide + b` in every square window, and average the overlapping fits."""
    box = [filter_matrix(n, np.arange(n), np.ones_like, radius) for n in image.shape[-3:-1]]

    def mean(values: Array) -> Array:
        return separable(values, *box)

    covariance = mean(guide * image) - mean(guide) * mean(image)
    slope = covariance / (mean(guide**2) - mean(guide) ** 2 + epsilon)
    return mean(slope) * guide + mean(mean(image) - slope * mean(guide))

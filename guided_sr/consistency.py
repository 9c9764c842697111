"""Correct an estimate so that degrading it gives back the measurement."""

from functools import lru_cache

import numpy as np
from jaxtyping import Array, Float

from guided_sr.degradation import Degradation
from guided_sr.resample import Matrix, separable


def interpolate(
    target: Float[Array, "*batch h w c"], degradation: Degradation
) -> Float[Array, "*batch H W c"]:
    """Return the one bicubic surface that degrades to exactly `target`."""
    return separable(target, *(_right_inverse(degradation, n) for n in target.shape[-3:-1]))


def project(
    estimate: Float[Array, "*batch H W c"],
    target: Float[Array, "*batch h w c"],
    degradation: Degradation,
) -> Float[Array, "*batch H W c"]:
    """Add the smooth correction that makes `estimate` degrade to `target`."""
    return estimate + interpolate(target - degradation(estimate), degradation)


@lru_cache(maxsize=32)
def _right_inverse(degradation: Degradation, samples: int) -> Matrix:
    enlarge = degradation.enlarging_matrix(samples)
    inverse = enlarge @ np.linalg.inv(degradation.matrix(samples) @ enlarge)
    return np.where(np.abs(inverse) < 1e-9, 0, inverse)

"""What every model takes and returns."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from guided_sr.sensor.degradation import Degradation


class Observation(NamedTuple):
    """A measurement, with what is known about it. A pytree whose degradation is static."""

    target: Float[Array | np.ndarray, "*batch h w bands"]
    """In any unit."""
    guide: Float[Array | np.ndarray, "*batch H W channels"] | None
    """Grey or RGB in 0..1, `degradation.scale` times the target's size."""
    degradation: Degradation
    valid: Bool[Array | np.ndarray, "*batch h w bands"] | None = None
    """Which samples were measured. By default, the finite ones."""
    noise: Float[ArrayLike, "..."] = 0.0
    """The sensor's deviation in the target's unit, broadcast against `(*batch, bands)`."""


class Estimate(NamedTuple):
    """The target at the guide's resolution."""

    values: Float[Array, "*batch H W bands"]
    """In the target's unit. Holes are filled smoothly, so every value is finite."""
    contribution: Float[Array, "*batch H W bands"] | None = None
    """On request, `values` less the estimate that the same model makes with no guide."""

"""What every model takes and returns."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from guided_sr.sensor.degradation import Degradation


class Observation(NamedTuple):
    """A measurement, with what is known about it. A pytree."""

    target: Float[Array | np.ndarray, "*batch h w bands"]
    """In any unit."""
    guide: Float[Array | np.ndarray, "*batch H W channels"] | None
    """Any number of bands in 0..1, `degradation.scale` times the target's size."""
    degradation: Degradation
    valid: Bool[Array | np.ndarray, "*batch h w bands"] | None = None
    """Which samples were measured. By default, the finite ones."""
    noise: Float[ArrayLike, "..."] = 0.0
    """Its standard deviation in the target's unit, broadcast against `(*batch, bands)`."""
    confidence: Float[Array | np.ndarray, "*batch h w #bands"] | None = None
    """Each sample's weight, from 0 for a missing one to 1."""
    bounds: tuple[ArrayLike | None, ArrayLike | None] = (None, None)
    """The least and the most that the result may be. Each broadcasts like `noise`."""


class Estimate(NamedTuple):
    """The target at the guide's resolution."""

    values: Float[Array, "*batch H W bands"]
    """In the target's unit. Holes are filled smoothly, so every value is finite."""
    contribution: Float[Array, "*batch H W bands"] | None = None
    """On request, `values` less the estimate that the same model makes with no guide."""
    uncertainty: Float[Array, "*batch H W bands"] | None = None
    """The half-width of a 90% interval about `values`, from a model that predicts one."""

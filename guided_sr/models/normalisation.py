"""The rules that bring a target and a guide into the range that a network works in."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.colour import channel_sum
from guided_sr.errors import ConfigError
from guided_sr.models.network import Network
from guided_sr.resample import blur
from guided_sr.sensor.degradation import Degradation

LOCAL_REACH = 8
"""How many target pixels the `local` rule looks around."""

_MEAN_SIGMA, _DEVIATION_SIGMA = 1.0, 1.5
TARGET_FLOOR = 2e-3  # Of the scene's deviation; above float32's rounding noise.
GUIDE_FLOOR = 2e-3  # Half a level of an 8-bit photo.


class Normalised(NamedTuple):
    """A network's inputs, and what one unit of its output is worth."""

    target: Float[Array, "n h w 1"]
    guide: Float[Array, "n H W c"]
    gain: Float[Array, "n #H #W 1"]

    def restore(self, output: Array, target: Array, degradation: Degradation) -> Array:
        """Return a network's output in the unit of the `target` that was normalised."""
        return degradation.enlarge(target) + self.gain * (output - degradation.enlarge(self.target))


def normalise(
    network: Network,
    rule: str,
    amplitude: float,
    target: Float[Array, "n h w 1"],
    guide: Float[Array, "n H W c"],
    degradation: Degradation,
) -> Normalised:
    """Apply one of two rules.

    - `range` maps the target's extremes, and the guide's black and white, to 0 and `amplitude`.
    - `local` removes each image's local mean and brings its local deviation to `amplitude`. Both
      are measured at the target's resolution, so an edge that the two share gets one height.
    """
    if rule == "range":
        low = network.of_scene("low", jnp.min(target, (1, 2), keepdims=True))
        high = network.of_scene("high", jnp.max(target, (1, 2), keepdims=True))
        gain = jnp.maximum(high - low, TARGET_FLOOR) / amplitude
        return Normalised((target - low) / gain, guide * amplitude, gain)
    if rule != "local":
        raise ConfigError(f"Unknown normalisation {rule!r}. Choose local or range.")
    mean, deviation = local_statistics(target, TARGET_FLOOR)
    guide_mean, guide_deviation = local_statistics(degradation(guide), GUIDE_FLOOR)
    guide_detail = guide - degradation.enlarge(guide_mean)
    return Normalised(
        amplitude * (target - mean) / deviation,
        amplitude * guide_detail / degradation.enlarge(guide_deviation, "linear"),
        degradation.enlarge(deviation, "linear") / amplitude,
    )


def local_statistics(
    image: Float[Array, "n h w c"], floor: float
) -> tuple[Float[Array, "n h w c"], Float[Array, "n h w 1"]]:
    """Return the local mean, and the local deviation from it, which is at least `floor`."""
    mean = blur(image, _MEAN_SIGMA)
    power = channel_sum((image - mean) ** 2) / image.shape[-1]
    return mean, jnp.sqrt(blur(power, _DEVIATION_SIGMA) + floor**2)

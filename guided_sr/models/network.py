"""The base of every model, learned or not."""

from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float

from guided_sr.degradation import Degradation

SCENE = "scene"
"""The Flax collection for statistics of the whole target, which each of its tiles must share."""


class Network(nn.Module):
    """Maps one band and a guide to an estimate. Its fields are stored in its weight file.

    `Model` sees to bands, units, holes and a missing guide, so a subclass gets a complete target of
    zero mean and unit deviation, and always a guide, black if there is none.
    """

    scale: int = 4
    consistent: bool = False
    """Whether the result is corrected so that it degrades to the measurement."""

    learned: ClassVar[bool] = True
    local: ClassVar[bool] = False
    """True if it uses no statistic of the whole scene, which saves a pass before the tiles."""
    any_ratio: ClassVar[bool] = False
    """Whether `upscale` may reach other ratios than `scale`, by resampling and further passes."""

    def __call__(
        self,
        target: Float[Array, "n h w 1"],
        guide: Float[Array, "n H W channels"],
        degradation: Degradation,
        noise: Float[Array, "n 1 1 1"],
    ) -> Float[Array, "n H W 1"]:
        raise NotImplementedError

    @property
    def halo(self) -> int:
        """How many target pixels away an input can still change the result noticeably."""
        raise NotImplementedError

    def of_scene(self, name: str, statistic: Array) -> Array:
        """Return a statistic of the target, or, in a tile, the value for the whole target."""
        return self.variable(SCENE, name, lambda: statistic).value

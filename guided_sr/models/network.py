"""The base of every model, learned or not."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import flax.linen as nn
from jaxtyping import Array, Float, PyTree

from guided_sr._xla import blocking
from guided_sr.errors import InputError
from guided_sr.resample import Kernel
from guided_sr.sensor.degradation import Degradation

SCENE = "scene"
"""The Flax collection for statistics of the whole target, which each of its tiles must share."""

PRECISIONS = ("float32", "bfloat16")


def check_precision(precision: str) -> None:
    """Refuse a type that the learned layers cannot run in."""
    if precision not in PRECISIONS:
        raise InputError(f"precision must be {' or '.join(PRECISIONS)}, not {precision!r}.")


class Network(nn.Module):
    """Maps one band and a guide to an estimate. Its fields are stored in its weight file.

    `Model` sees to bands, units, holes and a missing guide, so a subclass gets a complete target of
    zero mean and unit deviation, and always a guide, black if there is none.
    """

    scale: int = 4
    consistent: bool = False
    """Whether the result is corrected so that it degrades to the measurement."""
    precision: str = "float32"
    """Of the learned layers. It is a choice for each run, which no weight file holds."""

    learned: ClassVar[bool] = True
    any_ratio: ClassVar[bool] = False
    """Whether `upscale` may reach other ratios than `scale`, by resampling and further passes."""
    stride: ClassVar[int] = 1
    """How many output pixels lie between two pixels of its feature maps."""
    interpolation: ClassVar[Kernel | None] = None
    """If the model is no more than this kernel, `upscale` applies that at any ratio."""
    plain_params: ClassVar[bool] = True
    """Whether its weights are nested dictionaries, which load without tracing the network."""

    @property
    def models_sensor(self) -> bool:
        """Whether it also takes the samples' `weights`, and returns its uncertainty too."""
        return False

    def study(self, guide: Float[Array, "n H W channels"], degradation: Degradation) -> PyTree:
        """Do the work that depends on the guide alone. Every band's call gets this as its guide."""
        return guide

    def __call__(
        self,
        target: Float[Array, "n h w 1"],
        guide: PyTree,
        degradation: Degradation,
        noise: Float[Array, "n 1 1 1"],
    ) -> Float[Array, "n H W 1"]:
        """Estimate one band. `noise` is the noise level, standardised like the band."""
        raise NotImplementedError

    @property
    def halo(self) -> int:
        """How many target pixels away an input can still change the result noticeably."""
        raise NotImplementedError

    @property
    def local(self) -> bool:
        """True if it uses no statistic of the whole scene, which saves a pass before the tiles."""
        return False

    def in_cache(self, method: Callable, image: Array, *, reach: int, channels: int) -> PyTree:
        """Run a compact method that is made of convolutions, through `blocking.in_cache`."""
        if self.is_initializing():
            return method(self, image)
        # A bound module cannot enter a JAX loop, but a pure function of its weights can.
        pure = partial(self.clone().apply, {"params": self.variables["params"]}, method=method)
        return blocking.in_cache(pure, image, reach=reach, channels=channels)

    def of_scene(self, name: str, statistic: Array) -> Array:
        """Return a statistic of the target, or, in a tile, the value for the whole target."""
        return self.variable(SCENE, name, lambda: statistic).value

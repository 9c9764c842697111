"""The unfolded Method-of-Multipliers network as a model."""

from functools import partial

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from guided_sr import colour, mm
from guided_sr.degradation import Degradation
from guided_sr.models.network import Network
from guided_sr.models.normalisation import LOCAL_REACH, correlation, normalise


class MMNetwork(Network):
    """Owns the parameters of `mm.unfold`."""

    stages: int = 2
    atoms: int = 64
    kernel_size: int = 7
    shared: bool = False
    """Whether all stages use one set of weights."""
    dense: bool = False
    """Whether S is one atoms-to-atoms layer, rather than the product that it stands for."""
    colour_guide: bool = False
    linear_guide: bool = False
    """Whether the guide's display gamma is undone, since a spectral band is linear in light."""
    signed_guide: bool = False
    """Whether the guide is also given times its local correlation with the target. The coupling
    only draws codes together, so it cannot by itself follow an edge whose contrast is reversed."""
    remat: bool = False
    skip: bool = True
    """Whether the network predicts the difference from bicubic, rather than the image."""
    normalisation: str = "local"
    amplitude: float = 0.25
    initial_deviation: float = 0.02
    initial_mu: float = 0.02

    @nn.compact
    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Array:
        guide = colour.rgb(guide) if self.colour_guide else colour.luminance(guide)
        guide = colour.linear_light(guide) if self.linear_guide else guide
        inputs = normalise(self, self.normalisation, self.amplitude, target, guide, degradation)
        side = inputs.guide
        if self.signed_guide:
            side = jnp.concatenate([side, side * correlation(target, guide, degradation)], axis=-1)
        draw = partial(
            mm.init_params,
            stages=1 if self.shared else self.stages,
            atoms=self.atoms,
            kernel_size=self.kernel_size,
            guide_channels=side.shape[-1],
            dense=self.dense,
            deviation=self.initial_deviation,
            mu=self.initial_mu,
        )
        enlarged = degradation.enlarge(inputs.target)
        output = mm.unfold(
            self.param("unfolded", draw),
            enlarged,
            side,
            stages=self.stages,
            remat=self.remat,
        ).image
        output = enlarged + output if self.skip else output
        return inputs.restore(output, target, degradation)

    @property
    def halo(self) -> int:
        layers = 2 * self.stages
        return LOCAL_REACH + 2 + -(-layers * (self.kernel_size // 2) // self.scale)

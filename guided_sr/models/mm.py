"""The unfolded Method-of-Multipliers network as a model."""

from functools import partial
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from guided_sr import colour, mm
from guided_sr.models import regression
from guided_sr.models.network import Network
from guided_sr.models.normalisation import GUIDE_FLOOR, LOCAL_REACH, local_statistics, normalise
from guided_sr.sensor.degradation import Degradation

Studied = tuple[Array, regression.GuideFeatures | None]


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
    remat: bool = False
    skip: bool = True
    """Whether the network predicts the difference from bicubic, rather than the image."""
    start_from_regression: bool = False
    """Whether the target is enlarged by `regression` on the same guide, rather than by bicubic."""
    sensor_operator: bool = False
    """Whether the stages compare with Y through the sensor, and see the guide through it too."""
    normalisation: str = "local"
    amplitude: float = 0.25
    initial_deviation: float = 0.02
    initial_mu: float = 0.02

    plain_params: ClassVar[bool] = False

    def study(self, guide: Array, degradation: Degradation) -> Studied:
        guide = colour.rgb(guide) if self.colour_guide else colour.luminance(guide)
        study = (
            regression.guide_features(guide, degradation) if self.start_from_regression else None
        )
        return colour.linear_light(guide) if self.linear_guide else guide, study

    @nn.compact
    def __call__(
        self, target: Array, studied: Studied, degradation: Degradation, noise: Array
    ) -> Array:
        guide, study = studied
        inputs = normalise(self, self.normalisation, self.amplitude, target, guide, degradation)

        def round_trip(image: Array) -> Array:
            return degradation.enlarge(degradation(image))

        operator = round_trip if self.sensor_operator else None
        guide = self._split(guide, degradation) if self.sensor_operator else inputs.guide
        draw = partial(
            mm.init_params,
            stages=1 if self.shared else self.stages,
            atoms=self.atoms,
            kernel_size=self.kernel_size,
            guide_channels=guide.shape[-1],
            dense=self.dense,
            deviation=self.initial_deviation,
            mu=self.initial_mu,
        )
        enlarged = degradation.enlarge(inputs.target)
        if study:
            start = regression.restore(target, study, degradation)
            enlarged += (start - degradation.enlarge(target)) / inputs.gain
        operands = self.param("unfolded", draw), enlarged, guide
        operands = jax.tree.map(lambda leaf: leaf.astype(self.precision), operands)
        unfolded = mm.unfold(*operands, stages=self.stages, remat=self.remat, operator=operator)
        output = unfolded.image.astype(target.dtype)
        output = enlarged + output if self.skip else output
        return inputs.restore(output, target, degradation)

    def _split(self, guide: Array, degradation: Degradation) -> Array:
        """What the sensor would see of the guide, prepared as Y is, and what it would miss."""
        reduced = degradation(guide)
        mean, deviation = local_statistics(reduced, GUIDE_FLOOR)
        seen = degradation.enlarge((reduced - mean) / deviation)
        missed = (guide - degradation.enlarge(reduced)) / degradation.enlarge(deviation, "linear")
        return self.amplitude * jnp.concatenate([seen, missed], axis=-1)

    @property
    def local(self) -> bool:
        return self.normalisation == "local"

    @property
    def halo(self) -> int:
        layers = 2 * self.stages
        return (
            LOCAL_REACH
            + 2
            + 8 * self.start_from_regression
            + 3 * self.stages * self.sensor_operator
            + -(-layers * (self.kernel_size // 2) // self.scale)
        )

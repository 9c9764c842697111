"""Models with nothing to learn, which work at any scale."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array

from guided_sr import colour
from guided_sr.imaging.guided_filter import guided_filter
from guided_sr.models import regression
from guided_sr.models.network import Network
from guided_sr.resample import Kernel, blur
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation

# Chosen on the training scenes of MODIS, Sentinel-2 and CAVE. Widths are in target pixels.
_WINDOW_SIGMA, _SMOOTHING_SIGMA, _NOISE_WEIGHT = 1.4, 0.45, 4.0
_WIDE = 0.35  # A blur leaves fewer independent samples in a window.


class Baseline(Network):
    """A model without weights."""

    learned: ClassVar[bool] = False
    any_ratio: ClassVar[bool] = True

    @property
    def local(self) -> bool:
        return True


class Bicubic(Baseline):
    """MATLAB's bicubic interpolation, which ignores the guide."""

    interpolation: ClassVar[Kernel | None] = "bicubic"

    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Array:
        return degradation.enlarge(target)

    @property
    def halo(self) -> int:
        return 3


class GuidedFilter(Baseline):
    """The guided filter of He, Sun and Tang, run on the bicubic enlargement with a grey guide."""

    epsilon: float = 1e-4

    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Array:
        enlarged, grey = degradation.enlarge(target), colour.luminance(guide)
        return guided_filter(enlarged, grey, radius=self.scale, epsilon=self.epsilon)

    @property
    def halo(self) -> int:
        return 5


class Regression(Baseline):
    """The guide's detail, weighted by a local fit at the target's resolution."""

    consistent: bool = True

    def study(self, guide: Array, degradation: Degradation) -> regression.GuideFeatures:
        return regression.guide_features(guide, degradation, _WIDE * degradation.spreads)

    def __call__(
        self, target: Array, guide: regression.GuideFeatures, degradation: Degradation, noise: Array
    ) -> Array:
        fit = regression.fit(target, guide, degradation, _WIDE * degradation.spreads)
        result = consistency.interpolate(target, degradation) + fit.detail
        # Detail that is near the noise, and unlike the guide's, is not worth keeping.
        unexplained = blur(fit.residual**2, _WINDOW_SIGMA) / fit.power
        noisy = jnp.minimum(_NOISE_WEIGHT * noise**2 / fit.power, 1)
        share = degradation.enlarge(jnp.minimum(_NOISE_WEIGHT * unexplained * noisy, 1), "linear")
        return result + share * (blur(result, _SMOOTHING_SIGMA * degradation.scale) - result)

    @property
    def halo(self) -> int:
        return 16

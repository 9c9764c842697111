"""Models with nothing to learn, which work at any scale."""

from typing import ClassVar

from jaxtyping import Array

from guided_sr import colour
from guided_sr.imaging.guided_filter import guided_filter
from guided_sr.models import regression
from guided_sr.models.network import Network
from guided_sr.sensor.degradation import Degradation


class Baseline(Network):
    """A model without weights."""

    learned: ClassVar[bool] = False
    any_ratio: ClassVar[bool] = True

    @property
    def local(self) -> bool:
        return True


class Bicubic(Baseline):
    """MATLAB's bicubic interpolation, which ignores the guide."""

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

    def study(self, guide: Array, degradation: Degradation) -> regression.Study:
        return regression.study(guide, degradation)

    def __call__(
        self, target: Array, guide: regression.Study, degradation: Degradation, noise: Array
    ) -> Array:
        return regression.restore(target, guide, degradation)

    @property
    def halo(self) -> int:
        return 16

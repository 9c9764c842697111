"""Models with nothing to learn, which work at any scale."""

from typing import ClassVar

from jaxtyping import Array

from guided_sr.degradation import Degradation
from guided_sr.models.network import Network
from guided_sr.observation import Estimate


class Bicubic(Network):
    """MATLAB's bicubic interpolation, which ignores the guide."""

    learned: ClassVar[bool] = False

    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Estimate:
        return Estimate(degradation.enlarge(target))

    @property
    def halo(self) -> int:
        return 3

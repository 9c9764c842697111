"""The record that every dataset holds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True, eq=False)
class Pair:
    """A target and its guide, both at full resolution."""

    name: str
    target: Float[np.ndarray, "H W bands"]
    """In the dataset's unit, with NaN where a value is missing."""
    guide: Float[np.ndarray, "H W channels"]
    """Any number of bands in 0..1."""
    peak: float | None = None
    """The full range of an integer file's type, and None for floats."""
    unit: str = ""
    measured: Float[np.ndarray, "h w bands"] | None = None
    """A real sensor's view of the same area, if there is one. `target` is then the truth."""

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range that losses and scores refer to: the type's, or for floats the image's own."""
        if self.peak:
            return 0.0, self.peak
        low, high = float(np.nanmin(self.target)), float(np.nanmax(self.target))
        return low, high if high > low else low + 1

    def in_unit_range(self, values: np.ndarray) -> np.ndarray:
        """Map values in the target's unit so that `limits` become 0 and 1."""
        low, high = self.limits
        return (values - low) / (high - low)

    def cropped(self, top: int, left: int, height: int, width: int) -> "Pair":
        """Return a window of the target and the guide."""
        window = np.s_[top : top + height, left : left + width]
        return replace(self, target=self.target[window], guide=self.guide[window], measured=None)

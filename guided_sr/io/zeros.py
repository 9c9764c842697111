"""Tell zeros that were measured from zeros that stand for "no reading"."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import ndimage

from guided_sr.io.record import Raster

LEVELS = 9
"""So many distinct values make a band more than a mask or a set of codes."""

_FULL_SCALES = (1, 255)
_MIN_OUTLINE = 6
_RAGGED = 1.5  # A footprint's outline, as a multiple of the longest convex one.


def _total() -> np.ndarray:
    return np.zeros(2)


@dataclass
class Zeros:
    """How one band's zeros lie among its other values, in size and in place."""

    count: int = 0
    size: int = 0
    enclosed: bool = False
    """Whether some lie amid other values, as a collar's do not."""
    low: float = np.inf
    high: float = -np.inf
    smallest: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The lowest distinct magnitudes."""
    jumps: np.ndarray = field(default_factory=_total)
    """The sum and the number of the differences between a zero and a neighbour that is none."""
    approaches: np.ndarray = field(default_factory=_total)
    """Likewise between that neighbour and the pixel behind it."""
    steps: np.ndarray = field(default_factory=_total)
    """Likewise between any two neighbours that are not zero."""

    def add(self, values: np.ndarray) -> None:
        """Take in a piece of the band, with NaN for what is known to be missing."""
        zero, other = values == 0, np.abs(values) > 0
        others = values[other]
        self.count, self.size = self.count + int(zero.sum()), self.size + int((zero | other).sum())
        self.low = min(self.low, float(others.min(initial=np.inf)))
        self.high = max(self.high, float(others.max(initial=-np.inf)))
        self.smallest = np.union1d(self.smallest, np.unique(np.abs(others))[:LEVELS])[:LEVELS]
        if zero.any() and not self.enclosed:
            outside = np.pad(~other, 1, constant_values=True)
            regions = ndimage.label(outside, np.ones((3, 3)))[0]
            self.enclosed = bool((regions[1:-1, 1:-1][zero] != regions[0, 0]).any())
        for lines, zeros, data in ((values, zero, other), (values.T, zero.T, other.T)):
            difference, within = np.abs(np.diff(lines, axis=0)), data[1:] & data[:-1]
            edge = (zeros[1:] & data[:-1]) | (zeros[:-1] & data[1:])
            beside = within & ndimage.maximum_filter1d(edge, 3, axis=0)
            for total, where in (
                (self.jumps, edge),
                (self.approaches, beside),
                (self.steps, within),
            ):
                total += difference.sum(where=where, dtype=float), where.sum()

    def meaning(self, header: Raster, in_corner: bool) -> Literal["data", "fill", "doubtful"]:
        """Real zeros, as of rain or shadow, have neighbours in value and no abrupt edge."""
        gap, spread, varied = self.smallest[0], self.high - self.low, len(self.smallest) == LEVELS
        if len(self.smallest) == 1 and gap in _FULL_SCALES:  # A mask.
            return "data"
        spacing = np.ptp(self.smallest) / max(len(self.smallest) - 1, 1)
        jump, approach, step = (
            total / max(count, 1) for total, count in (self.jumps, self.approaches, self.steps)
        )
        apart = gap > max(spread / 20, 8 * spacing)
        sharp = varied and jump > max(3 * approach, 8 * spacing)
        abrupt = varied and jump > max(spread / 5, 8 * spacing, 8 * step)
        # A few black pixels are usual in an image that was stretched, or whose dark end is clipped.
        stretched = header.dtype == np.uint8 or (self.low > 0 and self.high in _FULL_SCALES)
        apart = apart and (gap > spread / 2 or not stretched)
        if stretched or 0 < self.low <= 8 * spacing:
            abrupt = abrupt and self.count > 0.02 * self.size

        outline = _RAGGED * 2 * sum(header.values.shape[:2])
        collar = (
            bool(header.grid) and in_corner and sharp and _MIN_OUTLINE <= self.jumps[1] <= outline
        )
        # A dead pixel has four neighbours that work.
        dead = self.jumps[1] >= 3 * self.count and self.count < 0.05 * self.size and gap > spread
        depth = sharp and header.dtype == np.uint16 and not header.grid
        kelvin = header.unit.lower() in ("k", "kelvin")
        if (apart and (kelvin or collar or depth or (varied and dead))) or (
            collar and not self.enclosed
        ):
            return "fill"
        return "doubtful" if apart or abrupt or collar else "data"

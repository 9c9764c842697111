"""The record that every reader returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError

MAX_PIXELS = 2**30
"""The most values that a file may hold if it is read whole."""


class Grid(NamedTuple):
    """Where a georeferenced image lies."""

    crs: str
    transform: tuple[float, ...]
    """`(a, b, c, d, e, f)`: column `i` and row `j` start at `(a i + b j + c, d i + e j + f)`."""


@dataclass(frozen=True)
class Raster:
    """An image's values, with NaN where one is missing."""

    values: Float[np.ndarray, "h w bands"]
    dtype: np.dtype
    """The type that the file stores."""
    unit: str = ""
    grid: Grid | None = None

    @property
    def peak(self) -> float | None:
        """The largest value of an integer type, and None for floats."""
        return float(np.iinfo(self.dtype).max) if self.dtype.kind in "iu" else None


def check_size(height: int, width: int, bands: int) -> None:
    """Refuse an image by its header, before any memory is spent on it."""
    if height * width * bands > MAX_PIXELS:
        raise InputError(
            f"it holds {width}x{height}x{bands} values, and the limit is {MAX_PIXELS:,}"
        )

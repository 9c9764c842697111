"""An image that is read by window, wherever it is held."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from numpy.typing import DTypeLike

from guided_sr.resample import Kernel, resize_on_host
from guided_sr.sensor.grid import Grid, Window, overlap, relative

Pixels = Float[np.ndarray, "h w bands"]
Blocks = Iterable[tuple[Window, Pixels]]

KERNEL_REACH = 5
"""How far resampling reads beyond a window, in pixels of the coarser grid."""


class Image(NamedTuple):
    """An array, a file, or something computed from either. What `read` returns is not changed."""

    grid: Grid
    bands: int
    read: Callable[[Window], Pixels]
    gaps: Bool[np.ndarray, "rows columns"] | None = None
    """Where a guide was missing before it was filled, at any resolution."""

    @classmethod
    def of(cls, values: Pixels, grid: Grid | None = None) -> "Image":
        """Wrap an array, which covers the same area as `grid`."""
        height, width, bands = values.shape
        grid = grid.resized(values.shape) if grid else Grid((height, width))
        return cls(grid, bands, values.__getitem__)

    @classmethod
    def at(cls, grid: Grid, window: Window, values: Pixels) -> "Image":
        """An image of which only one window is at hand."""

        def read(wanted: Window) -> Pixels:
            assert overlap(wanted, window) == wanted, f"{wanted} is not within {window}"
            return values[relative(wanted, window)]

        return cls(grid, values.shape[-1], read)

    def whole(self) -> Pixels:
        return self.read(self.grid.whole)

    def part(self, window: Window) -> "Image":
        """Read a window, and keep its place."""
        return Image.of(self.read(window), self.grid.window(window))

    def resampled(self, grid: Grid, kernel: Kernel = "lanczos") -> "Image":
        """The same scene on a parallel grid. Each window equals that part of the whole."""

        def read(window: Window) -> Pixels:
            wanted = grid.window(window)
            source = self.grid.centred_in(wanted)
            if source != self.grid.padded(source, 0) or not wanted.same_pixels(
                self.grid.window(source)
            ):
                step = max(*np.divide(self.grid.window(source).shape, wanted.shape), 1)
                source = self.grid.padded(source, math.ceil(KERNEL_REACH * step))
            extents = wanted.within(self.grid.window(source))
            return resize_on_host(self.read(source), wanted.shape, kernel=kernel, extents=extents)

        return Image(grid, self.bands, read)


def gather(blocks: Blocks, window: Window, bands: int, dtype: DTypeLike = np.float32) -> Pixels:
    """Put together the blocks that cover a window."""
    values = np.empty((*(part.stop - part.start for part in window), bands), dtype)
    for place, block in blocks:
        values[relative(place, window)] = block
    return values

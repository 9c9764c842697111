"""An image that is read by window, wherever it is held, and one pass over it for its statistics."""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.imaging import inpainting
from guided_sr.resample import Kernel, resize_on_host
from guided_sr.sensor.grid import Grid, Window

Pixels = Float[np.ndarray, "h w bands"]
Blocks = Iterable[tuple[Window, Pixels]]

HELD_VALUES = 2**23
"""The most that a survey reads or keeps at one time."""

_KERNEL_REACH = 5


class Image(NamedTuple):
    """An array, a file, or something computed from either. What `read` returns is not changed."""

    grid: Grid
    bands: int
    read: Callable[[Window], Pixels]

    @classmethod
    def of(cls, values: Pixels, grid: Grid | None = None) -> "Image":
        """Wrap an array, which covers the same area as `grid`."""
        height, width, bands = values.shape
        grid = grid.resized(values.shape) if grid else Grid((height, width))
        return cls(grid, bands, values.__getitem__)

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
                source = self.grid.padded(source, math.ceil(_KERNEL_REACH * step))
            extents = wanted.within(self.grid.window(source))
            return resize_on_host(self.read(source), wanted.shape, kernel=kernel, extents=extents)

        return Image(grid, self.bands, read)


def gather(blocks: Blocks, shape: tuple[int, ...]) -> Pixels:
    """Put blocks together as float32."""
    values = np.empty(shape, np.float32)
    for window, block in blocks:
        values[window] = block
    return values


class Survey:
    """What every window of an image must agree on.

    Attributes:
        low, high: Each band's extremes, or NaN if it has no valid pixel.
        held: Whether the image is small enough to be kept whole.
        holes: Whether any value is missing.
        sample: The image itself or, of a large one, a regular share of its pixels.
    """

    def __init__(self, image: Image) -> None:
        self.image, size = image, math.prod(image.grid.shape) * image.bands
        self._levels = max(math.ceil(math.log(size / HELD_VALUES, 4)), 0)
        self._stride = stride = 2**self._levels
        self.held = not self._levels
        lows, highs, self.holes = [], [], False
        samples: list[list[Pixels]] = []
        for row in self.blocks():
            samples.append([])
            for values in map(image.read, row):
                # Down the image first, NumPy can use its vector units.
                lows.append(np.fmin.reduce(np.fmin.reduce(values)))
                highs.append(np.fmax.reduce(np.fmax.reduce(values)))
                samples[-1].append(values[::stride, ::stride].copy() if self._levels else values)
                self.holes |= values.dtype.kind == "f" and bool(np.isnan(values).any())
        self.low, self.high = (
            np.fmin.reduce(lows).astype(float),
            np.fmax.reduce(highs).astype(float),
        )
        self.sample = _joined(samples) if self._levels else samples[0][0]

    def filled(self, window: Window) -> Pixels:
        """Read a window with its holes filled, as `inpainting.fill` fills those of the whole."""
        if self.held:
            return (self._overview if self.holes else self.sample)[window]
        grid, stride = self.image.grid, self._stride
        coarse = grid.window(
            np.s_[0 : stride * len(self.sample), 0 : stride * self.sample.shape[1]]
        ).resized(self.sample.shape)
        around = coarse.padded(coarse.centred_in(grid.window(window)), 3)
        wide = grid.padded(grid.centred_in(coarse.window(around)), 0) if self.holes else window
        values = self.image.read(wide)
        if self.holes:
            values = inpainting.fill(values, ~np.isnan(values), self._overview[around])
        return values[relative(window, wide)]

    def fullest_window(self, side: int) -> Window:
        """A square of that side, or all that there is, with as few holes as can be."""
        shape = np.minimum(self.image.grid.shape, side)
        corner = inpainting.fullest(self.sample, -(-shape // self._stride)) * self._stride
        top, left = np.minimum(corner, self.image.grid.shape - shape).tolist()
        return np.s_[top : top + int(shape[0]), left : left + int(shape[1])]

    @cached_property
    def _overview(self) -> Pixels:
        means = self.sample
        if self._levels:
            rows = (map(self.image.read, row) for row in self.blocks())
            means = _joined([[inpainting.reduce(x, self._levels) for x in row] for row in rows])
        return inpainting.fill(means, ~np.isnan(means))

    def blocks(self) -> list[list[Window]]:
        """Rows of windows that cover the image, and that are each small enough to hold."""
        if self.held:
            return [[self.image.grid.whole]]
        side = max(math.isqrt(HELD_VALUES // self.image.bands) // self._stride, 1) * self._stride
        rows, columns = (
            [slice(*ends) for ends in itertools.pairwise([*range(0, size, side), size])]
            for size in self.image.grid.shape
        )
        return [[(row, column) for column in columns] for row in rows]


def relative(window: Window, outer: Window) -> Window:
    """Where a window lies within a wider one."""
    rows, columns = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(window, outer, strict=True)
    )
    return rows, columns


def _joined(rows: list[list[Pixels]]) -> Pixels:
    return np.vstack([np.hstack(row) for row in rows])

"""One pass over an image, block by block, for what all of its windows must agree on."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from guided_sr.imaging import inpainting
from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.sensor.grid import Grid, Window, relative

HELD_VALUES = 2**23
"""The most that a survey reads or keeps at one time."""

_SATURATED_SAMPLES = 3
_FILL_REACH = 3  # In the overview's pixels.

Moments = Float[np.ndarray, "3 bands"]
"""The count, the mean and the variance of the valid values."""


class Summary(NamedTuple):
    """What a survey keeps of one block. Its fields are `Survey`'s."""

    cells: Window
    sample: Pixels
    means: Pixels
    extremes: Float[np.ndarray, "2 bands"]
    holes: bool
    moments: Moments | None


class Survey:
    """The summaries of an image's blocks, put together.

    Attributes:
        low, high: Each band's extremes, or NaN if it has no valid pixel.
        mean, deviation: Of each band once its holes are filled, if `moments` were asked for.
        holes: Whether any value is missing.
        held: Whether the image is small enough to be kept whole.
        sample: The image itself or, of a large one, a pixel from each cell of `stride` a side.
    """

    def __init__(self, grid: Grid, stride: int, summaries: Iterable[Summary]) -> None:
        self._grid, self._stride, self.held = grid, stride, stride == 1
        cells, samples, means, extremes, holes, moments = zip(*summaries, strict=True)
        self.low = np.fmin.reduce(extremes)[0].astype(float)
        self.high = np.fmax.reduce(extremes)[1].astype(float)
        self.holes, whole = any(holes), _scaled(grid.whole, 1 / stride)

        def joined(parts: tuple[Pixels, ...]) -> Pixels:
            return gather(zip(cells, parts, strict=True), whole, len(self.low), parts[0].dtype)

        self.sample = self._overview = samples[0] if self.held else joined(samples)
        if self.holes:
            self._means = self.sample if self.held else joined(means)
            self._overview = inpainting.fill(self._means, ~np.isnan(self._means))
        if moments[0] is not None:
            self.mean, self.deviation = self._pooled(list(moments))

    @classmethod
    def of(cls, image: Image, *, moments: bool = False) -> "Survey":
        stride, blocks = layout(image.grid, image.bands)
        return cls(image.grid, stride, (summarise(image, x, stride, moments) for x in blocks))

    def filled(self, image: Image) -> Image:
        """The surveyed image with its holes filled, as `inpainting.fill` fills the whole."""
        if self.held or not self.holes:
            return Image.of(self._overview, image.grid) if self.held else image

        def read(window: Window) -> Pixels:
            around = self._cells(window, _FILL_REACH)
            wide = image.grid.padded(_scaled(around, self._stride), 0)
            values = image.read(wide)
            if (missing := np.isnan(values)).any():
                values = inpainting.fill(values, ~missing, self._overview[around])
            return values[relative(window, wide)]

        return image._replace(read=read)

    def empty(self, window: Window) -> bool:
        """Whether a window is known to hold no valid pixel."""
        return self.holes and bool(np.isnan(self._means[self._cells(window, 0)]).all())

    def saturated(self) -> Bool[np.ndarray, " bands"]:
        """Whether each band is clipped at its highest value, as several samples equal it."""
        return np.count_nonzero(self.sample == self.high, (0, 1)) >= _SATURATED_SAMPLES

    def fullest_window(self, side: int) -> Window:
        """A square of that side, or all that there is, with as few holes as can be."""
        shape = np.minimum(self._grid.shape, side)
        corner = inpainting.fullest(self.sample, -(-shape // self._stride)) * self._stride
        top, left = np.minimum(corner, self._grid.shape - shape).tolist()
        return np.s_[top : top + int(shape[0]), left : left + int(shape[1])]

    def _pooled(self, parts: list[Moments]) -> tuple[np.ndarray, np.ndarray]:
        if self.holes:
            # The overview stands for the fill of cells that are wholly missing.
            _, *fills = _moments(np.where(np.isnan(self._means), self._overview, np.nan))
            parts.append(np.array([math.prod(self._grid.shape) - np.sum(parts, 0)[0], *fills]))
        counts, means, variances = np.swapaxes(parts, 0, 1)
        mean = np.average(means, 0, counts)
        variance = np.average(variances + (means - mean) ** 2, 0, counts)
        # Whatever the rounding, a constant band has exactly that mean and no deviation.
        return mean.clip(self.low, self.high), np.sqrt(variance) * (self.high > self.low)

    def _cells(self, window: Window, margin: int) -> Window:
        return Grid(self.sample.shape[:2]).padded(_scaled(window, 1 / self._stride), margin)


def layout(grid: Grid, bands: int) -> tuple[int, list[Window]]:
    """The side of a survey's cells, and blocks of whole cells that are small enough to hold."""
    stride = 2 ** max(math.ceil(math.log(math.prod(grid.shape) * bands / HELD_VALUES, 4)), 0)
    side = max(math.isqrt(HELD_VALUES // bands) // stride, 1) * stride
    return stride, grid.blocks((side, side) if stride > 1 else grid.shape)


def fill_reach(stride: int) -> int:
    """How many pixels beyond a window `Survey.filled` reads."""
    return (_FILL_REACH + 1) * stride


def summarise(image: Image, block: Window, stride: int, moments: bool) -> Summary:
    """Read one block of a `layout`. Blocks are independent, so that a cluster can share them."""
    values = image.read(block)
    # Down the image first, NumPy can use its vector units.
    extremes = np.array([end.reduce(end.reduce(values)) for end in (np.fmin, np.fmax)])
    floats = values.dtype.kind == "f"
    holes = floats and bool(np.isnan(values).any())
    sample = means = values if stride == 1 else values[::stride, ::stride].copy()
    if floats and stride > 1:
        means = (inpainting.reduce if holes else _reduce_whole)(values, stride.bit_length() - 1)
    if moments and holes and stride > 1:  # A cell's mean stands for the fill of its own gaps.
        spread = means.repeat(stride, 1)[:, : values.shape[1]].repeat(stride, 0)[: len(values)]
        values = np.where(np.isnan(values), spread, values)
    cells = _scaled(block, 1 / stride)
    return Summary(cells, sample, means, extremes, holes, _moments(values) if moments else None)


def _reduce_whole(values: Pixels, levels: int) -> Pixels:
    """What `inpainting.reduce` gives where nothing is missing, in a tenth of the time."""
    for _ in range(2 * levels):
        values = np.concatenate([values, values[-1:]]) if len(values) % 2 else values
        values = (0.5 * (values[::2] + values[1::2])).swapaxes(0, 1)
    return values


def _moments(values: Pixels) -> Moments:
    """In double precision, to spare the detail of a band that lies far from zero."""
    valid = (band[~np.isnan(band)].astype(float) for band in np.moveaxis(values, -1, 0))
    return np.transpose([(x.size, x.mean(), x.var()) if x.size else (0, 0, 0) for x in valid])


def _scaled(window: Window, by: float) -> Window:
    rows, columns = (slice(math.floor(x.start * by), math.ceil(x.stop * by)) for x in window)
    return rows, columns

"""The one loop over windows: read a part of the target, apply a model, and keep the middle."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from guided_sr._xla.blocking import Cut, cover
from guided_sr.inference import regridding
from guided_sr.inference.image import Image, Pixels, relative
from guided_sr.inference.problem import Problem
from guided_sr.models.model import Model
from guided_sr.sensor.grid import Grid, Window

MAX_TILE = 896
"""The longest side of a window in output pixels, unless a model's halo needs more."""

_DEBLURRING_HALO = 6
_STRIDE_STEP = 16  # Images of similar sizes then share a window shape.
_SHARED_SIDES = (72, 200)  # The longest axes that two windows of the smaller shared lengths cover.
_MIN_SHARED_HALOS = 1.6  # On a shorter axis, the mirror image beyond a window's far end would show.


class Tiling(NamedTuple):
    """How an image is cut. `Settings` explains the fields."""

    longest: int = MAX_TILE
    shared: bool = False

    def cuts(self, size: int, scale: int, halo: int) -> list[Cut]:
        step = 2 if scale % 4 else 1  # Below x4, this keeps the hybrid model's cells in step.
        halo += -halo % 2
        longest = max(self.longest // scale, 3 * halo)
        if self.shared and size >= _MIN_SHARED_HALOS * halo:
            length = next((side // 2 + halo for side in _SHARED_SIDES if size <= side), longest)
        elif size <= longest:
            length = size
        else:
            count = math.ceil((size - 2 * halo) / (longest - 2 * halo))
            stride = math.ceil((size - 2 * halo) / count)
            length = min(stride + -stride % _STRIDE_STEP + 2 * halo, size)
        return cover(size, length, halo, step)


def restore_windows(
    model: Model, problem: Problem, output: Grid, tiling: Tiling, field: str = "values"
) -> Iterator[tuple[Window, Pixels]]:
    """Yield a `field` of the model's estimate on the output grid, row by row of windows."""
    network, grid, declared = model.network, problem.target.grid, problem.declared
    scale = network.scale
    fine = grid.resized(tuple(scale * side for side in grid.shape))
    guide = problem.guide and problem.guide.resampled(fine)
    native = output.same_pixels(fine)
    halo = network.halo + _DEBLURRING_HALO * declared.degradation.spreads
    halo += 0 if native else regridding.HALO

    for cuts in itertools.product(*(tiling.cuts(side, scale, halo) for side in grid.shape)):
        read, fine_read = (_window(cut.scaled(by).read for cut in cuts) for by in (1, scale))
        observation = declared._replace(
            target=_mirrored(problem.target, read),
            guide=guide and _mirrored(guide, fine_read),
            confidence=problem.weights and _mirrored(problem.weights, read),
        )
        kept = output.padded(output.centred_in(grid.window(_window(cut.keep for cut in cuts))), 0)
        values = np.asarray(model.compiled(observation, problem.scene, field))
        if native:
            yield kept, values[relative(kept, fine_read)]
        elif min(output.window(kept).shape) > 0:
            inside = grid.window(grid.padded(read, 0))
            around = output.padded(output.centred_in(inside), 0)
            values = values[relative(fine.padded(fine_read, 0), fine_read)]
            keep = declared if network.consistent and field == "values" else None
            values = regridding.regrid(values, inside, output.window(around), keep)
            yield kept, values[relative(kept, around)]


def _window(ranges: Iterator[range]) -> Window:
    rows, columns = (slice(part.start, part.stop) for part in ranges)
    return rows, columns


def _mirrored(image: Image, window: Window) -> Pixels:
    """Past the image's edge, a window holds its mirror image."""
    inside = image.grid.padded(window, 0)
    beyond = [(a.start - b.start, b.stop - a.stop) for a, b in zip(inside, window, strict=True)]
    values = image.read(inside).astype(np.float32, copy=False)
    return np.pad(values, [*beyond, (0, 0)], "symmetric") if np.any(beyond) else values

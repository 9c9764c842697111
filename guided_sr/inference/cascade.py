"""Run one pass after another, each taking the last one's result as an exact measurement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.inference.problem import Problem
from guided_sr.inference.windows import Tiling, restore_windows
from guided_sr.models.model import Model
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.grid import Grid, Window

_STRIP = 512


def restore(
    passes: Sequence[Model], problem: Problem, output: Grid, tiling: Tiling, field: str
) -> Iterator[tuple[Window, Pixels]]:
    """Yield a `field` of the estimate. A pass before the last is held whole, as it is coarser."""
    (model, *later), sensor = passes, problem.declared.degradation
    if model.network.interpolation and sensor.kind != "pyramid":
        yield from _strips(problem.target.resampled(output, model.network.interpolation))
        return
    if not later:
        yield from restore_windows(model, problem, output, tiling, field)
        return
    target = problem.target
    grid = target.grid.resized(tuple(model.network.scale * side for side in target.grid.shape))

    def first(field: str) -> Image:
        blocks = restore_windows(model, problem, grid, tiling, field)
        return Image.of(gather(blocks, (*grid.shape, target.bands)), grid)

    ideal = Degradation(sensor.kind, later[0].network.scale)
    declared = problem.declared._replace(degradation=ideal, noise=np.float32(0))
    rest = problem._replace(target=first("values"), weights=None, declared=declared)
    blocks = restore(later, rest, output, tiling, field)
    if field == "uncertainty":
        earlier = first(field).resampled(output, "linear")
        yield from ((window, np.hypot(own, earlier.read(window))) for window, own in blocks)
    elif sensor.kind == "area" or not model.network.consistent:
        yield from blocks
    else:  # Two reductions of these kinds are not quite one.
        own = Degradation(sensor.kind, sensor.scale)
        measured = own.on_host(rest.target.whole())
        values = gather(blocks, (*output.shape, target.bands))
        whole = replace(own, grids=(target.grid, output))
        yield output.whole, consistency.data_step(values, measured, whole)


def _strips(image: Image) -> Iterator[tuple[Window, Pixels]]:
    height, width = image.grid.shape
    for top in range(0, height, _STRIP):
        for left in range(0, width, 8 * _STRIP):
            window = image.grid.padded(np.s_[top : top + _STRIP, left : left + 8 * _STRIP], 0)
            yield window, image.read(window)

"""Run one pass after another, each taking the last one's result as its measurement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from guided_sr.errors import WeightsError
from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.inference.passes import kept_scale, passes
from guided_sr.inference.problem import Problem
from guided_sr.inference.settings import Settings
from guided_sr.inference.windows import Pass, Tiling
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.grid import Grid, Window

_TOF_SCALE = 8
# A halo is many pixels at a large scale, and a window takes much memory if it has several bands.
_TILE, _WIDE_TILE = 896, 1280


def plan(samples: Grid, bands: int, output: Grid, settings: Settings) -> list[Pass]:
    """Choose the passes, and the grids between them."""
    choose = partial(passes, settings.model, output=output.shape, precision=settings.precision)
    models, ratio = choose(samples.shape), output.shape[0] / samples.shape[0]
    network = models[0].network
    moves_edges = settings.degradation == "tof" and network.models_sensor
    if moves_edges and ratio < _TOF_SCALE - 1:
        # Such edges lie several pixels off. Among coarser samples, that is within reach.
        samples = samples.resized(tuple(-(-n // _TOF_SCALE) for n in output.shape))
        models = choose(samples.shape)
    if moves_edges and (scale := models[0].network.scale) < _TOF_SCALE:
        raise WeightsError(f"tof needs x{_TOF_SCALE} weights, not x{scale}. Use the default model.")
    if network.interpolation and settings.degradation != "pyramid":
        models = models[:1]
    steps: list[Pass] = []
    for count, model in enumerate(models, 1):
        kept = kept_scale(model.network.scale, network.learned)
        grid = output if count == len(models) else samples.subdivided(kept)
        wide = bands == 1 and model.network.scale > 2
        tile = settings.tile or (_WIDE_TILE if wide else _TILE)
        tiling = Tiling(tile, settings.share_tiles)
        steps.append(Pass(model, samples, grid, tiling, deblurs=settings.deblurs and count == 1))
        samples = grid
    return steps


def reach(steps: Sequence[Pass], within: Window) -> Window:
    """The samples that the first pass reads for a part of the last one's output."""
    for step in reversed(steps):
        within = step.reach(within)
    return within


def needs_whole(steps: Sequence[Pass], settings: Settings) -> bool:
    """Two reductions by a kind other than `area` are not quite one, so a data step follows."""
    return len(steps) > 1 and settings.kind != "area" and steps[0].model.network.consistent


def restore(
    steps: Sequence[Pass], problem: Problem, within: Window, field: str, settings: Settings
) -> Iterator[tuple[Window, Pixels]]:
    """Yield a `field` of the estimate. What a later pass reads is held, as it is coarser."""
    (first, *later), bands, output = steps, problem.target.bands, steps[-1].output
    if not later:
        yield from first.restore(problem, within, field)
        return
    whole = field == "values" and needs_whole(steps, settings)
    wanted = output.whole if whole else within
    fields, middle = dict.fromkeys(["values", field]), reach(later, wanted)
    blocks = first.restore(problem._replace(mask=None), middle, *fields)
    found = gather(blocks, middle, len(fields) * bands)
    values, own = (Image.at(first.output, middle, found[..., i:][..., :bands]) for i in (0, -bands))

    sensor = Degradation(settings.kind, later[0].model.network.scale)
    declared = problem.declared._replace(degradation=sensor)
    rest = problem._replace(target=values, weights=None, declared=declared)
    blocks = restore(later, rest._replace(mask=None) if whole else rest, wanted, field, settings)
    if field == "uncertainty":
        earlier = own.resampled(output, "linear")
        yield from ((window, np.hypot(part, earlier.read(window))) for window, part in blocks)
    elif whole:
        sensor = Degradation(settings.kind, first.output.shape[0] // first.samples.shape[0])
        measured, result = sensor.on_host(values.whole()), gather(blocks, wanted, bands)
        sensor = replace(sensor, grids=(first.samples, output))
        yield within, consistency.data_step(result, measured, sensor)[within]
    else:
        yield from blocks

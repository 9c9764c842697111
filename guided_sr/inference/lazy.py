"""One frame as a dask graph: survey it by blocks, estimate its sensor, and restore it by chunks.

Each task is a pure function of its inputs, so any scheduler may run it anywhere, and run it again.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from dask.delayed import Delayed

from guided_sr.inference import cascade, survey
from guided_sr.inference.chunks import WARP_REACH, Chunks
from guided_sr.inference.frames import Findings, Frame, Recipe, checked, findings
from guided_sr.inference.image import KERNEL_REACH, Image, Pixels
from guided_sr.inference.measurement import trusted
from guided_sr.inference.problem import GUIDED_FILL_REACH
from guided_sr.inference.registration import searches
from guided_sr.inference.restoration import Restoration, check_field, excerpt_window
from guided_sr.inference.survey import Survey
from guided_sr.inference.windows import Pass
from guided_sr.models.model import Scene
from guided_sr.sensor.grid import Grid, Window

_MAX_WINDOWS = 4  # Along a chunk's side. More would save little halo, and share the work less.


class LazyFrame:
    """The same windows as `Restoration` computes, in chunks of a few.

    The `read` of the frame's images returns dask arrays.

    Attributes:
        findings: A task that gives the frame's `Findings`.
    """

    def __init__(self, recipe: Recipe, steps: list[Pass], frame: Frame) -> None:
        (target, guide, _), self._steps = frame, steps
        self._recipe, self._target, settings = (
            delayed(recipe, traverse=False),
            target,
            recipe.settings,
        )
        self._one_chunk = cascade.needs_whole(steps, settings)
        placed = guide and recipe.placed(guide)
        strides = [survey.layout(x.grid, x.bands)[0] if x else 1 for x in (target, placed)]
        moves = placed and (
            settings.prior(placed.grid.shape[1])
            or searches(placed.grid, target.bands, settings, recipe.on_map)
        )
        self._sources: list[Chunks | None] = []
        if moves or max(strides) == 1:  # Registration needs the whole, and so may a small frame.
            whole = (x and Chunks(x).around(x.grid) for x in frame)
            self._found = delayed(_estimated)(self._recipe, *whole)
            self.findings = delayed(findings)(self._found)
            return

        ratio = (placed or target).grid.shape[0] / target.grid.shape[0]
        self._margin = (
            survey.fill_reach(strides[0])
            + math.ceil((survey.fill_reach(strides[1]) + WARP_REACH) / ratio)
            + KERNEL_REACH
            + GUIDED_FILL_REACH * settings.fills
        )
        targets, guides, weights = (x and Chunks(x) for x in frame)
        self._surveys = (
            _survey(target, _trusted, [targets, weights], moments=True),
            placed and _survey(placed, recipe.placed, [guides], moments=False),
        )
        self._sources = [x and Chunks(x, after=self._surveys) for x in frame]
        choose = partial(_excerpt, target.grid, recipe.output, self._margin)
        area = delayed(choose)(self._surveys[0])
        self._found = delayed(_shared, nout=2)(self._recipe, self._surveys, *self._around(area))
        self._sources = [x and Chunks(x, after=self._found) for x in frame]
        self.findings = self._found[0]

    def array(self, field: str) -> da.Array:
        """`values`, `uncertainty` or `contribution`, as `(H, W, bands)`."""
        check_field(self._steps[0].model, field)
        rows, columns = map(self._chunks, (0, 1))
        return da.block([[[self._chunk((y, x), field)] for x in columns] for y in rows])

    def _chunks(self, axis: int) -> list[slice]:
        last = self._steps[-1]
        starts = sorted({span.kept.start for span in last.spans[axis]})
        count = len(starts) if self._one_chunk else np.clip(len(starts) // 4, 1, _MAX_WINDOWS)
        seams = sorted({*starts[::count], last.output.shape[axis]})
        return [slice(*ends) for ends in itertools.pairwise(seams)]

    def _chunk(self, window: Window, field: str) -> da.Array:
        if self._sources:
            samples, grid = self._steps[0].samples, self._target.grid
            read = samples.padded(cascade.reach(self._steps, window), KERNEL_REACH + 1)
            area = grid.window(grid.under(samples.window(read), self._margin))
            inputs = self._recipe, self._surveys, self._found, *self._around(area)
            task = delayed(partial(_restore_chunk, window, field))(*inputs)
        else:
            task = delayed(partial(_restore, window, field))(self._found)
        shape = *self._steps[-1].output.window(window).shape, self._target.bands
        return da.from_delayed(task, shape, np.float32)

    def _around(self, area: Grid | Delayed) -> list[Delayed | None]:
        return [source.around(area) if source else None for source in self._sources]


def _survey(
    image: Image, combine: Callable[..., Image], sources: list[Chunks | None], *, moments: bool
) -> Delayed:
    stride, blocks = survey.layout(image.grid, image.bands)

    def summary(block: Window) -> Delayed:
        area = image.grid.window(image.grid.padded(block, WARP_REACH))
        task = partial(_summarise, combine, block, stride, moments)
        return delayed(task)(*(source and source.around(area) for source in sources))

    return delayed(partial(Survey, image.grid, stride))([summary(block) for block in blocks])


def _summarise(
    combine: Callable[..., Image], block: Window, stride: int, moments: bool, *images: Image | None
) -> survey.Summary:
    return survey.summarise(combine(*images), block, stride, moments)


def _trusted(target: Image, confidence: Image | None) -> Image:
    return trusted(target, confidence and checked(confidence))


def _excerpt(grid: Grid, output: Grid, margin: int, target: Survey) -> Grid:
    return grid.window(grid.padded(excerpt_window(target, output.shape[0] / grid.shape[0]), margin))


def _estimated(recipe: Recipe, *frame: Any) -> Restoration:
    found = recipe.restoration(frame)
    _ = found.sensor, found.scene  # Once, and not again for each chunk.
    return found


def _shared(recipe: Recipe, surveys: Any, *frame: Any) -> tuple[Findings, Scene]:
    found = recipe.restoration(frame, surveys)
    return findings(found), found.scene


def _restore_chunk(
    window: Window,
    field: str,
    recipe: Recipe,
    surveys: Any,
    shared: tuple[Findings, Scene],
    *frame: Any,
) -> Pixels:
    found = recipe.restoration(frame, surveys)
    found.sensor, found.scene = shared[0].sensor, shared[1]
    return _restore(window, field, found)


def _restore(window: Window, field: str, found: Restoration) -> Pixels:
    if field == "contribution":
        return found.part(window) - found.part(window, guided=False)
    return found.part(window, field)

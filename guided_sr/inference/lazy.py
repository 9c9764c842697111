"""One frame as a dask graph: survey it by blocks, estimate its sensor, and restore it by chunks.

Each task is a pure function of its inputs, so any scheduler may run it anywhere, and run it again.
"""

import itertools
import math
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef

from guided_sr.inference import cascade, survey
from guided_sr.inference.chunks import WARP_REACH, Chunks, Graph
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

_MAX_WINDOWS = 3  # Along a chunk's side. More would save little halo, and share the work less.


class LazyFrame:
    """The same windows as `Restoration` computes, in chunks of a few.

    The `read` of the frame's images returns dask arrays.
    """

    def __init__(self, recipe: Recipe, steps: list[Pass], frame: Frame) -> None:
        (target, guide, _), settings, graph = frame, recipe.settings, Graph()
        self._graph, self._steps, self._target = graph, steps, target
        self._recipe = graph.add("recipe", _itself, recipe)
        self._one_chunk = cascade.needs_whole(steps, settings)
        placed = guide and recipe.placed(guide)
        strides = [survey.layout(x.grid, x.bands)[0] if x else 1 for x in (target, placed)]
        moves = placed and (
            settings.prior(placed.grid.shape[1])
            or searches(placed.grid, target.bands, settings, recipe.on_map)
        )
        self._whole = moves or max(strides) == 1  # Registration needs the whole.
        self._sources = [x and Chunks(graph, x, streamed=not self._whole) for x in frame]
        if self._whole:
            images = (
                x and y and x.around(y.grid) for x, y in zip(self._sources, frame, strict=True)
            )
            self._found = graph.add("estimate", _estimated, self._recipe, *images)
            return

        ratio = (placed or target).grid.shape[0] / target.grid.shape[0]
        self._margin = (
            survey.fill_reach(strides[0])
            + math.ceil((survey.fill_reach(strides[1]) + WARP_REACH) / ratio)
            + KERNEL_REACH
            + GUIDED_FILL_REACH * settings.fills
        )
        targets, guides, weights = self._sources
        own = self._survey(target, _trusted, [targets, weights], moments=True)
        theirs = placed and self._survey(placed, recipe.placed, [guides], moments=False)
        area = graph.add("excerpt", _excerpt, target.grid, recipe.output, self._margin, own)
        self._surveys = List(own, theirs)
        inputs = self._recipe, self._surveys, *_around(self._sources, area)
        self._found = graph.add("estimate", _shared, *inputs)

    def findings(self) -> Delayed:
        """A task that gives the frame's `Findings`."""
        task = self._graph.add("findings", findings if self._whole else itemgetter(0), self._found)
        return Delayed(task.key, self._graph.tasks)

    def array(self, field: str) -> da.Array:
        """`values`, `uncertainty` or `contribution`, as `(H, W, bands)`."""
        check_field(self._steps[0].model, field)
        axes = [self._chunks(axis) for axis in (0, 1)]
        blocks = [self._chunk((rows, columns), field) for rows, columns in itertools.product(*axes)]
        sizes = (tuple(part.stop - part.start for part in axis) for axis in axes)
        return self._graph.array(blocks, (*sizes, (self._target.bands,)))

    def _survey(
        self, image: Image, combine: Callable, sources: list[Chunks | None], *, moments: bool
    ) -> TaskRef:
        (stride, blocks), grid = survey.layout(image.grid, image.bands), image.grid

        def summary(block: Window) -> TaskRef:
            images = _around(sources, grid.window(grid.padded(block, WARP_REACH)))
            return self._graph.add("survey", _summarise, combine, block, stride, moments, *images)

        return self._graph.add("surveyed", Survey, grid, stride, List(*map(summary, blocks)))

    def _chunks(self, axis: int) -> list[slice]:
        last = self._steps[-1]
        starts = sorted({span.kept.start for span in last.spans[axis]})
        count = len(starts) if self._one_chunk else np.clip(len(starts) // 4, 1, _MAX_WINDOWS)
        seams = sorted({*starts[::count], last.output.shape[axis]})
        return [slice(*ends) for ends in itertools.pairwise(seams)]

    def _chunk(self, window: Window, field: str) -> Task:
        if self._whole:
            return Task(None, _restore, window, field, self._found)
        samples, grid = self._steps[0].samples, self._target.grid
        read = samples.padded(cascade.reach(self._steps, window), KERNEL_REACH + 1)
        images = _around(self._sources, grid.window(grid.under(samples.window(read), self._margin)))
        shared = self._recipe, self._surveys, self._found
        return Task(None, _restore_chunk, window, field, *shared, *images)


def _around(sources: list[Chunks | None], area: Grid | TaskRef) -> list[Task | None]:
    return [source.around(area) if source else None for source in sources]


def _itself(value: Any) -> Any:
    return value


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

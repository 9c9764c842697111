"""The one loop over windows: read a part of the target, apply a model, and keep the middle."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from guided_sr._xla.blocking import Cut, cover
from guided_sr.inference import regridding
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.pipeline import in_order
from guided_sr.inference.problem import Problem
from guided_sr.models.model import Model, Scene
from guided_sr.sensor.grid import Grid, Window, overlap, relative
from guided_sr.sensor.observation import Observation

_DEBLURRING_HALO = 22  # Beyond it, a deconvolution's effect is below its rounding error.
_STRIDE_STEP = 8  # Images of similar sizes then share a window shape.
_SHARED_SIDES = (72, 200)  # The longest axes that two windows of the smaller shared lengths cover.
_MIN_SHARED_HALOS = 1.6  # On a shorter axis, the mirror image beyond a window's far end would show.

_compiling = threading.Lock()  # Two threads that met a new shape would both compile it.


class Tiling(NamedTuple):
    """How an image is cut. `Settings` explains the fields."""

    longest: int
    shared: bool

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


class Span(NamedTuple):
    """Along one axis: the samples that a window reads, and the output's pixels that it gives."""

    read: slice
    kept: slice


class Pass:
    """One model's way from a grid of samples to an output. Its windows depend on no pixel's value.

    Attributes:
        spans: The rows of windows, and their columns.
    """

    def __init__(
        self, model: Model, samples: Grid, output: Grid, tiling: Tiling, *, deblurs: bool
    ) -> None:
        self.model, self.samples, self.output = model, samples, output
        scale = model.network.scale
        self._fine = samples.subdivided(scale)
        self._native = output.same_pixels(self._fine)
        halo = max(model.network.halo + 2, _DEBLURRING_HALO) if deblurs else model.network.halo
        halo += 0 if self._native else regridding.HALO

        def spans(axis: int) -> Iterator[Span]:
            for cut in tiling.cuts(samples.shape[axis], scale, halo):
                kept = output.under(samples.window((cut.outer, cut.outer)))[axis]
                yield Span(slice(cut.read.start, cut.read.stop), kept)

        self.spans = list(spans(0)), list(spans(1))

    def reach(self, within: Window) -> Window:
        """The samples that are read for a part of the output."""
        rows, columns = (slice(x[0].read.start, x[-1].read.stop) for x in self._touching(within))
        return self.samples.padded((rows, columns), 0)

    def restore(
        self, problem: Problem, within: Window, *fields: str
    ) -> Iterator[tuple[Window, Pixels]]:
        """Yield `fields` of the estimate, joined as bands, row by row of windows."""
        network, bands = self.model.network, problem.target.bands
        interpolation = problem.declared.degradation.kind != "pyramid" and network.interpolation
        guide = problem.guide and problem.guide.resampled(self._fine)

        def prepared(down: Span, across: Span) -> Callable[[], Pixels]:
            read, kept = (down.read, across.read), overlap((down.kept, across.kept), within)
            area = self.output.window(kept)
            if problem.mask and problem.mask(area):
                return partial(np.full, (*area.shape, len(fields) * bands), np.nan, np.float32)
            if interpolation:
                return partial(
                    np.asarray, problem.target.resampled(self.output, interpolation).read(kept)
                )
            observation = problem.declared._replace(
                target=_mirrored(problem.target, read),
                guide=guide and _mirrored(guide, self._on_fine(read)),
                confidence=problem.weights and _mirrored(problem.weights, read),
            )
            return partial(self._estimate, observation, problem.scene, fields, read, kept)

        windows = list(itertools.product(*self._touching(within)))
        results = in_order(itertools.starmap(prepared, windows), alone=len(windows) == 1)
        for (down, across), values in zip(windows, results, strict=True):
            yield overlap((down.kept, across.kept), within), values

    def _estimate(
        self, seen: Observation, scene: Scene, fields: tuple[str, ...], read: Window, kept: Window
    ) -> Pixels:
        with _compiling:
            running = self.model.compiled(seen, scene, *fields)
        values, fine = np.asarray(running), self._on_fine(read)
        if self._native:
            return values[relative(kept, fine)]
        inside = self.samples.window(self.samples.padded(read, 0))
        around = self.output.under(inside)
        values = values[relative(self._fine.padded(fine, 0), fine)]
        keep = seen if self.model.network.consistent and fields == ("values",) else None
        values = regridding.regrid(values, inside, self.output.window(around), keep)
        return values[relative(kept, around)]

    def _touching(self, within: Window) -> list[list[Span]]:
        return [
            [x for x in spans if max(x.kept.start, part.start) < min(x.kept.stop, part.stop)]
            for spans, part in zip(self.spans, within, strict=True)
        ]

    def _on_fine(self, window: Window) -> Window:
        return self._fine.centred_in(self.samples.window(window))


def _mirrored(image: Image, window: Window) -> Pixels:
    """Past the image's edge, a window holds its mirror image."""
    inside = image.grid.padded(window, 0)
    beyond = [(a.start - b.start, b.stop - a.stop) for a, b in zip(inside, window, strict=True)]
    values = image.read(inside).astype(np.float32, copy=False)
    return np.pad(values, [*beyond, (0, 0)], "symmetric") if np.any(beyond) else values

"""The files of a georeferenced guide, on the pixels that a restoration needs."""

from collections.abc import Sequence

import numpy as np

from guided_sr.inference.band_files import BandFile, grouped, stacked_header
from guided_sr.inference.geometry import ratio_of
from guided_sr.inference.guides import normalised
from guided_sr.inference.image import Image, Pixels
from guided_sr.io import warping
from guided_sr.io.maps import Map
from guided_sr.sensor.grid import Grid, Window

_FINER = 1.01


class MapGuide:
    """Its bands are taken at their sensor's resolution, or repeated pixels would show as edges."""

    def __init__(self, maps: Sequence[Map], native_resolution: float | None) -> None:
        files = [BandFile.of(file) for file in maps]
        self._header = stacked_header(files, files[0])
        self._counts = all(file.header.counts for file in files)
        self._groups = grouped(files, native_resolution)
        self._made: dict[tuple, Image] = {}

    def on(self, grid: Grid, samples: Grid) -> tuple[Image, str]:
        """Return the guide for a target's `samples`, and the names of any bands that it leaves out.

        A band as coarse as the target would explain it well, and add no detail.
        """
        ratios = [ratio_of(samples, group.sampling.native) for group in self._groups]
        used = tuple(ratio > min(_FINER, max(ratios) / _FINER) for ratio in ratios)
        pairs = list(zip(self._groups, used, strict=True))
        images = [group.sampling.samples(group.stored) for group, use in pairs if use]

        def read(window: Window) -> Pixels:
            area = grid.window(window)
            return np.dstack([warping.onto(x.read, x.grid, x.bands, area) for x in images])

        if (grid, used) not in self._made:  # It takes a pass over the files.
            whole = Image(grid, sum(image.bands for image in images), read)
            self._made[grid, used] = normalised(whole, counts=self._counts)
        unused = sorted(band for group, use in pairs for band in group.bands if not use)
        return self._made[grid, used], self._header.label(unused)

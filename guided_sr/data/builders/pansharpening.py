"""A satellite scene, scored by Wald's protocol: its own bands serve as the truth."""

from functools import partial
from pathlib import Path

import numpy as np

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import as_guide
from guided_sr.io import images_by_stem, read_image
from guided_sr.resample import sampling_matrix, separable_on_host


class Pansharpening(Builder):
    """The panchromatic band is resampled onto the other bands' grid, by the two transforms."""

    layout = "two north-up GeoTIFFs in one CRS: the bands, and a finer panchromatic image."
    protocol = "pansharpening"

    def find(self) -> list[Entry]:
        files = tuple(images_by_stem(self.root).values())
        if len(files) != 2:
            self.refuse(f"it holds {len(files)} images")
        name = self.root.resolve().name
        return (
            []
            if self.split == "validation"
            else [Entry(name, files, partial(self._read, name, files))]
        )

    def _read(self, name: str, files: tuple[Path, ...]) -> Pair:
        bands, pan = sorted(map(read_image, files), key=lambda raster: len(raster.values))
        if not bands.grid or not pan.grid or bands.grid.crs != pan.grid.crs:
            self.refuse("its images are not georeferenced in one CRS")
        coarse, fine = (np.reshape(grid.transform, (2, 3)) for grid in (bands.grid, pan.grid))
        if any(transform[0, 1] or transform[1, 0] for transform in (coarse, fine)):
            self.refuse("its images are rotated")
        matrices = []
        for axis, row in ((0, 1), (1, 0)):
            places = coarse[row, 2] + (np.arange(bands.values.shape[axis]) + 0.5) * coarse[row, row]
            centres = (places - fine[row, 2]) / fine[row, row] - 0.5
            step = abs(coarse[row, row] / fine[row, row])
            matrices.append(sampling_matrix(pan.values.shape[axis], centres, step, "bicubic"))
        guide = separable_on_host(pan.values / np.nanmax(pan.values), *matrices)
        return Pair(name, bands.values, as_guide(guide).clip(0, 1), bands.peak, bands.unit)

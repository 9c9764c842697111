"""A satellite scene, scored by Wald's protocol: its own bands serve as the truth."""

from functools import partial
from pathlib import Path

import numpy as np

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import as_guide
from guided_sr.io import images_by_stem, read_image
from guided_sr.io.coordinates import same_crs
from guided_sr.resample import resize_on_host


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
        fine, coarse = pan.grid, bands.grid
        if not (fine and coarse and same_crs(fine, coarse) and fine.parallel_to(coarse)):
            self.refuse("its images are not georeferenced along the same axes of one CRS")
        bright = pan.values / np.nanmax(pan.values)
        guide = resize_on_host(bright, coarse.shape, extents=coarse.within(fine))
        return Pair(name, bands.values, as_guide(guide).clip(0, 1), bands.peak, bands.unit)

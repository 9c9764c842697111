"""A satellite's bands at two resolutions, both reduced so that the coarser are the truth."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow_datasets as tfds

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import as_guide
from guided_sr.io import Raster, images_by_stem, read_image
from guided_sr.sensor.degradation import Degradation

BLUR = 0.4
"""Of the reduction, in its own pixels. It is near the MTF of most optical satellites."""

_TEN_METRES = ("B4", "B3", "B2", "B8")
_TWENTY_METRES = ("B5", "B6", "B7", "B8A", "B11", "B12")


class Multiresolution(Builder):
    """Wald's protocol. The finest image is the guide, and the next finest is the target."""

    layout = "two or more images of one area, whose sizes are whole multiples of one another."
    protocol = "wald"

    def find(self) -> list[Entry]:
        files = tuple(images_by_stem(self.root).values())
        if len(files) < 2:
            self.refuse(f"it holds {len(files)} images")
        name = self.root.resolve().name
        entry = Entry(name, files, partial(self._read, name, files))
        return [] if self.split == "validation" else [entry]

    def _read(self, name: str, files: tuple[Path, ...]) -> Pair:
        fine, coarse, *_ = sorted(map(read_image, files), key=lambda raster: -len(raster.values))
        ratio = len(fine.values) // len(coarse.values)
        if fine.values.shape[:2] != tuple(np.multiply(coarse.values.shape[:2], ratio)):
            self.refuse(f"its images have shapes {fine.values.shape} and {coarse.values.shape}")
        return _reduced(name, coarse.values, fine.values, coarse.unit)


class Sentinel2Chips(Builder):
    """Stacks with every band repeated onto the 10 m grid, as machine-learning sets hold them."""

    layout = f"GeoTIFFs with bands named {', '.join(_TEN_METRES + _TWENTY_METRES)}."
    protocol = "wald"
    name = "sentinel2_chips"
    VERSION = tfds.core.Version("1.1.0")

    def find(self) -> list[Entry]:
        files = images_by_stem(self.root).values()
        entries = [Entry(path.stem, (path,), partial(self._read, path)) for path in files]
        return entries if self.split == "test" else self.hold_out(entries)

    def _read(self, path: Path) -> Pair:
        stack = read_image(path)
        if not set(stack.names) >= {*_TEN_METRES, *_TWENTY_METRES}:
            self.refuse(f"{path.name} lacks some of those bands")
        fine, coarse = (_bands(stack, names) for names in (_TEN_METRES, _TWENTY_METRES))
        # A chip may be cut through its 20 m pixels, and these may lie 10 m off. B8 and B8A tell.
        top, left = (1 + np.array_equal(x[0], x[1]) for x in (coarse, coarse.swapaxes(0, 1)))
        coarse = coarse[top:-3:2, left:-3:2]
        corners = itertools.product(range(top - 1, top + 2), range(left - 1, left + 2))
        cuts = (fine[y:, x:][: 2 * len(coarse), : 2 * coarse.shape[1]] for y, x in corners)

        def agreement(cut: np.ndarray) -> float:
            infrared = Degradation("area", 2).on_host(cut)[..., 3]
            return np.corrcoef(infrared.ravel(), coarse[..., 3].ravel())[0, 1]

        fine = max(cuts, key=agreement)
        return _reduced(path.stem, coarse, fine, stack.unit)


def _bands(stack: Raster, names: tuple[str, ...]) -> np.ndarray:
    return stack.values[..., [stack.names.index(name) for name in names]]


def _reduced(name: str, coarse: np.ndarray, fine: np.ndarray, unit: str) -> Pair:
    guide = Degradation("area", len(fine) // len(coarse), BLUR).on_host(fine)
    return Pair(name, coarse, as_guide(guide / np.nanmax(guide)), unit=unit)

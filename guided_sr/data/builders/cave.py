"""The CAVE multispectral images (Yasuma, Mitsunaga, Iso and Nayar, Columbia University)."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.io

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import read_guide
from guided_sr.io import read_image

TEST_SCENES = (
    "chart_and_stuffed_toy",
    "egyptian_statue",
    "feathers",
    "glass_tiles",
    "jelly_beans",
    "oil_painting",
    "paints",
)
"""Those of the MM paper's tables."""

_BANDS = range(1, 32)
_DEFAULT_BAND = 25


class Cave(Builder):
    """The official download. `subset` is a band from 1 to 31, by default 25, or `all`."""

    layout = (
        "<scene>_ms/ folders with <scene>_ms_01..31.png and <scene>_RGB.bmp, from "
        "www.cs.columbia.edu/CAVE/databases/multispectral."
    )
    protocol = "cave"

    def find(self) -> list[Entry]:
        entries = []
        for scene, photo in _photos(self.root).items():
            bands = [photo.with_name(f"{scene}_ms_{band:02}.png") for band in self.bands()]
            entries.append(Entry(scene, (*bands, photo), partial(self._read, scene, bands, photo)))
        return self.by_scene(entries)

    def bands(self) -> list[int]:
        """The numbers of the chosen bands."""
        if self.subset == "all":
            return list(_BANDS)
        band = self.subset or str(_DEFAULT_BAND)
        if not band.isdecimal() or int(band) not in _BANDS:
            self.refuse(f"it has bands 1 to 31 or 'all', not {band!r}")
        return [int(band)]

    def by_scene(self, entries: list[Entry]) -> list[Entry]:
        """Keep the split's scenes."""
        if self.split == "test":
            return [entry for entry in entries if entry.name in TEST_SCENES]
        return self.hold_out([entry for entry in entries if entry.name not in TEST_SCENES])

    def _read(self, scene: str, bands: list[Path], photo: Path) -> Pair:
        # Most scenes are 16-bit grey, but not all, so each file is scaled by its own depth.
        rasters = [read_image(band) for band in bands]
        if any(raster.values.shape != (*rasters[0].values.shape[:2], 1) for raster in rasters):
            self.refuse(f"the bands of {scene} are not grey images of one size")
        target = np.dstack([raster.values / (raster.peak or 1) for raster in rasters])
        return Pair(scene, target, read_guide(photo), peak=1.0)


class CaveCubes(Cave):
    """CAVE as the 8-bit MATLAB cubes that circulate, beside a `cave` folder with the photos."""

    layout = "<scene>.mat files with a 31-band array 'orig', and CAVE's photos in ../cave."

    def find(self) -> list[Entry]:
        photos = _photos(self.root.resolve().with_name("cave"))
        entries = []
        for cube in sorted(self.root.glob("*.mat")):
            if cube.stem not in photos:
                self.refuse(f"{cube.name} has no photo")
            photo = photos[cube.stem]
            entries.append(Entry(cube.stem, (cube, photo), partial(self._read_cube, cube, photo)))
        return self.by_scene(entries)

    def _read_cube(self, path: Path, photo: Path) -> Pair:
        try:
            cube = scipy.io.loadmat(path)["orig"]
            target = cube[..., np.subtract(self.bands(), 1)] / np.iinfo(cube.dtype).max
        except (scipy.io.matlab.MatReadError, OSError, LookupError, ValueError) as error:
            self.refuse(f"{path.name} holds no integer cube ({error})")
        return Pair(path.stem, target, read_guide(photo), peak=1.0)


def _photos(root: Path) -> dict[str, Path]:
    found = {photo.name.removesuffix("_RGB.bmp"): photo for photo in root.rglob("[!.]*_RGB.bmp")}
    return dict(sorted(found.items()))

"""NYU Depth v2 (Silberman, Hoiem, Kohli and Fergus, New York University)."""

from functools import partial
from pathlib import Path

import h5py

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair

_TRAINING_IMAGES = 1000


class Nyu(Builder):
    """The labelled pairs in centimetres: the first 1000 to train, and the rest to test."""

    layout = (
        "nyu_depth_v2_labeled.mat, an HDF5 file with images (N, 3, W, H) and depths (N, W, H), "
        "from cs.nyu.edu/~fergus/datasets/nyu_depth_v2.html."
    )
    protocol = "nyu"

    def find(self) -> list[Entry]:
        path = self.root / "nyu_depth_v2_labeled.mat"
        try:
            with h5py.File(path) as file:
                images, depths = file["images"].shape, file["depths"].shape
        except (OSError, KeyError) as error:
            self.refuse(f"{path.name} cannot be read ({error})")
        if len(depths) != 3 or images != (depths[0], 3, *depths[1:]):
            self.refuse(f"its images have shape {images} and its depths {depths}")
        entries = [Entry(_name(i), (path,), partial(_read, path, i)) for i in range(depths[0])]
        if self.split == "test":
            return entries[_TRAINING_IMAGES:]
        return self.hold_out(entries[:_TRAINING_IMAGES])


def _name(index: int) -> str:
    return f"{index + 1:04}"


def _read(path: Path, index: int) -> Pair:
    with h5py.File(path) as file:
        metres, photo = file["depths"][index].T, file["images"][index].T
    return Pair(_name(index), 100 * metres[..., None], photo / 255, unit="cm")

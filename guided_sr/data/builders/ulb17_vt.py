"""The ULB17-VT thermal pairs (Almasri and Debeir, Université libre de Bruxelles)."""

from functools import partial

import numpy as np

from guided_sr.data.builders.base import SPLITS, Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.io.pickled import read_pickled_arrays


class Ulb17Vt(Builder):
    """The official pickle, in its own three splits. Its low-resolution images are made again."""

    name = "ulb17_vt"
    layout = (
        "ULB17-VT.pkl from doi.org/10.5281/zenodo.2557535: (train, val, test), each "
        "(rgb (N, 3, H, W), thermal (N, 1, H, W), low-resolution thermal)."
    )
    protocol = "ulb17_vt"

    def find(self) -> list[Entry]:
        path = self.root / "ULB17-VT.pkl"
        try:
            photos, thermals, _ = map(
                np.asarray, read_pickled_arrays(path)[SPLITS.index(self.split)]
            )
        except (OSError, LookupError, TypeError, ValueError) as e:
            self.refuse(f"{path.name} cannot be read ({e})")
        if photos.shape[1:2] != (3,) or thermals.shape != (len(photos), 1, *photos.shape[2:]):
            self.refuse(f"its arrays have shapes {photos.shape} and {thermals.shape}")
        white = 255 if photos.max(initial=0) > 1 else 1
        names = [f"{self.split}_{index:03}" for index in range(len(photos))]
        return [
            Entry(name, (path,), partial(_pair, name, thermal, photo, white))
            for name, thermal, photo in zip(names, thermals, photos, strict=True)
        ]


def _pair(name: str, thermal: np.ndarray, photo: np.ndarray, white: int) -> Pair:
    target, guide = np.moveaxis(thermal, 0, -1), np.moveaxis(photo, 0, -1) / white
    if thermal.dtype.kind == "f":
        return Pair(name, target, guide, unit="°C")
    return Pair(name, target, guide, peak=np.iinfo(thermal.dtype).max)

"""A scene as it was delivered, and the scores that need no truth."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from guided_sr import metrics
from guided_sr.data.dataset import Dataset
from guided_sr.data.pair import Pair
from guided_sr.errors import InputError
from guided_sr.inference.inputs import as_guide
from guided_sr.io import images_by_stem, read_image
from guided_sr.io.coordinates import same_crs
from guided_sr.io.record import placeholder
from guided_sr.resample import WHOLE, resize_on_host
from guided_sr.sensor.degradation import Degradation


class FullResolution(Dataset):
    """A folder's finest image guides the next finest. Neither is reduced, so the truth is NaN."""

    name, split, subset = "full_resolution", "test", ""
    measured, protocol = True, "full"

    def __init__(self, root: str | Path) -> None:
        files = list(images_by_stem(Path(root)).values()) if root and Path(root).is_dir() else []
        if len(files) < 2:
            raise InputError(f"The {self.name} dataset needs a folder with bands and their guide.")
        self.fingerprint = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]
        fine, coarse, *_ = sorted(map(read_image, files), key=lambda raster: -len(raster.values))
        height, width, bands = coarse.values.shape
        ratio = round(len(fine.values) / height)
        shape, extents = (ratio * height, ratio * width), (WHOLE, WHOLE)
        if fine.grid and coarse.grid:
            if not (same_crs(fine.grid, coarse.grid) and fine.grid.parallel_to(coarse.grid)):
                raise InputError(f"The images of {root} must lie along the same axes of one CRS.")
            extents = coarse.grid.within(fine.grid)
        elif fine.values.shape[:2] != shape:
            raise InputError(f"The sizes of the images in {root} must be in a whole ratio.")
        guide = resize_on_host(as_guide(fine.values), shape, extents=extents).clip(0, 1)
        truth, name = placeholder(shape, bands), Path(root).resolve().name
        self._pair = Pair(name, truth, guide, coarse.peak, coarse.unit, coarse.values)

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> Pair:
        return [self._pair][index]

    def __iter__(self) -> Iterator[Pair]:
        yield self._pair


def no_reference_scores(
    values: Float[np.ndarray, "H W bands"],
    target: Float[np.ndarray, "h w bands"],
    guide: Float[np.ndarray, "H W channels"],
    degradation: Degradation,
) -> dict[str, float]:
    """Return HQNR and its two distortions."""
    pan = intensity(target, guide, degradation)
    spectral = float(metrics.d_lambda(values, target, degradation=degradation))
    spatial = float(metrics.d_s(values, target, pan, degradation=degradation))
    return {"hqnr": (1 - spectral) * (1 - spatial), "d_lambda": spectral, "d_s": spatial}


def intensity(target: np.ndarray, guide: np.ndarray, degradation: Degradation) -> np.ndarray:
    """A pan in the target's unit: the mix of the guide's bands that best fits the target's mean."""
    terms = np.dstack([guide, np.ones(guide.shape[:2])])
    reduced = degradation.map(lambda value: float(np.mean(value))).on_host(terms)
    known = np.isfinite(target).all(axis=-1)
    return terms @ np.linalg.lstsq(reduced[known], target[known].mean(axis=-1, keepdims=True))[0]

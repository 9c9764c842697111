"""What can stand in a table: one of our models, or a folder of another tool's outputs."""

import hashlib
from pathlib import Path

import numpy as np

from guided_sr._support.outputs import replacing
from guided_sr.errors import InputError
from guided_sr.evaluation.cases import Case
from guided_sr.evaluation.protocols import Protocol
from guided_sr.inference.arrays import upscale
from guided_sr.inference.ratios import ModelLike, plan
from guided_sr.io import images_by_stem, read_image, stem_key
from guided_sr.models.weights import fingerprint


class ModelMethod:
    """A model, run through `upscale` so that users get the numbers that are reported."""

    def __init__(self, model: ModelLike, scale: int, name: str = "") -> None:
        self.name, self._scale = name or str(model), scale
        passes = plan(model, "area", (64, 64), (64 * scale, 64 * scale)).passes
        learned = passes[0].network.learned
        self.weights = fingerprint([each.params for each in passes]) if learned else None
        self._model = model if len(passes) > 1 else passes[0]

    def __call__(self, case: Case, protocol: Protocol) -> np.ndarray:
        return upscale(
            case.target,
            case.guide,
            scale=self._scale,
            model=self._model,
            degradation=protocol.degradation,
            noise=protocol.noise,
            align=protocol.align,
            precision=protocol.precision,
        )


class FolderMethod:
    """Results made elsewhere: a file for each image, named like it."""

    def __init__(self, folder: Path) -> None:
        self.name, self._files = str(folder), images_by_stem(folder)
        contents = b"".join(hashlib.sha256(p.read_bytes()).digest() for p in self._files.values())
        self.weights: str | None = hashlib.sha256(contents).hexdigest()[:16]

    def __call__(self, case: Case, protocol: Protocol) -> np.ndarray:
        truth = case.truth
        if (path := self._files.get(stem_key(truth.name))) is None:
            raise InputError(f"{self.name} holds no result for the image {truth.name}.")
        raster = read_image(path)
        if raster.values.shape != truth.target.shape:
            raise InputError(f"{path} has shape {raster.values.shape}, not {truth.target.shape}.")
        if np.any(~np.isfinite(raster.values) & scored(case)):
            raise InputError(f"{path} has missing values where the measurement has none.")
        # An integer file spans the data range, whatever its depth. Floats are in the data's unit.
        return raster.values * (truth.peak / raster.peak if truth.peak and raster.peak else 1)


Method = ModelMethod | FolderMethod


def scored(case: Case) -> np.ndarray:
    """The pixels that count: those that are known, and whose measurement is."""
    scale = len(case.truth.target) // len(case.target)
    measured = np.isfinite(case.target).repeat(scale, axis=0).repeat(scale, axis=1)
    return measured & np.isfinite(case.truth.target)


def save_inputs(case: Case, folder: Path) -> None:
    """Write what a model is given, for another tool to run on."""
    for part, values in (("target", case.target), ("guide", case.guide)):
        with replacing(folder / part / f"{case.truth.name}.npy") as temporary:
            np.save(temporary, np.asarray(values, np.float32))

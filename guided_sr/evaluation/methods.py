"""What can stand in a table: one of our models, or a folder of another tool's outputs."""

import hashlib
import io
from pathlib import Path

import numpy as np

from guided_sr._support.outputs import replacing
from guided_sr.errors import InputError
from guided_sr.evaluation.cases import Case
from guided_sr.evaluation.protocols import Protocol
from guided_sr.inference.arrays import restore
from guided_sr.inference.passes import ModelLike, passes
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import bounds_for
from guided_sr.io import images_by_stem, read_image, stem_key
from guided_sr.models.weights import fingerprint
from guided_sr.sensor.grid import Grid


class ModelMethod:
    """A model, run through `upscale` so that users get the numbers that are reported."""

    def __init__(self, model: ModelLike, scale: int, name: str = "") -> None:
        self.name, self._model = name or str(model), model
        chosen = passes(model, (64, 64), (64 * scale, 64 * scale))
        learned = chosen[0].network.learned
        self.weights = fingerprint([each.params for each in chosen]) if learned else None

    def __call__(self, case: Case, protocol: Protocol) -> np.ndarray:
        return self.restore(case, protocol).values

    def restore(self, case: Case, protocol: Protocol) -> Restoration:
        """Tell the model what the protocol lets it know."""
        sensor = {"blur": case.blur, "noise": case.noise} if protocol.declare else {}
        return restore(
            case.target,
            case.guide,
            scale=case.ratio if case.guide is None else None,
            model=self._model,
            degradation=protocol.degradation,
            align=protocol.align,
            precision=protocol.precision,
            fill_holes=protocol.kept < 1,
            bounds=bounds_for(case.truth.unit),
            **{"noise": protocol.noise} | sensor,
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
        if np.any(~np.isfinite(raster.values) & scored(case, protocol)):
            raise InputError(f"{path} has missing values where the measurement has none.")
        # An integer file spans the data range, whatever its depth. Floats are in the data's unit.
        return raster.values * (truth.peak / raster.peak if truth.peak and raster.peak else 1)


Method = ModelMethod | FolderMethod


def scored(case: Case, protocol: Protocol) -> np.ndarray:
    """The pixels that count: those that are known, and whose measurement is or was withheld."""
    fine = Grid(case.truth.target.shape[:2])  # type: ignore[arg-type]
    measured = np.isfinite(case.target)[fine.nearest_in(fine.resized(case.target.shape))]
    return (measured | (protocol.kept < 1)) & np.isfinite(case.truth.target)


def save_inputs(case: Case, folder: Path) -> None:
    """Write what a model is given, for another tool to run on."""
    for part, values in (("target", case.target), ("guide", case.guide)):
        with replacing(folder / part / f"{case.truth.name}.npy") as temporary:
            np.save(contents := io.BytesIO(), np.asarray(values, np.float32))
            temporary.write_bytes(contents.getvalue())  # NumPy can miss a failure at a file's end.

"""What can stand in a table: one of our models, a function, or another tool's outputs."""

import copy
import hashlib
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from guided_sr._support.outputs import replacing
from guided_sr.errors import InputError
from guided_sr.evaluation.cases import Case
from guided_sr.evaluation.protocols import Protocol
from guided_sr.inference.arrays import restore
from guided_sr.inference.passes import ModelLike, passes
from guided_sr.inference.restoration import Restoration
from guided_sr.io import images_by_stem, read_image, stem_key
from guided_sr.models.weights import fingerprint
from guided_sr.sensor.grid import Grid

Upscaler = Callable[[np.ndarray, np.ndarray | None], ArrayLike]
"""Takes a target `(h, w, bands)` and a guide `(H, W, channels)`, and returns `(H, W, bands)`."""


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
            unit=case.truth.unit,
            **{"noise": protocol.noise} | sensor,
        )


class FunctionMethod:
    """Any upscaler. It gets float32 copies, so that it cannot change what the others see."""

    weights = None

    def __init__(self, upscaler: Upscaler, name: str = "") -> None:
        self.name = name or str(getattr(upscaler, "__name__", type(upscaler).__name__))
        self._upscaler = upscaler

    def __call__(self, case: Case, protocol: Protocol) -> np.ndarray:
        guide = None if case.guide is None else np.array(case.guide, np.float32)
        estimate = self._upscaler(np.array(case.target, np.float32), guide)
        source = f"The result of {self.name} for {case.truth.name}"
        try:
            values = np.atleast_3d(np.asarray(estimate, np.float32))
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{source} cannot be read as a NumPy array: {error}") from error
        return _checked(values, source, case, protocol)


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
        values = _checked(raster.values, str(path), case, protocol)
        # An integer file spans the data range, whatever its depth. Floats are in the data's unit.
        return values * (truth.peak / raster.peak if truth.peak and raster.peak else 1)


Method = ModelMethod | FunctionMethod | FolderMethod


def as_method(given: ModelLike | Upscaler | Method, scale: int, name: str = "") -> Method:
    """Wrap a model or a function. A name replaces the method's own."""
    if isinstance(given, Method):
        method = copy.copy(given)
        method.name = name or given.name
        return method
    return FunctionMethod(given, name) if callable(given) else ModelMethod(given, scale, name)


def _checked(values: np.ndarray, source: str, case: Case, protocol: Protocol) -> np.ndarray:
    if values.shape != case.truth.target.shape:
        raise InputError(f"{source} has shape {values.shape}, not {case.truth.target.shape}.")
    if np.any(~np.isfinite(values) & scored(case, protocol)):
        raise InputError(f"{source} has missing values where the measurement has none.")
    return values


def scored(case: Case, protocol: Protocol) -> np.ndarray:
    """The pixels that count: those that are known, and whose measurement is or was withheld."""
    fine = Grid(case.truth.target.shape[:2])  # type: ignore[arg-type]
    measured = np.isfinite(case.target)[fine.nearest_in(fine.resized(case.target.shape))]
    known = np.isfinite(case.truth.target) | (not protocol.reference)
    return (measured | (protocol.kept < 1)) & known


def save_inputs(case: Case, folder: Path) -> None:
    """Write what a model is given, for another tool to run on."""
    for part, values in (("target", case.target), ("guide", case.guide)):
        with replacing(folder / part / f"{case.truth.name}.npy") as temporary:
            np.save(contents := io.BytesIO(), np.asarray(values, np.float32))
            temporary.write_bytes(contents.getvalue())  # NumPy can miss a failure at a file's end.

"""How well a model does on a user's own image, for which there is no sharper truth."""

from typing import Any

import numpy as np

from guided_sr import metrics
from guided_sr._support.table import Cell, Table
from guided_sr.errors import InputError
from guided_sr.evaluation.full_resolution import no_reference_scores
from guided_sr.inference.arrays import upscale
from guided_sr.inference.image import Image
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import ESTIMATED
from guided_sr.inference.upscaled import Upscaled
from guided_sr.io.alignment_file import Rig

_MIN_SIDE = 4


def self_check(placed: Upscaled, scale: int, model: str, kind: str, precision: str) -> Table:
    """Take the measurement as the truth, measure it by a sensor like its own, and restore that."""
    part = placed.restoration
    truth, guide, sensor = np.atleast_3d(part.target), _guide_at(part, 1), part.sensor
    height, width = (side // scale * scale for side in truth.shape[:2])
    if min(height, width) < _MIN_SIDE * scale:
        raise InputError(f"{placed.inputs[0]} is too small to reduce by {scale}. Lower --scale.")
    runs: dict[str, tuple[str, np.ndarray | None]] = {"bicubic": ("bicubic", None)}
    runs[f"{model}, no guide"] = (model, None)
    if guide is not None:
        runs[model] = (model, guide[:height, :width])
    truth, options = truth[:height, :width], _declared(placed, kind, precision)
    target = sensor.at(scale, _sampling(kind)).on_host(truth)
    target += sensor.noise * np.random.default_rng(0).standard_normal(target.shape)

    rows: list[list[Cell]] = []
    for label, (name, photo) in runs.items():
        scores = _scores(upscale(target, photo, scale=scale, model=name, **options), truth, scale)
        rows.append([label, *(f"{value:.4g}" for value in scores.values())])
    title = f"Errors in {placed.unit or 'the stored values'}, reduced and restored x{scale}"
    return Table(title, ["model", *scores], rows)


def full_resolution(placed: Upscaled, model: str, kind: str, precision: str) -> Table | None:
    """Score the result itself by HQNR, which takes several bands and a guide."""
    part = placed.restoration
    target = np.atleast_3d(part.target)
    scale = round(part.shape[0] / len(target))
    if target.shape[-1] == 1 or (guide := _guide_at(part, scale)) is None:
        return None
    options, sensor = _declared(placed, kind, precision), part.sensor.at(scale, _sampling(kind))
    rows: list[list[Cell]] = []
    for name in dict.fromkeys(["bicubic", model]):
        values = upscale(target, guide, model=name, **options)
        scores = no_reference_scores(values, target, guide, sensor)
        rows.append([name, *scores.values()])
    return Table(f"At full resolution, x{scale}, with no reference", ["model", *scores], rows)


def _scores(values: np.ndarray, truth: np.ndarray, scale: int) -> dict[str, Any]:
    error = np.abs(values - truth)
    scores = {
        "rmse": np.sqrt(np.nanmean(error**2)),
        "mean": np.nanmean(error),
        "worst": np.nanmax(error),
    }
    if truth.shape[-1] > 1:
        known = np.isfinite(error)
        scores["sam"] = metrics.sam(values, truth, mask=known)
        scores["ergas"] = metrics.ergas(values, truth, scale=scale, mask=known)
        scores["q2n"] = metrics.q2n(values, truth, mask=known)
    return scores


def _guide_at(part: Restoration, scale: int) -> np.ndarray | None:
    """The registered guide, on the target's own pixels divided by `scale`."""
    if (guide := part.guide) is None:
        return None
    grid = part.measured.grid
    fine = grid.resized((scale * grid.shape[0], scale * grid.shape[1]))
    return Image.of(guide, part.grid).resampled(fine, "bicubic").whole().clip(0, 1)


def _sampling(kind: str) -> str:
    return "area" if kind in ESTIMATED else kind


def _declared(placed: Upscaled, kind: str, precision: str) -> dict[str, Any]:
    """The options that tell a model of the file's own sensor."""
    sensor, kind = placed.restoration.sensor, _sampling(kind)
    # A rig is the way to declare all of a sensor, its aliasing included.
    ideal = not (sensor.blur.any() or sensor.aliasing.any()) or kind != "area"
    optics = {"degradation": kind, "blur": sensor.blur} if ideal else {"motion": Rig(sensor=sensor)}
    rest = {"noise": sensor.noise, "unit": placed.restoration.settings.unit, "precision": precision}
    return optics | rest | {"align": "none"}

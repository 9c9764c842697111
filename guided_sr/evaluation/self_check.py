"""How well a model does on a user's own image, for which there is no sharper truth."""

import numpy as np

from guided_sr._support.table import Cell, Table
from guided_sr.errors import InputError
from guided_sr.inference.arrays import upscale
from guided_sr.inference.settings import ESTIMATED, bounds_for
from guided_sr.inference.upscaled import Upscaled
from guided_sr.io.alignment_file import Rig
from guided_sr.resample import resize_on_host

_MIN_SIDE = 4


def self_check(placed: Upscaled, scale: int, model: str, kind: str, precision: str) -> Table:
    """Take the measurement as the truth, measure it by a sensor like its own, and restore that."""
    sensor, kind = placed.sensor, "area" if kind in ESTIMATED else kind
    truth, guide = np.atleast_3d(placed.restoration.target), placed.restoration.guide
    height, width = (side // scale * scale for side in truth.shape[:2])
    if min(height, width) < _MIN_SIDE * scale:
        raise InputError(f"{placed.inputs[0]} is too small to reduce by {scale}. Lower --scale.")
    runs: dict[str, tuple[str, np.ndarray | None]] = {"bicubic": ("bicubic", None)}
    runs[f"{model}, no guide"] = (model, None)
    if guide is not None:
        guide = resize_on_host(guide, (truth.shape[0], truth.shape[1]))
        runs[model] = (model, guide[:height, :width].clip(0, 1))
    truth = truth[:height, :width]
    target = sensor.at(scale, kind).on_host(truth)
    target += sensor.noise * np.random.default_rng(0).standard_normal(target.shape)
    # A rig is the way to declare all of a sensor, its aliasing included.
    ideal = not (sensor.blur.any() or sensor.aliasing.any()) or kind != "area"
    declared = (
        {"degradation": kind, "blur": sensor.blur} if ideal else {"motion": Rig(sensor=sensor)}
    )

    rows: list[list[Cell]] = []
    for label, (name, photo) in runs.items():
        values = upscale(
            target,
            photo,
            scale=scale,
            model=name,
            noise=sensor.noise,
            bounds=bounds_for(placed.unit),
            align="none",
            precision=precision,
            **declared,
        )
        error = np.abs(values - truth)
        errors = np.sqrt(np.nanmean(error**2)), np.nanmean(error), np.nanmax(error)
        rows.append([label, *(f"{value:.4g}" for value in errors)])
    title = f"Errors in {placed.unit or 'the stored values'}, reduced and restored x{scale}"
    return Table(title, ["model", "rmse", "mean", "worst"], rows)

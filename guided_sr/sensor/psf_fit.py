"""Read a sensor's blur off a registered guide: blurred alike, it explains the target best."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.imaging import inpainting
from guided_sr.resample import blur_matrix, resize_on_host
from guided_sr.sensor.axis import Axis, right_inverse
from guided_sr.sensor.degradation import Degradation

LEVELS = np.array([-0.3, 0, 0.18, 0.3, 0.4, 0.51, 0.65, 0.82, 1.02, 1.28, 1.6])
"""The sensors that are tried, on the scale of `blind.LEVELS`."""

_SIDE = 96  # Of the part of the target that is used.
_BLOCK = 8
_HIGH_PASS_SIGMA = 1.0
_RIDGE = 1e-3


class Residuals(NamedTuple):
    """What a local regression on the guide leaves of the target's high-pass, for each sensor."""

    log_share: Float[np.ndarray, "bands levels"]
    """The logarithm of the unexplained share, averaged over blocks."""
    noise: Float[np.ndarray, "bands levels"]
    """The level of white noise that would leave as much, in the quieter blocks."""


def residuals(
    target: Float[np.ndarray, "h w bands"], guide: Float[np.ndarray, "H W channels"]
) -> Residuals | None:
    """Fit every block that has no holes. The two images cover the same area."""
    shape = np.minimum(target.shape[:2], _SIDE) // _BLOCK * _BLOCK
    if shape.min() < 2 * _BLOCK:
        return None
    corner = inpainting.fullest(target, shape)
    rows, columns = window = tuple(map(slice, corner, corner + shape))
    scale = int(np.clip(round(len(guide) / len(target)), 2, 4))
    extents = tuple(
        (part.start / n, part.stop / n) for part, n in zip(window, target.shape, strict=False)
    )
    halved = resize_on_host(guide, tuple(2 * shape), kernel="area", extents=extents)  # type: ignore[arg-type]
    planes = np.ascontiguousarray(np.moveaxis(halved, -1, 0), np.float32)
    down, across = (_reductions(int(size), scale)[:, None] for size in shape)
    features = _high_pass(down @ planes @ across.mT)
    # A slight misregistration adds a multiple of each slope, and would pass for blur.
    slopes = np.gradient(features.mean(axis=1, keepdims=True), axis=(-2, -1))
    design = _blocks(np.concatenate([features, *slopes], axis=1))

    bands = np.moveaxis(target[rows, columns], -1, 0)
    complete = np.isfinite(_blocks(bands)).all(axis=(-2, -1))
    holes = np.isnan(bands)
    known = _smooth(np.float32(~holes)) + 1e-6
    centred = np.float32(
        np.where(holes, 0, bands - np.nan_to_num(bands[:, ~holes.any(0)][:, :1, None]))
    )
    detail = _blocks(centred - _smooth(centred) / known)[complete]
    if len(detail) < 4:
        return None
    design = design[:, complete]
    gram, cross = design @ design.mT, design @ detail.mT
    damped = gram + np.eye(gram.shape[-1], dtype=np.float32) * (_RIDGE * gram + 1e-7)
    power = np.square(detail).sum(axis=-1) + 1e-30
    left = np.maximum(power - (cross * np.linalg.solve(damped, cross)).sum(axis=-2), 1e-5 * power)
    impulse = np.pad(np.ones((1, 1), np.float32), _BLOCK)
    freedom = (_BLOCK**2 - 2 * gram.shape[-1]) * np.square(_high_pass(impulse)).sum()
    return Residuals(
        np.log(left / power).mean(axis=1).T, np.sqrt(np.quantile(left, 0.3, axis=1).T / freedom)
    )


@lru_cache(maxsize=8)
def _reductions(samples: int, scale: int) -> Float[np.ndarray, "levels samples pixels"]:
    """Each candidate sensor along one axis, for a guide that is held at twice the target's size."""
    enlarge = right_inverse(Axis("area", samples * scale, 2 * samples))
    sensors = (Degradation("area", scale, max(x, 0), float(x < 0)).matrix(samples) for x in LEVELS)
    return np.array([(sensor @ enlarge).toarray() for sensor in sensors], np.float32)


def _smooth(planes: np.ndarray) -> np.ndarray:
    down, across = (
        np.float32(blur_matrix(n, _HIGH_PASS_SIGMA).toarray()) for n in planes.shape[-2:]
    )
    return down @ planes @ across.T


def _high_pass(planes: np.ndarray) -> np.ndarray:
    return planes - _smooth(planes)


def _blocks(planes: Float[np.ndarray, "*batch c h w"]) -> Float[np.ndarray, "*batch blocks c 64"]:
    *batch, count, height, _ = planes.shape
    split = planes.reshape(*batch, count, height // _BLOCK, _BLOCK, -1, _BLOCK)
    return np.moveaxis(split, (-5, -3), (-3, -2)).reshape(*batch, -1, count, _BLOCK**2)

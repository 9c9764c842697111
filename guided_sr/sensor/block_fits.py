"""What a target shares with a guide or with its other bands, by least squares in small blocks.

A guide explains the target best when it is blurred alike. And noise is what nothing explains.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.imaging import inpainting
from guided_sr.resample import blur_matrix, resize_on_host
from guided_sr.sensor.axis import Axis, right_inverse
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.grid import Grid, Window

LEVELS = np.array([-0.3, 0, 0.18, 0.3, 0.4, 0.51, 0.65, 0.82, 1.02, 1.28, 1.6])
"""The sensors that are tried, on the scale of `blind.LEVELS`."""

_SIDE = 96  # Of the part of the target that is used.
_BLOCK = 8
_HIGH_PASS_SIGMA = 1.0
_RIDGE = 1e-3
_QUIET, _PURE_NOISE = 0.08, 0.8  # A quantile of the blocks, and what pure noise comes to there.
_MIN_BLOCKS = 4
_COPY = 2e-5  # A band that is explained so well is a copy of another, noise and all.


class Residuals(NamedTuple):
    """What a local regression on the guide leaves of the target's high-pass, for each sensor."""

    log_share: Float[np.ndarray, "bands levels"]
    """The logarithm of the unexplained share, averaged over blocks."""
    noise: Float[np.ndarray, "bands levels"]
    """The level of white noise that would leave as much, in the quieter blocks."""
    signal_log_share: Float[np.ndarray, "bands levels"]
    """The logarithm of the unexplained share of the whole, less that noise."""


def on_guide(
    target: Float[np.ndarray, "h w bands"], guide: Float[np.ndarray, "H W channels"]
) -> Residuals | None:
    """Fit each band to a guide of the same area, as each of `LEVELS` would see it."""
    window, complete, detail = _details(target)
    if len(detail) < _MIN_BLOCKS:
        return None
    whole = Grid((target.shape[0], target.shape[1]))
    part, scale = whole.window(window), int(np.clip(round(len(guide) / len(target)), 2, 4))
    shape = 2 * part.shape[0], 2 * part.shape[1]
    halved = resize_on_host(guide, shape, kernel="area", extents=part.within(whole))
    planes = np.ascontiguousarray(np.moveaxis(halved, -1, 0), np.float32)
    down, across = (_reductions(size, scale)[:, None] for size in part.shape)
    features = _high_pass(down @ planes @ across.mT)
    # A slight misregistration adds a multiple of each slope, and would pass for blur.
    slopes = np.gradient(features.mean(axis=1, keepdims=True), axis=(-2, -1))
    design = _blocks(np.concatenate([features, *slopes], axis=1))[:, complete]
    fit = _fit(detail, design)
    log_share = np.log(fit.shares).mean(axis=1)
    return Residuals(log_share.T, fit.noise.T, np.log(fit.share_beyond_noise()).T)


def noise_beside_bands(target: Float[np.ndarray, "h w bands"]) -> Float[np.ndarray, " bands"]:
    """The most noise that each band can hold. Bands share their texture, but not their noise."""
    bands = target.shape[-1]
    ceilings = np.full(bands, np.inf)
    if bands == 1 or len(detail := _details(target)[-1]) < _MIN_BLOCKS:
        return ceilings
    units = detail / (np.sqrt(np.square(detail).mean(axis=(0, 2), keepdims=True)) + 1e-30)
    for band in range(bands):
        near = [i for i in range(max(band - 2, 0), min(band + 3, bands)) if i != band]
        fit = _fit(detail[:, [band]], units[:, near])
        if np.median(fit.shares) > _COPY:
            ceilings[band] = fit.noise[0]
    return ceilings


def _details(target: np.ndarray) -> tuple[Window, np.ndarray, Float[np.ndarray, "blocks bands 64"]]:
    """Choose a window, and return it, which of its blocks can be used, and their high-pass."""
    shape = np.minimum(target.shape[:2], _SIDE) // _BLOCK * _BLOCK
    if not shape.all():
        return np.s_[:0, :0], np.empty(0), np.empty(0)
    top, left = inpainting.fullest(target, shape).tolist()
    window = np.s_[top : top + int(shape[0]), left : left + int(shape[1])]
    bands = np.moveaxis(target[window], -1, 0)
    known, lowest = np.isfinite(bands), np.fmin.reduce(bands, axis=(1, 2), keepdims=True)
    values = np.where(known, bands - lowest, 0).astype(float)
    detail = values - _smooth(values) / np.maximum(_smooth(known * 1.0), 1e-6)
    complete = _blocks(known).all(axis=(-2, -1))
    # A clipped or constant area shows neither blur nor noise.
    complete &= np.ptp(_blocks(values), axis=-1).any(axis=-1)
    return window, complete, _blocks(detail)[complete]


class _Fit(NamedTuple):
    """Each block's energy before and after a fit, and what the quieter blocks allow to be noise."""

    power: Float[np.ndarray, "blocks bands"]
    left: Float[np.ndarray, "*levels blocks bands"]
    floor: Float[np.ndarray, "*levels bands"]
    noise: Float[np.ndarray, "*levels bands"]
    """The level of white noise that leaves that floor."""

    @property
    def shares(self) -> Float[np.ndarray, "*levels blocks bands"]:
        return self.left / self.power

    def share_beyond_noise(self) -> Float[np.ndarray, "*levels bands"]:
        left, power = self.left.mean(axis=-2), self.power.mean(axis=-2)
        least = 1e-3 * power
        return np.maximum(left - self.floor, least) / np.maximum(power - self.floor, least)


def _fit(detail: np.ndarray, design: np.ndarray) -> _Fit:
    gram, cross = design @ design.mT, design @ detail.mT
    damped = gram + np.eye(gram.shape[-1]) * (_RIDGE * gram + 1e-7)
    power = np.square(detail).sum(axis=-1) + 1e-300
    left = np.maximum(power - (cross * np.linalg.solve(damped, cross)).sum(axis=-2), 1e-5 * power)
    floor = np.quantile(left, _QUIET, axis=-2) / _PURE_NOISE
    impulse = np.pad(np.ones((1, 1), np.float32), _BLOCK)
    freedom = (_BLOCK**2 - 2 * gram.shape[-1]) * np.square(_high_pass(impulse)).sum()
    return _Fit(power, left, floor, np.sqrt(floor / freedom))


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

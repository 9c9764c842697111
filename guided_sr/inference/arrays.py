"""`upscale`: a measurement and a photo in, the measurement at the photo's resolution out."""

from numbers import Real
from typing import Literal, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr import alignment, holes
from guided_sr.errors import InputError
from guided_sr.inference.grid import Shape, output_shape
from guided_sr.inference.inputs import as_guide, as_target
from guided_sr.inference.ratios import ModelLike, plan
from guided_sr.inference.tiling import MAX_TILE
from guided_sr.noise import estimate_noise

ALIGN_MODES = ("auto", "metadata", "none")

Noise = float | Literal["auto"]


class Restoration(NamedTuple):
    """The result of `upscale`, with what was found on the way."""

    values: Float[np.ndarray, "H W *bands"]
    alignment: alignment.Alignment | None
    """None if no alignment was tried."""
    noise: Float[np.ndarray, " bands"]
    """The deviation that was assumed, in the target's unit."""
    contribution: Float[np.ndarray, "H W *bands"] | None
    """On request, `values` less the result that the same model gives with no guide."""


def upscale(
    target: ArrayLike,
    guide: ArrayLike | None = None,
    *,
    scale: float | None = None,
    model: ModelLike = "hybrid",
    degradation: str = "area",
    noise: Noise = 0.0,
    align: str = "auto",
    fill_holes: bool = False,
    tile: int = MAX_TILE,
) -> Float[np.ndarray, "H W *bands"]:
    """Return the target at the guide's resolution, as float32 in the target's own unit.

    Args:
        target: `(h, w)` or `(h, w, bands)`, of any real type and unit, with NaN where missing.
        guide: `(H, W)` or `(H, W, channels)` showing the same view; integers, or floats in 0..1.
        scale: Makes the output this many times the target's size. By default it has the guide's
            size, or with no guide 4 times the target's.
        model: `hybrid`, `mm`, `lamar`, `regression`, `guided_filter`, `bicubic`, a weight file, a
            workdir, or a loaded model.
        degradation: How the sensor sampled the scene; a kind of `Degradation`.
        noise: The sensor's deviation in the target's unit, or `auto`. At 0, degrading the result
            gives back every measurement, with all models but `bicubic` and `guided_filter`.
        align: `auto` moves the guide onto the target where the evidence is clear. `none` does not,
            nor does `metadata`, as arrays have none.
        fill_holes: Whether missing pixels get smooth values instead of staying NaN.
        tile: The longest side of a tile in output pixels. It bounds memory, not the result.
    """
    return restore(
        target,
        guide,
        scale=scale,
        model=model,
        degradation=degradation,
        noise=noise,
        align=align,
        fill_holes=fill_holes,
        tile=tile,
    ).values


def restore(
    target: ArrayLike,
    guide: ArrayLike | None = None,
    *,
    scale: float | None = None,
    model: ModelLike = "hybrid",
    degradation: str = "area",
    noise: Noise = 0.0,
    align: str = "auto",
    fill_holes: bool = False,
    tile: int = MAX_TILE,
    contribution: bool = False,
) -> Restoration:
    """Do what `upscale` does, and also report the alignment, the noise and the guide's share."""
    if align not in ALIGN_MODES:
        raise InputError(f"align must be one of {', '.join(ALIGN_MODES)}, not {align!r}.")
    measured = as_target(target)
    photo = None if guide is None else as_guide(guide)
    shape = output_shape(measured.shape, None if photo is None else photo.shape, scale)
    passes = plan(model, degradation, (measured.shape[0], measured.shape[1]), shape, tile)
    noise_levels = _noise_levels(noise, measured)

    # Units are taken off in double precision, so that a large offset costs no detail.
    valid = np.ma.masked_invalid(measured)
    offset, spread = valid.mean(axis=(0, 1)).filled(np.nan), np.ptp(valid, axis=(0, 1)).filled(0)
    spread = np.where(spread > 0, spread, 1)
    standard = ((measured - offset) / spread).astype(np.float32)
    missing = np.isnan(standard)
    if missing.any():
        standard = np.asarray(jax.jit(holes.fill)(standard, ~missing))

    found = None
    if photo is not None and align == "auto" and passes.uses_guide:
        found = alignment.align(standard, photo)
        photo = alignment.warp(photo, found.motion) if found.verdict == "moved" else photo

    def run(photo: np.ndarray | None) -> np.ndarray:
        result = passes(standard, photo, (noise_levels / spread).astype(np.float32))
        values = result * spread.astype(np.float32) + offset.astype(np.float32)
        if missing.any() and not fill_holes:
            values[_footprints(missing, shape)] = np.nan
        return np.ascontiguousarray(values[..., 0] if np.ndim(target) == 2 else values)

    values = run(photo)
    return Restoration(values, found, noise_levels, values - run(None) if contribution else None)


def _noise_levels(noise: Noise, target: np.ndarray) -> np.ndarray:
    if isinstance(noise, str) and noise == "auto":
        return np.array([estimate_noise(band) for band in np.moveaxis(target, -1, 0)])
    if not isinstance(noise, Real) or not 0 <= float(noise) < np.inf:
        raise InputError(f"noise must be a number of 0 or more, or 'auto', not {noise!r}.")
    return np.full(target.shape[-1], float(noise))


def _footprints(missing: np.ndarray, shape: Shape) -> np.ndarray:
    """The output pixels whose centres lie in a missing target pixel."""
    rows, columns = (
        ((np.arange(fine) + 0.5) * coarse / fine).astype(int)
        for fine, coarse in zip(shape, missing.shape, strict=False)
    )
    return missing[rows][:, columns]

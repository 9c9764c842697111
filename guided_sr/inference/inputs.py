"""Check a user's arrays, and bring them to the library's conventions."""

from pathlib import Path

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr._support.tracing import refuse_tracers
from guided_sr.errors import InputError, naming
from guided_sr.io import Raster, read_image

_ROUNDING = 0.25  # Resized photos overshoot 0..1 by less than this.


def as_target(target: ArrayLike) -> Float[np.ndarray, "h w bands"]:
    """Return the target in double precision, with NaN for whatever is masked or not finite."""
    values = np.atleast_3d(_as_image(target, "target")).astype(np.float64)
    values[~np.isfinite(values) | np.atleast_3d(np.ma.getmask(target))] = np.nan
    if np.isnan(values).all():
        raise InputError("The target has no valid pixel: every value is missing or not finite.")
    return values


def as_guide(guide: ArrayLike) -> Float[np.ndarray, "H W channels"]:
    """Return the guide as grey or RGB in 0..1, without its alpha channel."""
    stored = np.atleast_3d(_as_image(guide, "guide"))
    if stored.shape[-1] > 4:
        hint = " It looks channels-first: move its first axis last." * (stored.shape[0] <= 4)
        raise InputError(
            f"The guide has shape {stored.shape}, but must be (height, width) or "
            f"(height, width, channels) with up to 4 channels.{hint}"
        )
    stored = stored[..., :3] if stored.shape[-1] > 2 else stored[..., :1]
    if stored.dtype.kind in "iu":
        return np.divide(stored.clip(min=0), white_level(stored, counts=True), dtype=np.float32)
    values = stored.astype(np.float32, copy=False)
    if not np.isfinite(values).all():
        known = np.ma.masked_invalid(values)
        values = np.where(known.mask, known.mean(axis=(0, 1)).filled(0), values).astype(np.float32)
    if values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING:
        raise InputError(
            f"The guide's values run from {values.min():g} to {values.max():g}. Give integers, or "
            "divide floats by their white level so that they lie in 0..1."
        )
    return values


def read_guide(path: Path) -> Float[np.ndarray, "H W channels"]:
    """Read a file as grey or RGB in 0..1."""
    raster = read_image(path)
    with naming(path):
        return raster_as_guide(raster)


def raster_as_guide(photo: Raster) -> Float[np.ndarray, "H W channels"]:
    """Return a file's values as grey or RGB in 0..1. They are divided in place, to save memory."""
    return as_guide(
        np.divide(photo.values, white_level(photo.values, photo.counts), out=photo.values)
    )


def white_level(values: np.ndarray, counts: bool) -> float:
    """The divisor that brings a photo to 0..1. Deep integer types seldom use their range."""
    brightest = float(np.nanmax(values, initial=0))
    if counts:
        return max(brightest, 255)
    return brightest if brightest > 1 + _ROUNDING else 1


def _as_image(array: ArrayLike, role: str) -> np.ndarray:
    pure = "call `model.apply(model.params, observation)` on a model from `guided_sr.load_model`"
    refuse_tracers(array, use=pure)
    image = np.asarray(array)
    if not (image.dtype.kind in "biu" or jax.dtypes.issubdtype(image.dtype, np.floating)):
        raise InputError(f"The {role} must be an array of real numbers, not of {image.dtype}.")
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(
            f"The {role} has shape {image.shape}, but must be (height, width) or "
            "(height, width, channels), and not empty."
        )
    return image

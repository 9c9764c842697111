"""Check a user's arrays, and bring them to the library's conventions."""

from pathlib import Path

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr.errors import InputError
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
    values = stored.astype(np.float32, copy=False)
    if stored.dtype.kind in "iu":
        # Wider types seldom use their range: a 12-bit camera fills a sixteenth of it.
        return np.maximum(values, 0) / np.float32(max(stored.max(), 255))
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
    try:
        return as_guide(np.divide(raster.values, white_level(raster), out=raster.values))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def white_level(photo: Raster) -> float:
    """The divisor that brings a file's values to 0..1. Deep files seldom use their range."""
    brightest = float(np.nanmax(photo.values, initial=0))
    if photo.peak and not photo.scales:
        return max(brightest, 255)
    return brightest if brightest > 1 + _ROUNDING else 1


def _as_image(array: ArrayLike, role: str) -> np.ndarray:
    if isinstance(array, jax.core.Tracer):
        raise InputError(
            "`upscale` works on the host, so it cannot run under jit, vmap or grad. There, call "
            "`model.apply(model.params, observation)` on a model from `guided_sr.load_model`."
        )
    image = np.asarray(array)
    if not (image.dtype.kind in "biu" or jax.dtypes.issubdtype(image.dtype, np.floating)):
        raise InputError(f"The {role} must be an array of real numbers, not of {image.dtype}.")
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(
            f"The {role} has shape {image.shape}, but must be (height, width) or "
            "(height, width, channels), and not empty."
        )
    return image

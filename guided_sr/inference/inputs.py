"""Check a user's arrays, and bring them to the library's conventions."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import PIL.Image
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr._support.tracing import refuse_tracers
from guided_sr.errors import InputError, naming
from guided_sr.inference.guides import normalised
from guided_sr.inference.image import Image
from guided_sr.io import read_image


def as_target(target: ArrayLike) -> Float[np.ndarray, "h w bands"]:
    """Return a copy in double precision, with NaN for whatever is masked or not finite."""
    values = _with_nan(_as_image(target, "target"), np.float64)
    if np.isnan(values).all():
        raise InputError("The target has no valid pixel: every value is missing or not finite.")
    return values


def as_guide(guide: ArrayLike) -> Float[np.ndarray, "H W channels"]:
    """Return a copy in 0..1."""
    return guide_image(guide).whole()


def guide_image(guide: ArrayLike) -> Image:
    """`as_guide`, with its gaps. A last band of 8 bits that is only ever 0 or 255 is a mask."""
    if isinstance(guide, PIL.Image.Image) and guide.mode in ("P", "PA", "CMYK", "YCbCr", "HSV"):
        guide = guide.convert("RGBA")
    stored = _as_image(guide, "guide")
    check_channels_last(stored.shape, "guide")
    if stored.dtype == np.uint8 and stored.shape[-1] in (2, 4):
        alpha = np.ma.getdata(stored)[..., -1:]
        if alpha.any() and np.isin(alpha, (0, 255)).all():
            colours = stored[..., :-1]
            stored = np.ma.array(colours, mask=np.broadcast_to(alpha == 0, colours.shape))
    counts = stored.dtype.kind in "iu"
    clean = not np.ma.is_masked(stored) and (counts or np.isfinite(stored).all())
    values = (
        np.ma.getdata(stored)
        if clean and stored.dtype.kind in "iuf"
        else _with_nan(stored, np.float32)
    )
    photo = normalised(Image.of(values), counts=counts)
    return photo._replace(read=photo.whole().__getitem__)


def as_confidence(
    confidence: ArrayLike, target: tuple[int, ...]
) -> Float[np.ndarray, "h w #bands"]:
    """Return a copy, with 0 where it is missing."""
    weights = _with_nan(_as_image(confidence, "confidence"), np.float32)
    if weights.shape not in (target, (*target[:2], 1)):
        raise InputError(f"The confidence has shape {weights.shape}, and the target {target}.")
    return checked_confidence(weights)


def checked_confidence(weights: np.ndarray) -> np.ndarray:
    """Refuse weights outside 0..1, and return others with 0 where they are missing."""
    weights = np.nan_to_num(weights)
    if not 0 <= weights.min() <= weights.max() <= 1:
        raise InputError(
            f"The confidence runs from {weights.min():g} to {weights.max():g}, and must lie in "
            "0..1. Divide it by its highest level."
        )
    return weights


def read_guide(path: Path) -> Float[np.ndarray, "H W channels"]:
    """Read a file as a guide in 0..1."""
    raster = read_image(path)
    with naming(path):
        return normalised(Image.of(raster.values), counts=raster.counts).whole()


def check_channels_last(shape: tuple[int, ...], role: str) -> None:
    """Refuse an array whose first axis is too short to be its height."""
    if shape[-1] > 4 and 2 * shape[0] <= min(shape[1:]):
        raise InputError(
            f"The {role} has shape {shape}, which looks channels-first: move its first axis last."
        )


def check_real(dtype: np.dtype, role: str) -> None:
    """Refuse text, dates and complex numbers."""
    if not (dtype.kind in "biu" or jax.dtypes.issubdtype(dtype, np.floating)):
        raise InputError(f"The {role} must be an array of real numbers, not of {dtype}.")


def _with_nan(image: np.ndarray, dtype: type) -> np.ndarray:
    values: np.ndarray = np.array(np.ma.getdata(image), dtype)
    values[~np.isfinite(values) | np.ma.getmask(image)] = np.nan
    return values


def _as_image(array: Any, role: str) -> np.ndarray:
    pure = "call `model.apply(model.params, observation)` on a model from `guided_sr.load_model`"
    refuse_tracers(array, use=pure)
    try:
        image = array if np.ma.isMaskedArray(array) else np.asarray(array)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The {role} cannot be read as an array: {error}") from error
    check_real(image.dtype, role)
    if image.ndim not in (2, 3) or not image.size:
        raise InputError(
            f"The {role} has shape {image.shape}, but must be (height, width) or "
            "(height, width, channels), and not empty."
        )
    return np.atleast_3d(image)

"""Smooth values for missing samples, so that a model sees neither NaN nor a false edge."""

from typing import TypeVar

import numpy as np
from jaxtyping import Array

Image = TypeVar("Image", Array, np.ndarray)
"""`(..., height, width, channels)`. On NumPy's arrays, nothing is compiled."""


def fill(values: Image, valid: Image) -> Image:
    """Replace invalid samples by means of valid ones, from as near as there are any."""
    xp = values.__array_namespace__()
    known = xp.where(valid, values, 0)
    if values.shape[-3:-1] == (1, 1):
        return known
    sums, counts = _halved(known), _halved(valid.astype(values.dtype))
    coarse = fill(sums / xp.maximum(counts, 1), counts > 0)
    smooth = _doubled(_doubled(coarse).swapaxes(-3, -2)).swapaxes(-3, -2)
    return xp.where(valid, values, smooth[..., : values.shape[-3], : values.shape[-2], :])


def _halved(image: Image) -> Image:
    """The sum of each 2x2 block."""
    *batch, height, width, channels = image.shape
    padding = [(0, 0)] * len(batch) + [(0, height % 2), (0, width % 2), (0, 0)]
    padded = image.__array_namespace__().pad(image, padding)
    return padded.reshape(*batch, (height + 1) // 2, 2, -1, 2, channels).sum(axis=(-4, -2))


def _doubled(image: Image) -> Image:
    """Interpolate linearly to twice the rows."""
    xp = image.__array_namespace__()
    above = xp.concatenate([image[..., :1, :, :], image[..., :-1, :, :]], axis=-3)
    below = xp.concatenate([image[..., 1:, :, :], image[..., -1:, :, :]], axis=-3)
    halves = xp.stack([image + (near - image) / 4 for near in (above, below)], axis=-3)
    return halves.reshape(*image.shape[:-3], -1, *image.shape[-2:])

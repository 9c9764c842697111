"""Smooth values for missing samples, so that a model sees neither NaN nor a false edge.

Images are `(..., height, width, channels)`. On NumPy's arrays, nothing is compiled.
"""

import numpy as np
from jaxtyping import Array


def fill[Image: (Array, np.ndarray)](
    values: Image, valid: Image, coarsest: Image | None = None
) -> Image:
    """Replace invalid samples by means of valid ones, from as near as there are any.

    It halves the image until nothing is missing, or down to a `coarsest` level that is given.
    """
    xp = values.__array_namespace__()
    if coarsest is not None and coarsest.shape == values.shape:
        return coarsest
    if values.shape[-3:-1] == (1, 1):
        return xp.where(valid, values, 0)
    coarse = fill(*_means(values, valid), coarsest)
    smooth = _doubled(_doubled(coarse).swapaxes(-3, -2)).swapaxes(-3, -2)
    return xp.where(valid, values, smooth[..., : values.shape[-3], : values.shape[-2], :])


def reduce(values: np.ndarray, levels: int) -> np.ndarray:
    """Halve an image as `fill` does, with NaN for what is missing."""
    valid = ~np.isnan(values)
    for _ in range(levels):
        values, valid = _means(values, valid)
    return np.where(valid, values, np.nan)


def fullest(values: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The corner of the central window of a shape, unless another has clearly more valid pixels."""
    room, missing = values.shape[:2] - shape, np.isnan(values).mean(axis=-1)
    steps = np.array([4, 3, 5, 2, 6, 1, 7, 0, 8]) if missing.any() else [4]
    corners = [room * np.array([down, across]) // 8 for down in steps for across in steps]
    shares = [missing[top:, left:][: shape[0], : shape[1]].mean() for top, left in corners]
    return corners[int(np.argmin(np.round(shares, 1)))]


def _means[Image: (Array, np.ndarray)](values: Image, valid: Image) -> tuple[Image, Image]:
    xp = values.__array_namespace__()
    sums, counts = _halved(xp.where(valid, values, 0)), _halved(valid.astype(values.dtype))
    return sums / xp.maximum(counts, 1), counts > 0


def _halved[Image: (Array, np.ndarray)](image: Image) -> Image:
    """The sum of each 2x2 block."""
    *batch, height, width, channels = image.shape
    padding = [(0, 0)] * len(batch) + [(0, height % 2), (0, width % 2), (0, 0)]
    padded = image.__array_namespace__().pad(image, padding)
    return padded.reshape(*batch, (height + 1) // 2, 2, -1, 2, channels).sum(axis=(-4, -2))


def _doubled[Image: (Array, np.ndarray)](image: Image) -> Image:
    """Interpolate linearly to twice the rows."""
    xp = image.__array_namespace__()
    above = xp.concatenate([image[..., :1, :, :], image[..., :-1, :, :]], axis=-3)
    below = xp.concatenate([image[..., 1:, :, :], image[..., -1:, :, :]], axis=-3)
    halves = xp.stack([image + (near - image) / 4 for near in (above, below)], axis=-3)
    return halves.reshape(*image.shape[:-3], -1, *image.shape[-2:])

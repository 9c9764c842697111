"""Move a guide onto its target."""

import numpy as np
from jaxtyping import Float

from guided_sr._support.threads import one_blas_thread
from guided_sr._support.tracing import refuse_tracers
from guided_sr.alignment.motion import Motion
from guided_sr.resample import resize_on_host

_STRIP = 32  # Rows at a time, so that the temporaries stay in the cache.
_MAX_STEP = 1.25  # Sampling more sparsely than this would alias.
_FADE = 0.02  # Of the width.


@one_blas_thread()
def warp(
    guide: Float[np.ndarray, "H W c"], motion: Motion, shape: tuple[int, int] | None = None
) -> Float[np.ndarray, "h w c"]:
    """Resample a guide on the target's frame, with as many pixels as it has or as `shape` says.

    Where the guide does not reach, it fades to one colour, which a model takes for no guide.
    """
    refuse_tracers(guide, use="give `motion.pixels(shape)` to `jax.scipy.ndimage.map_coordinates`")
    shape = shape or (guide.shape[0], guide.shape[1])
    step = abs(motion.linear) * guide.shape[1] / shape[1]
    if step > _MAX_STEP:
        height, width = np.maximum(np.rint(np.divide(guide.shape[:2], step)), 1).astype(int)
        guide = resize_on_host(guide, (height, width))
    return _sample(guide, motion.pixels(shape, guide.shape))


def _sample(
    image: Float[np.ndarray, "H W c"], positions: Float[np.ndarray, "2 h w"]
) -> Float[np.ndarray, "h w c"]:
    """Interpolate bilinearly at rows and columns, fading to the image's mean outside it."""
    height, width, channels = image.shape
    planes = np.pad(np.moveaxis(image, -1, 0), ((0, 0), (0, 1), (0, 1))).reshape(channels, -1)
    flat, last = image[::8, ::8].mean(axis=(0, 1)), np.array([height - 1, width - 1], np.float32)
    result = np.empty((*positions.shape[1:], channels), np.float32)
    for top in range(0, len(result), _STRIP):
        wanted = positions[:, top : top + _STRIP].reshape(2, -1)
        nearest = np.minimum(np.maximum(wanted, 0), last[:, None])
        corner = np.floor(nearest)
        down, across = nearest - corner
        index = corner[0].astype(np.intp) * (width + 1) + corner[1].astype(np.intp)
        outside = np.flatnonzero((wanted != nearest).any(axis=0))
        far = np.minimum(np.abs(wanted - nearest)[:, outside].max(axis=0) / (_FADE * width + 1), 1)
        strip, fade = result[top : top + _STRIP].reshape(-1, channels), far**2 * (3 - 2 * far)
        for channel, plane in enumerate(planes):
            a, b, c, d = (
                plane[step:].take(index, mode="wrap") for step in (0, 1, width + 1, width + 2)
            )
            upper = a + across * (b - a)
            values = upper + down * (c + across * (d - c) - upper)
            values[outside] += fade * (flat[channel] - values[outside])
            strip[:, channel] = values
    return result

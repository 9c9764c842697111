"""Keep an estimate from ringing above the plateaus of its measurement."""

from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier
from guided_sr.conv import depth_to_space, space_to_depth

Samples = Float[Any, "*batch h w 1"]

_PEAK_ALLOWANCE = 4.0
_ALLOWANCE_PER_BLUR = 8.0


def envelope(samples: Samples, blur: Any = None) -> tuple[Samples, Samples]:
    """The least and the most that the scene may hold in each sample, in NumPy or JAX.

    Where the highest sample nearby is level with a whole square of them, it is a plateau and
    nothing lies above it. A narrower peak may hide a sharper one, the more so the further it stands
    out. A blur flattens peaks, so a plateau must then be wider, and a peak may hide more.
    """
    xp = samples.__array_namespace__()
    side = 2 if blur is None else 3
    allowance = _PEAK_ALLOWANCE + (0 if blur is None else _ALLOWANCE_PER_BLUR * blur**2)
    reach = 2 * side - 1
    margins = [(0, 0)] * (samples.ndim - 3) + [(reach, reach), (reach, reach), (0, 0)]

    def ceiling(padded: Samples) -> Samples:
        inner = slice(side - 1, 1 - side)
        peak = _sliding_max(padded[..., inner, inner, :], 2 * side + 1)
        plateau = _sliding_max(-_sliding_max(-padded, side), 3 * side)
        return peak + allowance * xp.maximum(peak - plateau, 0)

    padded = xp.pad(samples, margins, "reflect")
    return -ceiling(-padded), ceiling(padded)


def limit(
    image: Float[Array, "*batch H W 1"], low: Samples, high: Samples
) -> Float[Array, "*batch H W 1"]:
    """Clip each sample's pixels, then restore their mean by moving them all towards one limit."""
    scale = image.shape[-2] // low.shape[-2]
    blocks = space_to_depth(image, scale)
    means, blocks = jnp.mean(blocks, axis=-1, keepdims=True), jnp.clip(blocks, low, high)
    lost = means - jnp.mean(blocks, axis=-1, keepdims=True)
    room = jnp.where(lost > 0, high, low) - blocks
    share = jnp.abs(lost) / (jnp.abs(jnp.mean(room, axis=-1, keepdims=True)) + 1e-7)
    return depth_to_space(blocks + jnp.minimum(share, 1) * room, scale)


def _sliding_max(image: Any, size: int) -> Any:
    maximum = np.maximum if isinstance(image, np.ndarray) else jnp.maximum
    rows, columns = (side - size + 1 for side in image.shape[-3:-1])
    image = barrier(reduce(maximum, (image[..., i : i + rows, :, :] for i in range(size))))
    return barrier(reduce(maximum, (image[..., i : i + columns, :] for i in range(size))))

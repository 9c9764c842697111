"""Convolutions with few channels on one side, as one matrix product and shifted planes.

A matrix product with one output column wastes the vector units. Putting the taps on that side
fills them, and leaves only cheap shifts of single-channel planes.
"""

from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from guided_sr._xla import direct
from guided_sr._xla.fusion import barrier


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    """Convolve to few output channels: weigh every pixel for every tap, then sum the shifts."""
    (rows, columns, inputs, outputs), (batch, height, width, _) = kernel.shape, image.shape
    # With the planes end to end, a shift is a slice. With the taps reversed, the first plane shifts
    # forwards and the last backwards, so no slice passes either end.
    taps = jnp.flip(kernel, (0, 1)).transpose(3, 0, 1, 2).reshape(-1, inputs)
    planes = jnp.einsum("ki,pi->kp", taps, image.reshape(-1, inputs)).reshape(outputs, -1)
    pixels = batch * height * width

    def shifted(down: int, across: int) -> Array:
        plane = (rows // 2 - down) * columns + columns // 2 - across
        start = plane * pixels + down * width + across
        part = lax.slice_in_dim(planes, start, start + pixels, axis=1)
        return jnp.where(_inside(width, across), part.reshape(-1, batch, height, width), 0)

    def row(down: int) -> Array:
        total = reduce(jnp.add, (shifted(down, across) for across in _offsets(columns, width)))
        return jnp.where(_inside(height, down)[:, None], total, 0)

    return jnp.moveaxis(barrier(reduce(jnp.add, map(row, _offsets(rows, height)))), 0, -1)


def widen(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    """Convolve from few channels, with a shifted copy of the image for each kernel row."""
    (rows, columns, _, _), (_, height, width, _) = kernel.shape, image.shape
    margins = (0, 0), (rows // 2, rows // 2), (0, 0), (0, 0)
    padded = barrier(jnp.pad(direct.spaced(image, columns), margins))
    copies = jnp.stack([padded[:, row : row + height] for row in range(rows)])
    return direct.end_to_end(copies, kernel)[:, :, :width]


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], window: tuple[int, int]
) -> Float[Array, "r c i o"]:
    """Correlate an image of few channels with a cotangent of many."""
    # As a matrix, the image is transposed five times as fast.
    planes = barrier(barrier(image.reshape(-1, image.shape[-1])).T).reshape(-1, *image.shape[:3])
    for axis in (-1, -2):
        # Fused with one another, the two stacks become a scalar loop that is 50 times slower.
        planes = barrier(planes)
        size = window[axis]
        planes = jnp.stack([_shifted(planes, tap - size // 2, axis) for tap in range(size)])
    cotangent = cotangent.reshape(-1, cotangent.shape[-1])
    return (planes.reshape(-1, len(cotangent)) @ cotangent).reshape(*window, image.shape[-1], -1)


def _offsets(taps: int, size: int) -> range:
    """Those of a kernel's taps that can fall inside an axis."""
    reach = min(taps // 2, size - 1)
    return range(-reach, reach + 1)


def _inside(size: int, offset: int) -> np.ndarray:
    return np.isin(np.arange(size) + offset, range(size))


def _shifted(planes: Array, offset: int, axis: int) -> Array:
    """Return `planes[i + offset]` along an axis, with zeros outside."""
    padding = [(0, 0, 0)] * planes.ndim
    padding[axis] = (-offset, offset, 0)
    return lax.pad(planes, jnp.zeros((), planes.dtype), padding)

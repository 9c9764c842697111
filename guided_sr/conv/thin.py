"""Convolutions with few channels on one side, as one matrix product and shifted planes.

A matrix product with one output column wastes the vector units. Putting the taps on that side
fills them, and leaves only cheap shifts of single-channel planes.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from guided_sr.conv import direct


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    """Convolve to few output channels: weigh every pixel for every tap, then sum the shifts."""
    rows, columns, inputs, _ = kernel.shape
    taps = jnp.moveaxis(kernel, 2, -1)
    planes = jnp.einsum("ki,pi->kp", taps.reshape(-1, inputs), image.reshape(-1, inputs))
    planes = planes.reshape(*taps.shape[:3], *image.shape[:3])
    for axis, size in ((-2, rows), (-1, columns)):
        first, *others = (_shifted(planes[tap], tap - size // 2, axis) for tap in range(size))
        planes = lax.optimization_barrier(sum(others, first))
    return jnp.moveaxis(planes, 0, -1)


def widen(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    """Convolve from few channels, with a shifted copy of the image for each kernel row."""
    rows, spaced = len(kernel), direct.spaced(image, kernel.shape[1])
    copies = jnp.stack([_shifted(spaced, tap - rows // 2, 1) for tap in range(rows)])
    return direct.end_to_end(copies, kernel)[:, :, : image.shape[2]]


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], window: tuple[int, int]
) -> Float[Array, "r c i o"]:
    """Correlate an image of few channels with a cotangent of many."""
    planes = jnp.moveaxis(image, -1, 0)
    for axis in (-1, -2):
        # Fused with one another, the two stacks become a scalar loop that is 50 times slower.
        planes = lax.optimization_barrier(planes)
        size = window[axis]
        planes = jnp.stack([_shifted(planes, tap - size // 2, axis) for tap in range(size)])
    cotangent = cotangent.reshape(-1, cotangent.shape[-1])
    return (planes.reshape(-1, len(cotangent)) @ cotangent).reshape(*window, image.shape[-1], -1)


def _shifted(planes: Array, offset: int, axis: int) -> Array:
    """Return `planes[i + offset]` along an axis, with zeros outside."""
    padding = [(0, 0, 0)] * planes.ndim
    padding[axis] = (-offset, offset, 0)
    return lax.pad(planes, jnp.zeros((), planes.dtype), padding)

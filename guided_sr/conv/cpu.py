"""Which method is fastest on a CPU, by shape.

Every method is made of forward convolutions and matrix products. XLA's own convolution gradients
lose their fast kernels inside a loop, and then run 15 to 40 times slower.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.conv import direct, thin, winograd

_THIN_CHANNELS = 4
_WINOGRAD_CHANNELS = 32


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    rows, _, inputs, outputs = kernel.shape
    if outputs <= _THIN_CHANNELS < inputs:
        return thin.forward(image, kernel)
    if _suits_winograd(rows, inputs, outputs):
        return winograd.forward(image, kernel)
    return direct.forward(image, kernel)


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], *, window: tuple[int, int]
) -> Float[Array, "r c i o"]:
    inputs, outputs = image.shape[-1], cotangent.shape[-1]
    if _suits_winograd(window[0], inputs, outputs):
        return winograd.kernel_gradient(image, cotangent, window[1])
    if outputs < inputs:
        swapped = kernel_gradient(cotangent, image, window=window)
        return jnp.flip(swapped, (0, 1)).swapaxes(2, 3)
    return thin.kernel_gradient(image, cotangent, window)


def _suits_winograd(rows: int, inputs: int, outputs: int) -> bool:
    return rows == 3 and min(inputs, outputs) >= _WINOGRAD_CHANNELS

"""Changes of resolution: strided convolution, and trading pixels for channels."""

from functools import partial

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from guided_sr._xla import direct, plain


def strided_conv(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"], stride: int
) -> Float[Array, "n h/stride w/stride o"]:
    """Return every `stride`-th row and column of `conv(image, kernel)`."""
    if plain():
        return direct.forward(image, kernel, stride=stride)
    return lax.platform_dependent(
        image,
        kernel,
        cpu=partial(_by_patches, stride=stride),
        default=partial(direct.forward, stride=stride),
    )


def space_to_depth(
    image: Float[Array, "*batch h*size w*size c"], size: int
) -> Float[Array, "*batch h w size*size*c"]:
    """Stack each square block of pixels as the channels of one pixel."""
    *batch, height, width, _ = image.shape
    blocks = image.reshape(*batch, height // size, size, width // size, -1).swapaxes(-3, -2)
    return blocks.reshape(*batch, height // size, width // size, -1)


def depth_to_space(
    image: Float[Array, "*batch h w size*size*c"], size: int
) -> Float[Array, "*batch h*size w*size c"]:
    """Undo `space_to_depth`."""
    *batch, height, width, _ = image.shape
    blocks = image.reshape(*batch, height, width, size, -1).swapaxes(-3, -2)
    return blocks.reshape(*batch, height * size, width * size, -1)


def _by_patches(image: Array, kernel: Array, stride: int) -> Array:
    """A matrix product, whose gradient stays fast inside a loop."""
    rows, columns, inputs, outputs = kernel.shape
    # In blocks of `stride` pixels a side, the strided kernel is a dense one of few taps.
    kernel = jnp.pad(kernel, ((0, -rows % stride), (0, -columns % stride), (0, 0), (0, 0)))
    taps = space_to_depth(kernel.reshape(*kernel.shape[:2], -1), stride)
    height, width = (-(-size // stride) for size in image.shape[1:3])
    padding = [
        (size // 2, (blocks + extent - 1) * stride - pixels - size // 2, 0)
        for size, blocks, extent, pixels in zip(
            (rows, columns), (height, width), taps.shape[:2], image.shape[1:3], strict=True
        )
    ]
    padded = lax.pad(image, jnp.zeros((), image.dtype), [(0, 0, 0), *padding, (0, 0, 0)])
    blocks = space_to_depth(padded, stride)
    products = [
        blocks[:, row : row + height, column : column + width]
        @ taps[row, column].reshape(stride * stride * inputs, outputs)
        for row in range(taps.shape[0])
        for column in range(taps.shape[1])
    ]
    return sum(products[1:], products[0])

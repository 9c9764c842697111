"""XLA's own convolution: the method for accelerators, and the definition for the others."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def forward(
    image: Float[Array, "n h w i"],
    kernel: Float[Array, "r c i o"],
    *,
    precision: lax.PrecisionLike = None,
    stride: int = 1,
) -> Float[Array, "n h/stride w/stride o"]:
    padding = [(size // 2, size // 2) for size in kernel.shape[:2]]
    return lax.conv_general_dilated(
        image,
        kernel,
        (stride, stride),
        padding,
        dimension_numbers=CHANNELS_LAST,
        precision=precision,
    )


def spaced(image: Float[Array, "n h w i"], columns: int) -> Float[Array, "n h wider i"]:
    """End each row with enough zeros that a kernel of `columns` cannot reach the next."""
    return jnp.pad(image, ((0, 0), (0, 0), (0, columns // 2), (0, 0)))


def end_to_end(
    rows: Float[Array, "r n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    """Convolve an image of `spaced` rows with each of the kernel's rows, and add the results.

    Each image is taken as one long row, since XLA shares only those among threads.
    """
    lines, reach = rows.reshape(1, len(rows), -1, rows.shape[-1]), kernel.shape[1] // 2
    line = lax.conv_general_dilated(
        lines, kernel, (1, 1), [(0, 0), (reach, reach)], dimension_numbers=CHANNELS_LAST
    )
    return line.reshape(*rows.shape[1:4], -1)


def adjoint_kernel(kernel: Float[Array, "r c i o"]) -> Float[Array, "r c o i"]:
    """Return the kernel whose convolution is the transpose of this one's."""
    return jnp.flip(kernel, (0, 1)).swapaxes(2, 3)


def kernel_gradient(
    image: Float[Array, "n h w i"],
    cotangent: Float[Array, "n h w o"],
    *,
    window: tuple[int, int],
    precision: lax.PrecisionLike = None,
) -> Float[Array, "r c i o"]:
    kernel = jax.ShapeDtypeStruct((*window, image.shape[-1], cotangent.shape[-1]), image.dtype)
    transposed = jax.linear_transpose(lambda k: forward(image, k, precision=precision), kernel)
    return transposed(cotangent)[0]

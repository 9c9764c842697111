"""XLA's own convolution: the method for accelerators, and the definition for the others."""

import jax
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

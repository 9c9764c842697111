"""Zero-padded 2-D convolution that picks its method by shape and back end.

As in every deep-learning library, "convolution" means cross-correlation. Images are
`(..., height, width, channels)` and kernels `(rows, columns, inputs, outputs)`.

The convolution and its kernel gradient are JAX primitives. The two are bilinear and each other's
transposes, so one pair of rules gives derivatives of any order in both modes, and each derivative
runs on a method of our choosing. A `custom_vjp` would forbid forward mode.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float

from guided_sr._xla import cpu, direct, plain
from guided_sr._xla.direct import adjoint_kernel
from guided_sr._xla.strided import depth_to_space, space_to_depth, strided_conv
from guided_sr.errors import InputError

__all__ = ["adjoint_kernel", "conv", "depth_to_space", "space_to_depth", "strided_conv"]


@partial(jax.jit, static_argnames="precision", inline=True)
def conv(
    image: Float[Array, "*batch h w i"],
    kernel: Float[Array, "r c i o"],
    *,
    precision: lax.Precision | None = None,
) -> Float[Array, "*batch h w o"]:
    """Convolve with an odd-sized kernel, padding with zeros to keep the size."""
    if kernel.shape[0] % 2 == 0 or kernel.shape[1] % 2 == 0:
        raise InputError(f"A kernel needs an odd height and width, not {kernel.shape[:2]}.")
    if image.ndim < 3 or image.shape[-1] != kernel.shape[2]:
        raise InputError(
            f"A kernel of shape {kernel.shape} needs an image of shape "
            f"(..., height, width, {kernel.shape[2]}), not {image.shape}."
        )
    # Adding the other's zero unifies the dtypes and, under `shard_map`, the varying mesh axes.
    image, kernel = image + _zero_like(kernel), kernel + _zero_like(image)
    # Read now, as the primitive is lowered after any context that set it has ended.
    precision = precision or jax.config.values["jax_default_matmul_precision"]
    flat = _conv_p.bind(image.reshape(-1, *image.shape[-3:]), kernel, precision=precision)
    return flat.reshape(*image.shape[:-1], kernel.shape[-1])


def _zero_like(array: Array) -> Array:
    return jnp.zeros_like(array, shape=())


def _define(
    name: str, shape: Callable[..., tuple[int, ...]], general: Callable, on_cpu: Callable
) -> Primitive:
    primitive = Primitive(name)

    def run(*operands: Array, **options: Any) -> Array:
        with jax.disable_jit(False):
            return jax.jit(partial(primitive.bind, **options))(*operands)

    def abstract(image: ShapedArray, other: ShapedArray, **options: Any) -> ShapedArray:
        return image.update(shape=shape(image, other, **options), weak_type=False)

    def lower_on_cpu(*operands: Array, precision: Any, **options: Any) -> Array:
        # A CPU always multiplies in full precision.
        return (general if plain() else on_cpu)(*operands, **options)

    primitive.def_impl(run)
    primitive.def_abstract_eval(abstract)
    mlir.register_lowering(primitive, mlir.lower_fun(general, multiple_results=False))
    mlir.register_lowering(primitive, mlir.lower_fun(lower_on_cpu, multiple_results=False), "cpu")
    return primitive


_conv_p = _define(
    "guided_sr_conv",
    lambda image, kernel, **_: (*image.shape[:3], kernel.shape[3]),
    direct.forward,
    cpu.forward,
)
_kernel_gradient_p = _define(
    "guided_sr_conv_kernel_gradient",
    lambda image, cotangent, window, **_: (*window, image.shape[3], cotangent.shape[3]),
    direct.kernel_gradient,
    cpu.kernel_gradient,
)

ad.defbilinear(
    _conv_p,
    lambda out, image, kernel, precision: conv(out, adjoint_kernel(kernel), precision=precision),
    lambda out, image, kernel, precision: _kernel_gradient_p.bind(
        image, out, window=kernel.aval.shape[:2], precision=precision
    ),
)
ad.defbilinear(
    _kernel_gradient_p,
    lambda out, image, cotangent, window, precision: conv(
        cotangent, adjoint_kernel(out), precision=precision
    ),
    lambda out, image, cotangent, window, precision: conv(image, out, precision=precision),
)


def _batch_conv(
    operands: Sequence[Array], axes: Sequence[int | None], **options: Any
) -> tuple[Array, int]:
    if axes[0] is not None and axes[1] is None:
        return conv(jnp.moveaxis(operands[0], axes[0], 0), operands[1], **options), 0
    return jax.vmap(partial(direct.forward, **options), tuple(axes))(*operands), 0


def _batch_kernel_gradient(
    operands: Sequence[Array], axes: Sequence[int | None], **options: Any
) -> tuple[Array, int]:
    return jax.vmap(partial(direct.kernel_gradient, **options), tuple(axes))(*operands), 0


batching.primitive_batchers[_conv_p] = _batch_conv
batching.primitive_batchers[_kernel_gradient_p] = _batch_kernel_gradient

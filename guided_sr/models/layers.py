"""Flax layers that several networks use."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.conv import conv, strided_conv
from guided_sr.models.network import SCENE


class Conv(nn.Module):
    """A zero-padded convolution with a bias, on the fast path and in its input's precision."""

    features: int
    size: int = 3
    stride: int = 1
    gain: float = 1.0
    """Scales the initial kernel. At 0, a residual branch starts as the identity."""

    @nn.compact
    def __call__(self, image: Float[Array, "n h w i"]) -> Float[Array, "n h w o"]:
        draw = nn.initializers.variance_scaling(self.gain**2, "fan_in", "normal")
        kernel = self.param("kernel", draw, (self.size, self.size, image.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        kernel, bias = kernel.astype(image.dtype), bias.astype(image.dtype)
        if self.stride > 1:
            return strided_conv(image, kernel, self.stride) + bias
        return conv(image, kernel) + bias


class InstanceNorm(nn.Module):
    """Standardises each channel of each image, by the whole scene's statistics even in a tile."""

    @nn.compact
    def __call__(self, image: Float[Array, "n h w c"]) -> Float[Array, "n h w c"]:
        mean = self.variable(SCENE, "mean", lambda: jnp.mean(image, (1, 2), keepdims=True))
        variance = self.variable(SCENE, "variance", lambda: jnp.var(image, (1, 2), keepdims=True))
        return (image - mean.value) / jnp.sqrt(variance.value + 1e-5)

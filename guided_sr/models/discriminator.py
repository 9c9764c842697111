"""The discriminator of LaMAR's adversarial loss."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr.models.layers import Conv, InstanceNorm
from guided_sr.resample import resize

_INPUT_SHAPE = (256, 256)
_WIDTHS = (16, 32, 64, 128, 128)


class Discriminator(nn.Module):
    """Scores an image in 0..1, without its guide: near 1 if it looks real, near 0 if made."""

    @nn.compact
    def __call__(self, image: Float[Array, "n h w 1"]) -> Float[Array, " n"]:
        features = resize(image, _INPUT_SHAPE, kernel="linear")
        for layer, width in enumerate(_WIDTHS):
            features = nn.leaky_relu(Conv(width, stride=2)(features), 0.2)
            if layer == 0:
                scale = self.param("scale", nn.initializers.ones, (width,))
                offset = self.param("offset", nn.initializers.zeros, (width,))
                features = InstanceNorm()(features) * scale + offset
        # An 8x8 convolution over the last 8x8 map.
        return nn.Dense(1)(jnp.reshape(features, (len(features), -1)))[:, 0]

"""LaMAR: masks, predicted at low resolution, that carry a guide's Laplacian bands to the target.

After Kasliwal, Kamani, Gakhar, Seth and Rallabandi, "LaMAR: Laplacian Pyramid for Multimodal
Adaptive Super Resolution". With the default fields and at x4 it has the paper's 612K parameters.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from guided_sr import colour, pyramid
from guided_sr.conv import depth_to_space, space_to_depth
from guided_sr.errors import ConfigError
from guided_sr.models.layers import Conv, InstanceNorm
from guided_sr.models.network import Network
from guided_sr.models.normalisation import LOCAL_REACH, normalise
from guided_sr.resample import resize_matrix, separable
from guided_sr.sensor.axis import phase
from guided_sr.sensor.degradation import Degradation

_DEPTHS = {2: 1, 4: 2, 8: 3, 16: 4}
_NARROW = 16
_LAST_GAIN = 0.1  # Each branch starts near the identity.


class LaMAR(Network):
    """The generator. Its pyramid has depth `log2(scale)`."""

    width: int = 64
    lower_blocks: int = 3
    upper_blocks: int = 5
    additive: bool = False
    """Whether the upper branch also predicts detail of its own, which the paper's cannot."""
    whole_guide: bool = False
    """Whether the upper branch sees all of the guide's pyramid, where the paper's sees one band."""
    normalisation: str = "local"
    amplitude: float = 0.1

    @nn.compact
    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Array:
        if self.scale not in _DEPTHS:
            raise ConfigError(f"LaMAR works at x2, x4, x8 or x16, not at x{self.scale}.")
        grey = colour.luminance(guide)
        inputs = normalise(self, self.normalisation, self.amplitude, target, grey, degradation)
        *bands, low_pass = pyramid.decompose(inputs.guide, _DEPTHS[self.scale])
        coarse = _in_pyramid_phase(inputs.target, degradation)
        residual = LowerBranch(self.width, self.lower_blocks, self.precision, name="lower")(coarse)

        stack = [bands[-1], *(pyramid.expand(x, bands[-1].shape[1:3]) for x in (coarse, residual))]
        if self.whole_guide:
            stack.append(pyramid.expand(low_pass, bands[-1].shape[1:3]))
            stack += [space_to_depth(band, 2**i) for i, band in enumerate(bands[-2::-1], start=1)]
        reach = 2 * self.upper_blocks + 2
        mask, details = self.in_cache(
            LaMAR.upper_branch, jnp.concatenate(stack, -1), reach=reach, channels=5 * self.width
        )

        levels = [residual]
        for level, band in enumerate(reversed(bands)):
            if level:
                mask = pyramid.expand(mask, band.shape[1:3])
            mask = MaskRefiner(name=f"refiner_{level}")(mask)
            levels.insert(0, band * mask)
            if self.additive:
                levels[0] += depth_to_space(details[level], 2**level)
        return inputs.restore(pyramid.reconstruct(levels), target, degradation)

    @nn.compact
    def upper_branch(self, stack: Array) -> tuple[Array, list[Array]]:
        """Return the mask and, in the additive form, each level's own detail."""
        own, rest = jnp.split(stack.astype(self.precision), [3], axis=-1)
        features = Conv(self.width, name="realignment")(own)
        if self.whole_guide:
            features += Conv(self.width, gain=0, name="whole_guide")(rest)
        features = ResidualBlocks(self.upper_blocks, name="upper")(nn.leaky_relu(features))
        details = [
            Conv(4**level, gain=_LAST_GAIN, name=f"detail_{level}")(features)
            for level in range(_DEPTHS[self.scale] * self.additive)
        ]
        mask = Conv(1, gain=_LAST_GAIN, name="mask")(features)
        return jax.tree.map(lambda output: output.astype(stack.dtype), (mask, details))

    @property
    def halo(self) -> int:
        return LOCAL_REACH + 12 + 2 * self.lower_blocks + self.upper_blocks


class LowerBranch(nn.Module):
    """Turns the measurement into the pyramid's low-pass residual."""

    width: int
    blocks: int
    precision: str

    @nn.compact
    def __call__(self, target: Array) -> Array:
        features = nn.leaky_relu(InstanceNorm()(Conv(_NARROW)(target))).astype(self.precision)
        features = ResidualBlocks(self.blocks)(nn.leaky_relu(Conv(self.width)(features)))
        features = nn.leaky_relu(Conv(_NARROW)(features))
        return jnp.tanh(target + Conv(1, gain=_LAST_GAIN / 10)(features))


class ResidualBlocks(nn.Module):
    """A chain of two-layer residual blocks."""

    count: int

    @nn.compact
    def __call__(self, features: Array) -> Array:
        width = features.shape[-1]
        for _ in range(self.count):
            hidden = nn.leaky_relu(Conv(width)(features))
            features += Conv(width, gain=_LAST_GAIN)(hidden)
        return features


class MaskRefiner(nn.Module):
    """A learned curve that fits the mask to one level."""

    @nn.compact
    def __call__(self, mask: Array) -> Array:
        hidden = nn.leaky_relu(Conv(_NARROW, size=1)(mask))
        return Conv(1, size=1)(hidden)


def _in_pyramid_phase(target: Array, degradation: Degradation) -> Array:
    """Move the samples to where the pyramid expects them; left alone, they cost about 5 dB."""
    shift = phase(degradation.kind, degradation.scale) - phase("pyramid", degradation.scale)
    matrices = (resize_matrix(n, n, "lanczos", shift=shift) for n in target.shape[1:3])
    return separable(target, *matrices)

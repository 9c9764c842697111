"""The learned part of the hybrid model, and how its outputs become an image."""

from functools import partial
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier
from guided_sr.imaging import channels
from guided_sr.models import regression
from guided_sr.models.hybrid import features as inputs
from guided_sr.models.hybrid import refinement, unshuffle
from guided_sr.models.layers import Conv
from guided_sr.models.network import Network
from guided_sr.resample import blur
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation

Features = Float[Array, "n rows columns width"]


class Hybrid(Network):
    """Gated residual blocks between a regression and the consistency step."""

    consistent: bool = True
    width: int = 48
    blocks: int = 8
    context: int = 16
    """How many features are pooled over a wide window, to judge the guide and the sensor by."""
    revise: bool = True
    """Whether the network may also blend, sharpen and shift the regression's fits."""

    any_ratio: ClassVar[bool] = True

    def study(self, guide: Array, degradation: Degradation) -> inputs.Photo:
        return inputs.of_photo(guide, degradation)

    @nn.compact
    def __call__(
        self, target: Array, photo: inputs.Photo, degradation: Degradation, noise: Array
    ) -> Array:
        fit = regression.fit(target, photo.study, degradation)
        smooth = consistency.interpolate(target, degradation)
        found = inputs.of_pair(target, smooth, noise, photo, fit, degradation)
        features = self._features(found, degradation)

        def head(name: str, outputs: int) -> Array:
            return Conv(outputs, size=1, gain=0, name=name)(features).astype(target.dtype)

        trust, own, *gains = unshuffle.to_pixels(head("exit", 5 * unshuffle.SIDE**2), smooth.shape)
        borrowed = channels.dot(gains, photo.study.detail[:3])
        borrowed /= degradation.enlarge(photo.contrast, "linear")
        doubt = degradation.enlarge(found.doubt, "linear")
        result = smooth + (1 + trust) * fit.detail + doubt * (own + borrowed)
        if not self.revise:
            return result
        shares = unshuffle.to_target(head("shares", refinement.SHARES), target.shape, self.scale)
        return result + refinement.change(fit, photo.study, shares, degradation)

    def _features(self, found: inputs.Clues, degradation: Degradation) -> Features:
        fine, coarse = (
            unshuffle.from_pixels(found.fine),
            unshuffle.from_target(found.coarse, self.scale),
        )
        stack = jnp.concatenate([fine, coarse, unshuffle.layout(fine.shape, degradation)], -1)
        features = Conv(self.width, size=1, name="entry")(stack.astype(self.precision))
        first = self.blocks // 3 if self.context else 0
        if self.context:
            evidence = unshuffle.from_target(found.evidence, self.scale).astype(self.precision)
            features += Conv(self.width, size=1, gain=0, name="evidence")(evidence)
            features = self._through(range(first), features)
            sigma = inputs.WIDE_SIGMA * self.scale / unshuffle.SIDE
            features += Context(self.context, sigma, name="context")(features)
        return self._through(range(first, self.blocks), features)

    def _through(self, blocks: range, features: Features) -> Features:
        chain = partial(Hybrid.chain, blocks=blocks)
        return self.in_cache(chain, features, reach=len(blocks), channels=7 * self.width)

    @nn.compact
    def chain(self, features: Features, blocks: range) -> Features:
        """Run some of the blocks."""
        for index in blocks:
            features += GatedBlock(name=f"block_{index}")(features)
        return features

    @property
    def local(self) -> bool:
        return True

    @property
    def halo(self) -> int:
        return max(12 + self.blocks * unshuffle.SIDE // self.scale, 18)


class GatedBlock(nn.Module):
    """One half of a convolution gates the other, so the block can correlate target and guide."""

    @nn.compact
    def __call__(self, features: Features) -> Features:
        width = features.shape[-1]
        gate, value = jnp.split(Conv(2 * width, name="spatial")(_limited(features)), 2, axis=-1)
        opening = jnp.where(gate < 0, 0, gate)  # On a CPU, this is faster than `relu`.
        return Conv(width, size=1, gain=0.5, name="mix")(opening * value)


class Context(nn.Module):
    """Averages a few features over more cells than the convolutions reach."""

    pooled: int
    sigma: float

    @nn.compact
    def __call__(self, features: Features) -> Features:
        found = nn.relu(Conv(self.pooled, size=1, name="find")(_limited(features)))
        usual = blur(found, self.sigma).astype(features.dtype)
        return Conv(features.shape[-1], size=1, gain=0, name="mix")(usual)


def _limited(features: Features) -> Features:
    power = jnp.vecdot(features, features)[..., None] / features.shape[-1]
    return features * barrier(jax.lax.rsqrt(1 + power))

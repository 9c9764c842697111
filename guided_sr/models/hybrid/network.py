"""The learned part of the hybrid model, and how its outputs become an image."""

from functools import partial
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from guided_sr._xla.fusion import barrier
from guided_sr.conv import depth_to_space, space_to_depth
from guided_sr.imaging import channels, differences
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
    """Gated residual blocks between a regression and the data step."""

    consistent: bool = True
    width: int = 48
    blocks: int = 8
    context: int = 16
    """How many features are pooled over a wide window."""
    revise: bool = True
    """Whether the network may also blend, sharpen and shift the regression's fits."""
    sensor_inputs: bool = True
    """Whether it is told the PSF and the samples' weights, and predicts its uncertainty."""
    target_blocks: int = 4
    """Further blocks on the target's own grid, at scales where that is coarser than the cells."""

    any_ratio: ClassVar[bool] = True
    stride: ClassVar[int] = unshuffle.SIDE

    def study(self, guide: Array, degradation: Degradation) -> inputs.GuideFeatures:
        return inputs.of_guide(guide, degradation)

    @nn.compact
    def __call__(
        self,
        target: Array,
        guide: inputs.GuideFeatures,
        degradation: Degradation,
        noise: Array,
        weights: Array | None = None,
    ) -> Any:
        fit = regression.fit(target, guide.regressors, degradation)
        smooth = consistency.interpolate(target, degradation)
        local = consistency.local_noise(target, degradation, noise)
        found = inputs.of_pair(target, smooth, local, guide, fit, degradation)
        residual_scale, sensor = found.residual_scale, None
        if self.sensor_inputs:
            weights = jnp.ones_like(target) if weights is None else weights
            sensor = inputs.of_sensor(target, noise, local, weights, residual_scale, degradation)
            residual_scale *= sensor.gain
        features = self._features(found, sensor, degradation)

        def head(name: str, outputs: int) -> Array:
            return Conv(outputs, size=1, gain=0, name=name)(features).astype(target.dtype)

        def on_target(name: str, outputs: int) -> Array:
            return unshuffle.to_target(head(name, outputs), target.shape, self.scale)

        gain, own, *gains = unshuffle.to_pixels(head("exit", 5 * unshuffle.SIDE**2), smooth.shape)
        injected = channels.dot(gains, guide.regressors.detail[:3])
        injected /= degradation.enlarge(guide.contrast, "linear")
        residual_scale = degradation.enlarge(residual_scale, "linear")
        result = smooth + (1 + gain) * fit.detail + residual_scale * (own + injected)
        if self.revise:
            mixing = on_target("shares", refinement.WEIGHTS)
            result += refinement.change(fit, guide.regressors, mixing, degradation)
        if sensor is None:
            return result
        mixing = channels.first(on_target("corrections", len(sensor.corrections)))
        result += consistency.interpolate(channels.dot(mixing, sensor.corrections), degradation)
        # Its loss must not trade the estimate's accuracy for a narrower interval.
        seen = jax.lax.stop_gradient((features, result, residual_scale))
        return result, Uncertainty(name="uncertainty")(*seen)

    def _features(
        self, found: inputs.Features, sensor: inputs.SensorFeatures | None, degradation: Degradation
    ) -> Features:
        def from_target(name: str, maps: Array) -> Features:
            cells = unshuffle.from_target(maps, self.scale).astype(self.precision)
            return Conv(self.width, size=1, gain=0, name=name)(cells)

        fine = unshuffle.from_pixels(found.fine)
        coarse = unshuffle.from_target(found.coarse, self.scale)
        stack = jnp.concatenate([fine, coarse, unshuffle.layout(fine.shape, degradation)], -1)
        features = Conv(self.width, size=1, name="entry")(stack.astype(self.precision))
        summary = sensor and sensor.summary.astype(self.precision)
        if sensor:
            features += from_target("sensor", sensor.maps)
        first = self.blocks // 3 if self.context else 0
        if self.context:
            features += from_target("evidence", found.evidence)
            features = self._through(range(first), features, summary)
            sigma = inputs.WIDE_SIGMA * self.scale / unshuffle.SIDE
            features += Context(self.context, sigma, name="context")(features)
        if self._on_target_grid:
            cells = self.scale // unshuffle.SIDE
            features += TargetBranch(self.target_blocks, cells, name="target")(features, summary)
        return self._through(range(first, self.blocks), features, summary)

    def _through(self, blocks: range, features: Features, summary: Any) -> Features:
        chain = partial(Hybrid.chain, blocks=blocks, summary=summary)
        return self.in_cache(chain, features, reach=len(blocks), channels=7 * self.width)

    @nn.compact
    def chain(self, features: Features, blocks: range, summary: Array | None) -> Features:
        """Run some of the blocks."""
        for index in blocks:
            features += GatedBlock(name=f"block_{index}")(features, summary)
        return features

    @property
    def _on_target_grid(self) -> int:
        return self.target_blocks * (
            self.scale > unshuffle.SIDE and not self.scale % unshuffle.SIDE
        )

    @property
    def models_sensor(self) -> bool:
        return self.sensor_inputs

    @property
    def local(self) -> bool:
        return True

    @property
    def halo(self) -> int:
        return max(12 + self.blocks * unshuffle.SIDE // self.scale, 18) + self._on_target_grid


class GatedBlock(nn.Module):
    """One half of a convolution gates the other, so the block can correlate target and guide."""

    @nn.compact
    def __call__(self, features: Features, summary: Array | None) -> Features:
        width = features.shape[-1]
        mixed = Conv(2 * width, name="spatial")(_limited(features))
        if summary is not None:
            mixed += Conv(2 * width, size=1, gain=0, name="sensor")(summary)
        gate, value = jnp.split(mixed, 2, axis=-1)
        opening = jnp.where(gate < 0, 0, gate)  # On a CPU, this is faster than `relu`.
        return Conv(width, size=1, gain=0.5, name="mix")(opening * value)


class TargetBranch(nn.Module):
    """Blocks with one pixel for each sample. They reach further than those on cells, for less."""

    blocks: int
    cells: int
    """To a sample, on each side."""

    @nn.compact
    def __call__(self, features: Features, summary: Array | None) -> Features:
        stacked = space_to_depth(_limited(features), self.cells)
        hidden = Conv(4 * features.shape[-1] // 3, size=1, name="entry")(stacked)
        for index in range(self.blocks):
            hidden += GatedBlock(name=f"block_{index}")(hidden, summary)
        output = Conv(stacked.shape[-1], size=1, gain=0, name="exit")(_limited(hidden))
        return depth_to_space(output, self.cells)


class Uncertainty(nn.Module):
    """An error that follows the residual's scale, and one from an edge that is out of place."""

    @nn.compact
    def __call__(self, features: Features, result: Array, residual_scale: Array) -> Array:
        hidden = nn.relu(Conv(features.shape[-1], size=1, name="hidden")(_limited(features)))
        logs = Conv(2 * unshuffle.SIDE**2, size=1, gain=0, name="exit")(hidden).astype(result.dtype)
        own, shift = jnp.exp(unshuffle.to_pixels(logs, result.shape) - 1)
        down, across = differences.gradient(result)
        return jnp.sqrt((own * residual_scale) ** 2 + shift**2 * (down**2 + across**2) + 1e-16)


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
    power = jnp.vecdot(features, features) / features.shape[-1]
    # The gradient of a product is then a `vecdot` too, where that of `*` is a slow reduction.
    return jnp.einsum("...c,...->...c", features, barrier(jax.lax.rsqrt(1 + power)))

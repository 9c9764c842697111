"""The default model: local regression, a small network that corrects it, and consistency.

Like LaMAR, the network works at low resolution and predicts gains for the guide's fine detail.
Like the Method of Multipliers, the result must explain the measurement. Everything that the
network sees is divided by a local deviation, so it knows neither units nor modalities.
"""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr import colour, consistency, regression
from guided_sr.conv import depth_to_space, space_to_depth
from guided_sr.degradation import KINDS, Degradation
from guided_sr.models.layers import Conv
from guided_sr.models.network import Network
from guided_sr.models.normalisation import GUIDE_FLOOR, TARGET_FLOOR, local_statistics
from guided_sr.resample import blur, resize

CELL = 4
"""The network's pixels are squares of this many output pixels a side, at every scale."""

_WINDOW_SIGMA = 1.5
_MIN_DOUBT = 0.1  # Of the local deviation: the network's say where the regression fits perfectly.


class Hybrid(Network):
    """Gated residual blocks between a regression and the consistency step."""

    consistent: bool = True
    width: int = 48
    blocks: int = 8

    local: ClassVar[bool] = True
    any_ratio: ClassVar[bool] = True

    @nn.compact
    def __call__(
        self, target: Array, guide: Array, degradation: Degradation, noise: Array
    ) -> Array:
        guide = colour.rgb(guide)
        fit = regression.fit(target, guide, degradation)
        smooth = consistency.interpolate(target, degradation)

        def enlarged(image: Array) -> Array:
            return degradation.enlarge(image, "linear")

        mean, deviation = local_statistics(target, TARGET_FLOOR)
        doubt = jnp.sqrt(4 * blur(fit.residual**2, _WINDOW_SIGMA) + (_MIN_DOUBT * deviation) ** 2)
        guide_mean, guide_deviation = local_statistics(degradation(guide), GUIDE_FLOOR)
        guide_detail = fit.guide_detail[..., :3]
        texture = Degradation("area", self.scale)(colour.channel_sum(guide_detail**2) / 3)
        contrast = jnp.sqrt(blur(texture, _WINDOW_SIGMA) + guide_deviation**2)

        fine = [
            (smooth - enlarged(mean)) / enlarged(deviation),
            fit.detail / enlarged(deviation),
            (guide - enlarged(guide_mean)) / enlarged(contrast),
        ]
        coarse = [
            fit.residual / doubt,
            jnp.log(doubt / deviation),
            jnp.log(contrast / guide_deviation),
            jnp.log(contrast / GUIDE_FLOOR) / 4,
            noise / (noise + deviation),
        ]
        outputs = self._correct(jnp.concatenate(fine, -1), jnp.concatenate(coarse, -1), degradation)
        trust, own, gains = jnp.split(outputs, [1, 2], axis=-1)
        borrowed = colour.channel_sum(gains * guide_detail) / enlarged(contrast)
        return smooth + (1 + trust) * fit.detail + enlarged(doubt) * (own + borrowed)

    def _correct(
        self,
        fine: Float[Array, "n H W 5"],
        coarse: Float[Array, "n h w 5"],
        degradation: Degradation,
    ) -> Float[Array, "n H W 5"]:
        height, width = fine.shape[1:3]
        padding = ((0, 0), (0, -height % CELL), (0, -width % CELL), (0, 0))
        cells = space_to_depth(jnp.pad(fine, padding, "edge"), CELL)
        if self.scale != CELL:
            coarse = Degradation("area", CELL)(
                jnp.pad(resize(coarse, (height, width), kernel="area"), padding, "edge")
            )
        layout = jnp.broadcast_to(_layout(cells.shape[1:3], degradation), (*cells.shape[:3], 7))
        features = Conv(self.width, size=1, name="entry")(
            jnp.concatenate([cells, coarse, layout], -1)
        )
        for index in range(self.blocks):
            features += GatedBlock(name=f"block_{index}")(features)
        outputs = Conv(5 * CELL**2, size=1, gain=0, name="exit")(features)
        return depth_to_space(outputs, CELL)[:, :height, :width]

    @property
    def halo(self) -> int:
        return 16 + self.blocks * CELL // self.scale


class GatedBlock(nn.Module):
    """One half of a convolution gates the other, so the block can correlate target and guide."""

    @nn.compact
    def __call__(self, features: Float[Array, "n h w c"]) -> Float[Array, "n h w c"]:
        width = features.shape[-1]
        features /= jnp.sqrt(1 + jnp.mean(features**2, axis=-1, keepdims=True))
        gate, value = jnp.split(Conv(2 * width, name="spatial")(features), 2, axis=-1)
        return Conv(width, size=1, gain=0.5, name="mix")(nn.relu(gate) * value)


def _layout(shape: tuple[int, ...], degradation: Degradation) -> Float[np.ndarray, "h w 7"]:
    """Each cell's place within its target pixel, and which degradation made the target."""
    cells_per_pixel = max(degradation.scale // CELL, 1)
    place = (np.moveaxis(np.indices(shape), 0, -1) % cells_per_pixel + 0.5) / cells_per_pixel
    kind = np.broadcast_to([degradation.kind == kind for kind in KINDS], (*shape, len(KINDS)))
    return np.concatenate([4 * place - 2, kind], axis=-1, dtype=np.float32)

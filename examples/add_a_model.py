"""A new model in one file. Bands, units, holes, tiles and consistency come with the base class."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

import guided_sr
from guided_sr import colour
from guided_sr.data import scenes
from guided_sr.models import registry
from guided_sr.models.layers import Conv
from guided_sr.models.network import Network
from guided_sr.models.normalisation import LOCAL_REACH, normalise
from guided_sr.training.config import base_config, source
from guided_sr.training.loop import train


class TwoLayers(Network):
    """Its fields become the config's `model` section, and are kept in its weight files."""

    consistent: bool = True
    width: int = 16

    @nn.compact
    def __call__(
        self, target: jax.Array, guide: jax.Array, degradation: guided_sr.Degradation, _: jax.Array
    ) -> jax.Array:
        inputs = normalise(self, "local", 1.0, target, colour.luminance(guide), degradation)
        enlarged = degradation.enlarge(inputs.target)
        features = nn.relu(Conv(self.width, size=5)(jnp.concatenate([enlarged, inputs.guide], -1)))
        return inputs.restore(enlarged + Conv(1, size=5, gain=0)(features), target, degradation)

    @property
    def halo(self) -> int:
        return LOCAL_REACH + 4


registry.NETWORKS["two_layers"] = TwoLayers

config = base_config("two_layers")
config.data.sources.scenes = source("procedural", subset="spectral")
config.data.degradation = "area"
config.update(steps=300, batch_size=4)
train(config, "runs/two_layers")

scene = scenes.draw("spectral", seed=9000)
target = guided_sr.Degradation("area", 4).on_host(scene.target)
bicubic, ours = (
    np.std(guided_sr.upscale(target, scene.guide, model=model) - scene.target)
    for model in ("bicubic", "runs/two_layers")
)
print(f"Error on a new scene: bicubic {bicubic:.4f}, two layers {ours:.4f}")
assert ours < 0.8 * bicubic

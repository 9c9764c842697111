"""A network with its weights, behind the call that the trainer, evaluator and `upscale` share."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from guided_sr.errors import InputError, WeightsError
from guided_sr.imaging import channels, inpainting
from guided_sr.models.network import SCENE, Network
from guided_sr.sensor import consistency
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.observation import Estimate, Observation


class Scene(NamedTuple):
    """Statistics of one whole band, by which its tiles are normalised."""

    mean: Float[Array, "n 1 1 1"]
    deviation: Float[Array, "n 1 1 1"]
    variables: PyTree


@dataclass(frozen=True, eq=False)
class Model:
    """Call it as `model.apply(model.params, observation)`."""

    network: Network
    params: PyTree
    provenance: dict[str, Any] = field(default_factory=dict)
    """What a weight file says of its origin: config, training data and fingerprint."""

    def apply(
        self, params: PyTree, observation: Observation, *, contribution: bool = False
    ) -> Estimate:
        """Estimate the target at the guide's resolution. Pure, so fit for `jit`, `vmap`, `grad`.

        With `contribution`, the model also runs without the guide, to tell what the guide added.
        """
        values = estimate(self.network, params, observation)
        if not contribution:
            return Estimate(values)
        unguided = estimate(self.network, params, observation._replace(guide=None))
        return Estimate(values, values - unguided)


def initial_params(network: Network, key: PRNGKeyArray) -> PyTree:
    """Draw untrained weights."""
    side, degradation = 4, Degradation("area", network.scale)
    guide = jnp.zeros((1, side * network.scale, side * network.scale, 3))
    studied = network.study(guide, degradation)
    inputs = jnp.zeros((1, side, side, 1)), studied, degradation, jnp.zeros((1, 1, 1, 1))
    return network.init(key, *inputs).get("params", {})


def param_shapes(network: Network) -> PyTree:
    """Return the weights' shapes and types, without drawing them."""
    return jax.eval_shape(lambda: initial_params(network, jax.random.key(0)))


def estimate(
    network: Network, params: PyTree, observation: Observation
) -> Float[Array, "*batch H W bands"]:
    """Run a network on each band by itself."""
    _check(network, observation)
    degradation = observation.degradation
    *batch, height, width, bands = observation.target.shape
    fine = (height * degradation.scale, width * degradation.scale)

    def by_band(array: Array) -> Array:
        return channels.first(array.reshape(math.prod(batch), *array.shape[-3:]))

    target = jnp.asarray(observation.target, jnp.float32)
    valid = jnp.isfinite(target) & (True if observation.valid is None else observation.valid)
    noise = jnp.broadcast_to(observation.noise, (*batch, bands))[..., None, None, :]
    guide = jnp.zeros((*batch, *fine, 1)) if observation.guide is None else observation.guide
    guide = jnp.asarray(guide, jnp.float32).reshape(-1, *guide.shape[-3:])
    run = partial(estimate_band, network, params, network.study(guide, degradation), degradation)
    values, _ = jax.vmap(run)(inpainting.fill(by_band(target), by_band(valid)), by_band(noise))
    return channels.last(values).reshape(*batch, *fine, bands)


def estimate_band(
    network: Network,
    params: PyTree,
    studied: PyTree,
    degradation: Degradation,
    target: Float[Array, "n h w 1"],
    noise: Float[Array, "n 1 1 1"],
    scene: Scene | None = None,
) -> tuple[Float[Array, "n H W 1"], Scene]:
    """Restore a band with no holes, by its own statistics or, in a tile, by those of `scene`."""
    mean, deviation, variables = scene or standardisation(target)
    divisor = jnp.where(deviation > 0, deviation, 1)
    target, noise = (target - mean) / divisor, noise / divisor
    values, state = network.apply(
        {"params": params, SCENE: variables}, target, studied, degradation, noise, mutable=SCENE
    )
    count, height, width, _ = target.shape
    chex.assert_shape(values, (count, height * degradation.scale, width * degradation.scale, 1))
    if network.consistent:
        values = consistency.project(values, target, degradation, noise)
    return values * deviation + mean, Scene(mean, deviation, state[SCENE])


def standardisation(target: Float[Array | np.ndarray, "n h w 1"]) -> Scene:
    """Return the mean and the deviation by which one band is standardised, in NumPy or in JAX."""
    xp = target.__array_namespace__()
    # Measured from one sample, a constant target has exactly that mean and no deviation.
    corner = target[:, :1, :1]
    mean = corner + xp.mean(target - corner, (1, 2), keepdims=True)
    variance = xp.mean((target - mean) ** 2, (1, 2), keepdims=True)
    deviation = xp.where(variance > 0, xp.sqrt(xp.where(variance > 0, variance, 1)), 0)
    return Scene(mean, deviation, {})


def _check(network: Network, observation: Observation) -> None:
    target, guide, scale = observation.target, observation.guide, observation.degradation.scale
    if network.learned and scale != network.scale:
        raise WeightsError(f"These weights are for x{network.scale}, not for x{scale}.")
    if target.ndim < 3:
        raise InputError(f"The target must be (..., height, width, bands), not {target.shape}.")
    expected = (*target.shape[:-3], target.shape[-3] * scale, target.shape[-2] * scale)
    if guide is not None and (guide.shape[:-1] != expected or guide.shape[-1] not in (1, 3)):
        raise InputError(
            f"At x{scale}, a target of shape {target.shape} needs a guide of shape {expected} "
            f"with 1 or 3 channels, not {guide.shape}."
        )

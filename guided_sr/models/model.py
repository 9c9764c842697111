"""A network with its weights, behind the call that the trainer, evaluator and `upscale` share."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from guided_sr import consistency, holes
from guided_sr.degradation import Degradation
from guided_sr.errors import InputError, WeightsError
from guided_sr.models.network import SCENE, Network
from guided_sr.observation import Estimate, Observation


class Scene(NamedTuple):
    """Statistics of a whole target, for each band and image, by which its tiles are normalised."""

    mean: Float[Array, "bands n 1 1 1"]
    deviation: Float[Array, "bands n 1 1 1"]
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
        values, _ = estimate(self.network, params, observation)
        if not contribution:
            return Estimate(values)
        unguided, _ = estimate(self.network, params, observation._replace(guide=None))
        return Estimate(values, values - unguided)


def initial_params(network: Network, key: PRNGKeyArray) -> PyTree:
    """Draw untrained weights."""
    side, degradation = 4, Degradation("area", network.scale)
    guide = jnp.zeros((1, side * network.scale, side * network.scale, 3))
    inputs = jnp.zeros((1, side, side, 1)), guide, degradation, jnp.zeros((1, 1, 1, 1))
    return network.init(key, *inputs).get("params", {})


def estimate(
    network: Network,
    params: PyTree,
    observation: Observation,
    scene: Scene | None = None,
    *,
    has_holes: bool = True,
) -> tuple[Float[Array, "*batch H W bands"], Scene]:
    """Run a network on each band by itself, by the observation's statistics or by `scene`'s."""
    _check(network, observation)
    degradation = observation.degradation
    *batch, height, width, bands = observation.target.shape
    fine = (height * degradation.scale, width * degradation.scale)

    def by_band(array: Array) -> Array:
        return jnp.moveaxis(array.reshape(math.prod(batch), *array.shape[-3:], 1), -2, 0)

    target = by_band(jnp.asarray(observation.target, jnp.float32))
    if has_holes:
        valid = True if observation.valid is None else observation.valid
        target = holes.fill(target, by_band(valid & jnp.isfinite(observation.target)))
    noise = by_band(jnp.broadcast_to(observation.noise, (*batch, bands))[..., None, None, :])
    guide = jnp.zeros((*batch, *fine, 1)) if observation.guide is None else observation.guide
    guide = jnp.asarray(guide, jnp.float32).reshape(-1, *guide.shape[-3:])

    def run(target: Array, noise: Array, scene: Scene | None) -> tuple[Array, Scene]:
        mean, deviation, variables = scene or standardisation(target)
        divisor = jnp.where(deviation > 0, deviation, 1)
        target, noise = (target - mean) / divisor, noise / divisor
        values, state = network.apply(
            {"params": params, SCENE: variables}, target, guide, degradation, noise, mutable=SCENE
        )
        chex.assert_shape(values, (len(target), *fine, 1))
        if network.consistent:
            values = consistency.project(values, target, degradation, noise)
        return values * deviation + mean, Scene(mean, deviation, state[SCENE])

    # The guide is not mapped, so its share of the work is done once for all bands.
    values, scene = jax.vmap(run)(target, noise, scene)
    return jnp.moveaxis(values, 0, -2).reshape(*batch, *fine, bands), scene


def standardisation(target: Float[Array, "n h w 1"]) -> Scene:
    """Return the mean and the deviation by which one band is standardised."""
    # Measured from one sample, a constant target has exactly that mean and no deviation.
    corner = jax.lax.stop_gradient(target[:, :1, :1])
    mean = corner + jnp.mean(target - corner, (1, 2), keepdims=True)
    variance = jnp.mean((target - mean) ** 2, (1, 2), keepdims=True)
    deviation = jnp.where(variance > 0, jnp.sqrt(jnp.where(variance > 0, variance, 1)), 0)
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

"""A network with its weights, behind the call that the trainer, evaluator and `upscale` share."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from guided_sr._xla import trace_cache
from guided_sr.errors import InputError, WeightsError
from guided_sr.imaging import channels, inpainting
from guided_sr.models.network import SCENE, Network
from guided_sr.sensor import consistency, overshoot
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.observation import Estimate, Observation

_PRECISION = "jax_default_matmul_precision"


class Scene(NamedTuple):
    """What a window takes from the whole target, which its caller has standardised and filled."""

    variables: PyTree
    """The statistics that the network takes through `Network.of_scene`."""


class _Band(NamedTuple):
    """One band of a batch. Images are `(n, h, w, 1)`, and numbers `(n, 1, 1, 1)`."""

    target: Array
    weights: Array
    noise: Array
    bounds: tuple[Array | None, Array | None]
    parameters: list[Array]
    """Those of the degradation that differ between bands, each `(n, 1)`."""
    variables: PyTree


@dataclass(frozen=True, eq=False)
class Model:
    """Call it as `model.apply(model.params, observation)`."""

    network: Network
    params: PyTree
    provenance: dict[str, Any] = field(default_factory=dict)
    """What a weight file says of its origin: config, training data and fingerprint."""

    def apply(
        self,
        params: PyTree,
        observation: Observation,
        *,
        contribution: bool = False,
        scene: Scene | None = None,
    ) -> Estimate:
        """Estimate the target at the guide's resolution. Pure, so fit for `jit`, `vmap`, `grad`.

        With `contribution`, the model also runs without the guide, to tell what the guide added.
        A `scene` makes the observation one window of a larger image.
        """
        # An accelerator's default products would move pixels by more than the stated tolerances.
        with jax.default_matmul_precision(jax.config.values[_PRECISION] or "highest"):
            found, _ = _estimate(self.network, params, observation, scene)
            if not contribution:
                return found
            unguided, _ = _estimate(self.network, params, observation._replace(guide=None), scene)
        return found._replace(contribution=found.values - unguided.values)

    def compiled(self, observation: Observation, scene: Scene, *fields: str) -> Array:
        """Fields of what `apply` returns, joined as bands. It compiles once for a shape."""
        return _fields(self.network, fields, self.params, observation, scene)

    def scene(self, observation: Observation) -> Scene:
        """Take from a whole target, standardised and filled, what its windows must share."""
        return Scene(_scene_variables(self.network, self.params, observation))


@trace_cache.jit
def _fields(
    network: Network, fields: tuple, params: PyTree, observation: Observation, scene: Scene
) -> Array:
    found = Model(network, params).apply(params, observation, scene=scene)
    return jnp.concatenate([getattr(found, field) for field in fields], -1)


@jax.jit(static_argnums=0)
def _scene_variables(network: Network, params: PyTree, observation: Observation) -> PyTree:
    """The compiler drops all of the network but its statistics."""
    return _estimate(network, params, observation, Scene({}))[1]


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


def standardisation(target: Float[Array | np.ndarray, "*batch h w bands"]) -> tuple[Any, Any]:
    """Return each band's mean and standard deviation, in NumPy or in JAX."""
    xp = target.__array_namespace__()
    # Measured from one sample, a constant target has exactly that mean and no deviation.
    corner = target[..., :1, :1, :]
    mean = corner + xp.mean(target - corner, (-3, -2), keepdims=True)
    variance = xp.mean((target - mean) ** 2, (-3, -2), keepdims=True)
    return mean, xp.where(variance > 0, xp.sqrt(xp.where(variance > 0, variance, 1)), 0)


def _estimate(
    network: Network, params: PyTree, observation: Observation, scene: Scene | None
) -> tuple[Estimate, PyTree]:
    """Standardise and fill each band, restore it by itself, and put the unit back."""
    _check(network, observation)
    *batch, height, width, bands = shape = observation.target.shape
    count, degradation = math.prod(batch), observation.degradation
    fine = (height * degradation.scale, width * degradation.scale)

    def images(array: Any) -> Array:
        return channels.first(jnp.broadcast_to(array, shape).reshape(count, *shape[-3:]))

    def numbers(array: Any) -> Array:
        return jnp.broadcast_to(array, (*batch, bands)).reshape(count, bands).T[..., None]

    target = images(jnp.asarray(observation.target, jnp.float32))
    weights = jnp.isfinite(target).astype(jnp.float32)
    for factor in (observation.valid, observation.confidence):
        weights = weights if factor is None else weights * images(factor)
    mean, deviation = 0.0, jnp.ones(())
    if scene is None:
        target = inpainting.fill(target, weights > 0)
        mean, deviation = standardisation(target)
    divisor = jnp.where(deviation > 0, deviation, 1)
    bounds = jax.tree.map(
        lambda bound: (numbers(bound)[..., None, None] - mean) / divisor, tuple(observation.bounds)
    )

    guide = observation.guide
    if guide is None:  # XLA would take seconds to evaluate all that follows from a constant.
        guide = jax.lax.optimization_barrier(jnp.zeros((*batch, *fine, 1)))
    guide = jnp.asarray(guide, jnp.float32).reshape(-1, *guide.shape[-3:])
    # Bands that have one sensor share the guide's work.
    parameters: list[Array] = []
    degradation.map(lambda value: parameters.append(numbers(value)) if np.ndim(value) else None)
    shared = None if parameters else network.study(guide, degradation)

    def restore(band: _Band) -> tuple[Array, PyTree]:
        own = iter(band.parameters)
        sensor = degradation.map(lambda value: next(own) if np.ndim(value) else value)
        studied = network.study(guide, sensor) if parameters else shared
        return _restore_band(network, params, band, studied, sensor)

    noise = numbers(observation.noise)[..., None, None] / divisor
    variables = scene.variables if scene else {}
    stacked = _Band((target - mean) / divisor, weights, noise, bounds, parameters, variables)
    # A loop keeps memory at one band's, but costs a single band time.
    results, variables = jax.lax.map(restore, stacked) if bands > 1 else jax.vmap(restore)(stacked)
    values, *widths = (result * deviation for result in results)

    def merged(array: Array) -> Array:
        return channels.last(array).reshape(*batch, *fine, bands)

    values = merged(values + mean)
    low, high = jax.tree.map(lambda x: jnp.atleast_1d(x)[..., None, None, :], observation.bounds)
    return Estimate(jnp.clip(values, low, high), None, *map(merged, widths)), variables


def _restore_band(
    network: Network, params: PyTree, band: _Band, studied: PyTree, degradation: Degradation
) -> tuple[Any, PyTree]:
    """Return the estimate and perhaps its uncertainty, and the network's scene variables."""
    # To any other network, a filled hole is a measurement like the rest.
    weights: dict[str, Any] = {"weights": band.weights} if network.models_sensor else {}
    inputs = band.target, studied, degradation, band.noise
    variables = {"params": params, SCENE: band.variables}
    output, state = network.apply(variables, *inputs, **weights, mutable=SCENE)
    values, *widths = output if network.models_sensor else [output]
    count, height, width, _ = band.target.shape
    chex.assert_shape(values, (count, height * degradation.scale, width * degradation.scale, 1))
    if network.consistent:
        values = _consistent(values, band, degradation, weights.get("weights", 1.0))
    return [values, *widths], state[SCENE]


def _consistent(values: Array, band: _Band, degradation: Degradation, weights: Any) -> Array:
    """Take the data step, and then take out the overshoot that it or the network has left."""
    blur, aliasing, displacement = degradation.shaped()
    weights *= 1 - displacement
    values = consistency.data_step(values, band.target, degradation, band.noise, weights)
    # Where samples overlap, some overshoot at a step belongs to the measurement itself.
    if degradation.kind != "area" or degradation.kernel is not None:
        return values
    samples = band.target if degradation.spreads else degradation(values)
    limits = overshoot.envelope(samples, None if degradation.blur is None else blur)
    limited = overshoot.limit(values, *(jnp.clip(limit, *band.bounds) for limit in limits))
    return jnp.where((band.noise == 0) & (blur + aliasing > 0), values, limited)


def _check(network: Network, observation: Observation) -> None:
    target, guide, scale = observation.target, observation.guide, observation.degradation.scale
    if network.learned and scale != network.scale:
        raise WeightsError(f"These weights are for x{network.scale}, not for x{scale}.")
    if scale % 1:
        raise InputError(f"A model works at a whole scale, not at {scale}. `upscale` takes any.")
    if target.ndim < 3:
        raise InputError(f"The target must be (..., height, width, bands), not {target.shape}.")
    expected = (*target.shape[:-3], target.shape[-3] * scale, target.shape[-2] * scale)
    if guide is not None and guide.shape[:-1] != expected:
        raise InputError(
            f"At x{scale}, a target of shape {target.shape} needs a guide of shape {expected} "
            f"and a channel axis, not {guide.shape}."
        )

"""What training minimises: a pixel loss and, for LaMAR, a least-squares adversarial one."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from guided_sr.data.patches import Batch
from guided_sr.errors import ConfigError
from guided_sr.models.discriminator import Discriminator
from guided_sr.models.model import Model
from guided_sr.models.network import SCENE, Network

Metrics = dict[str, Array]

_PATCH = (1, 2, 3)
_COVERAGE = 0.9
_NEGLIGIBLE = 1e-4  # Of the data range.

PIXEL_LOSSES = ("mse", "l1", "charbonnier", "rmse", "psnr")


@dataclass(frozen=True)
class Loss:
    """The config's `loss` section, as a function of the generator's and discriminator's weights."""

    pixel: str
    pixel_weight: float
    psnr_ceiling: float
    adversarial_weight: float
    gradient_penalty: float

    def __post_init__(self) -> None:
        if self.pixel not in PIXEL_LOSSES:
            raise ConfigError(f"loss.pixel must be one of {', '.join(PIXEL_LOSSES)}.")

    def __call__(self, params: PyTree, batch: Batch, network: Network) -> tuple[Array, Metrics]:
        """Return a sum whose gradient is each player's own, and the parts that it is made of."""
        # Training does as well with an accelerator's faster products.
        with jax.default_matmul_precision("default"):
            made, _, uncertainty = Model(network, {}).apply(params["generator"], batch.observation)
        real = jnp.where(jnp.isnan(batch.truth), jax.lax.stop_gradient(made), batch.truth)
        error = jnp.where(jnp.isnan(batch.truth), 0, made - real)
        metrics = {"pixel": jnp.mean(self._pixel(error))}
        total = self.pixel_weight * metrics["pixel"]
        if uncertainty is not None:
            metrics["interval"] = _interval(uncertainty, error, ~jnp.isnan(batch.truth))
            total += metrics["interval"]
        if self.adversarial_weight:
            metrics |= self._adversarial(params["discriminator"], real, made, batch)
            total += self.adversarial_weight * metrics["adversarial"] + metrics["discriminator"]
        return total, metrics

    def _pixel(self, error: Array) -> Float[Array, " n"]:
        mse = jnp.mean(error**2, _PATCH)
        match self.pixel:
            case "l1":
                return jnp.mean(jnp.abs(error), _PATCH)
            case "charbonnier":
                return jnp.mean(jnp.sqrt(error**2 + 1e-6), _PATCH)
            case "rmse":  # Unlike the MSE, it does not let the hardest patches drown the rest.
                return jnp.sqrt(mse + 1e-8)
            case "psnr":  # Sources of unequal difficulty count alike, up to the ceiling.
                return 10 * jnp.log10(mse + 10 ** (-self.psnr_ceiling / 10))
        return mse

    def _adversarial(self, params: PyTree, real: Array, made: Array, batch: Batch) -> Metrics:
        def score(params: PyTree, image: Array) -> Array:
            return jnp.asarray(Discriminator().apply({"params": params}, image, mutable=SCENE)[0])

        fixed = jax.lax.stop_gradient(made)
        critic = jnp.mean((score(params, real) - 1) ** 2 + score(params, fixed) ** 2)
        if self.gradient_penalty:
            between = real + batch.uniform[:, None, None, None] * (fixed - real)
            slope = jax.grad(lambda image: score(params, image).sum())(between)
            steepness = jnp.sqrt(jnp.sum(slope**2, _PATCH) + 1e-12)
            critic += self.gradient_penalty * jnp.mean((steepness - 1) ** 2)
        fooling = jnp.mean((score(jax.lax.stop_gradient(params), made) - 1) ** 2)
        return {"adversarial": fooling, "discriminator": critic}


def _interval(half_width: Array, error: Array, known: Array) -> Array:
    """The pinball loss, whose minimum is a quantile. In logarithms, all pixels count alike."""
    size = jax.lax.stop_gradient(jnp.abs(error))
    excess = jnp.log((size + _NEGLIGIBLE) / (half_width + _NEGLIGIBLE))
    return jnp.mean(known * jnp.maximum(_COVERAGE * excess, (_COVERAGE - 1) * excess))

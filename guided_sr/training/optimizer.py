"""The optimizer and its schedule, from the config's `optimizer` section."""

import jax
import optax
from jaxtyping import Array, PyTree
from ml_collections import ConfigDict

from guided_sr.errors import ConfigError


def make_optimizer(config: ConfigDict, steps: int) -> optax.GradientTransformation:
    """Return one transformation for the weights of the generator and the discriminator."""
    rate = make_schedule(config, config.learning_rate, steps)
    if config.name == "adam":
        generator = optax.adamw(rate, config.b1, config.b2, weight_decay=config.weight_decay)
    elif config.name == "muon":
        generator = optax.contrib.muon(
            rate,
            beta=config.b1,
            weight_decay=config.weight_decay,
            adam_b1=config.b1,
            adam_b2=config.b2,
            muon_weight_dimension_numbers=lambda params: jax.tree.map(_as_matrix, params),
            consistent_rms=0.2,  # Steps of Adam's size, so that one learning rate suits both.
        )
    else:
        raise ConfigError(f"optimizer.name must be adam or muon, not {config.name!r}.")
    if config.clip_norm:
        generator = optax.chain(optax.clip_by_global_norm(config.clip_norm), generator)
    critic_rate = make_schedule(config, config.discriminator_learning_rate, steps)
    players = {
        "generator": generator,
        "discriminator": optax.adam(critic_rate, config.b1, config.b2),
    }
    return optax.partition(players, _players)


def make_schedule(config: ConfigDict, peak: float, steps: int) -> optax.Schedule:
    """Rise to `peak` over the `warmup` share of the steps, then hold it or fall to zero."""
    warmup = int(config.warmup * steps)
    rest = max(steps - warmup, 1)
    decays = {
        "constant": optax.constant_schedule(peak),
        "linear": optax.linear_schedule(peak, 0, rest),
        "cosine": optax.cosine_decay_schedule(peak, rest),
    }
    if config.schedule not in decays:
        raise ConfigError(f"optimizer.schedule must be one of {', '.join(decays)}.")
    rise = optax.linear_schedule(peak / (warmup + 1), peak, warmup)
    return optax.join_schedules([rise, decays[config.schedule]], [warmup])


def _players(params: PyTree) -> dict[str, str]:
    return {player: player for player in params}


def _as_matrix(weight: Array) -> optax.contrib.MuonDimensionNumbers | None:
    """View a kernel as its wider channel axis against the rest. Other weights go to Adam."""
    if weight.ndim < 4:
        return None
    narrow, wide = (-1, -2) if 4 * weight.shape[-1] <= weight.shape[-2] else (-2, -1)
    return optax.contrib.MuonDimensionNumbers(reduction_axis=(-4, -3, narrow), output_axis=wide)

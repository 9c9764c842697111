"""The proximal operator of the coupled sparsity penalty."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike


def prox_l1_l1(u: ArrayLike, side: ArrayLike, mu: ArrayLike, kappa: ArrayLike = 1.0) -> Array:
    """Minimise `(v - u)^2 / 2 + mu * (|v| + kappa * |v - side|)` over `v`, elementwise.

    This is equation 16, exact for any `mu >= 0` and `kappa >= 0`. At `kappa = 1` it is the LeSITA
    operator of the unfolded network; at `kappa = 0` or `side = 0`, a soft threshold.
    """
    u, side, mu = jnp.asarray(u), jnp.asarray(side), jnp.asarray(mu)
    if isinstance(kappa, int | float) and kappa == 1:
        return _clip_twice(u, side, 2.0 * mu, None)
    return _clip_twice(u, side, mu * (1.0 + kappa), mu * (1.0 - kappa))


def prox_coupled(u: Array, v: Array, mu: Array, nu: Array, kappa: ArrayLike) -> tuple[Array, Array]:
    """Minimise `(a - u)^2 / 2 mu + (b - v)^2 / 2 nu + |a| + |b| + kappa |a - b|` over both.

    Each is the value at which the two would meet, as far as the coupling can pull it there.
    """
    share = mu / (mu + nu)
    met = soft_threshold(u + share * (v - u), 2 * share * nu)

    def pulled(x: Array, step: Array) -> Array:
        pull = kappa * step
        return _clip(met, soft_threshold(x - pull, step), soft_threshold(x + pull, step))

    return pulled(u, mu), pulled(v, nu)


def soft_threshold(u: Array, mu: Array) -> Array:
    """Minimise `(v - u)^2 / 2 + mu * |v|` over `v`, elementwise."""
    return u - _clip(u, -mu, mu)


def _clip(x: Array, low: ArrayLike, high: ArrayLike) -> Array:
    """`jnp.clip`, but blind to a NaN bound, which makes it several times faster on a CPU."""
    raised = jnp.where(low > x, low, x)
    return jnp.where(high < raised, high, raised)


def _between(u: Array, side: Array, inner_slope: Array | None) -> tuple[Array, Array]:
    """The minimiser among values between 0 and `side`, after and before clipping to them."""
    free = u if inner_slope is None else u - inner_slope * jnp.sign(side)
    return _clip(free, jnp.where(side > 0, 0, side), jnp.where(side < 0, 0, side)), free


@jax.custom_jvp
def _clip_twice(u: Array, side: Array, outer_slope: Array, inner_slope: Array | None) -> Array:
    """The penalty's slope is `inner_slope` between 0 and `side`, and `outer_slope` beyond."""
    result = _clip(_between(u, side, inner_slope)[0], u - outer_slope, u + outer_slope)
    return jnp.where(jnp.isnan(side + outer_slope), jnp.nan, result)


@_clip_twice.defjvp
def _clip_twice_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    # Differentiating the clips stores a float mask for each and splits ties, which sparse codes
    # are full of. The operator is piecewise linear, so naming the piece is enough.
    u, side, outer_slope, inner_slope = primals
    du, dside, douter, dinner = tangents
    between, free = _between(u, side, inner_slope)
    lowered, raised = between < u - outer_slope, between > u + outer_slope
    dfree = du if inner_slope is None else du - dinner * jnp.sign(side)
    tangent = jnp.where(between == 0, 0, jnp.where(between == free, dfree, dside))
    tangent = jnp.where(lowered, du - douter, jnp.where(raised, du + douter, tangent))
    return _clip_twice(*primals), tangent

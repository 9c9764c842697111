"""Coupled sparse coding for given dictionaries, by the Method of Multipliers (equations 12-21)."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from guided_sr.errors import InputError
from guided_sr.mm.dictionaries import Dictionary, analyse, signal_shape, squared_norm, synthesise
from guided_sr.mm.prox import prox_l1_l1

# Power iteration approaches the norm from below, and the step needs a bound from above.
_NORM_MARGIN = 1.1


class Pair(NamedTuple):
    """One array for each modality."""

    target: Array
    guide: Array


class Solution(NamedTuple):
    """The result of `solve`."""

    target_codes: Array
    """Alpha, or A."""
    guide_codes: Array
    """Beta, or B."""
    multipliers: Pair
    """Rho 1 and rho 2, shaped like the signals."""
    residuals: Float[Array, "iterations *batch 2"]
    """The root mean square of `D codes - signal` after each iteration: target, then guide."""


@partial(jax.jit, static_argnames="iterations")
def solve(
    target: Array,
    guide: Array,
    target_dictionary: Dictionary,
    guide_dictionary: Dictionary,
    *,
    kappa: ArrayLike = 1.0,
    iterations: int = 500,
    eta: ArrayLike | None = None,
    lipschitz: ArrayLike | None = None,
) -> Solution:
    """Minimise `|a| + |b| + kappa |a - b|`, in l1 norms, subject to `Dy a = y` and `Dz b = z`.

    From zero, each iteration takes one proximal step on `a` and updates its multiplier,

        a <- prox_l1_l1(a - Dy^T (rho + eta (Dy a - y)) / L, b, 1 / L, kappa)
        rho <- rho + eta (Dy a - y)

    and then does the same for `b`. This needs `L >= eta ||D||^2`. The residuals fall to zero,
    though not monotonically, and each code becomes optimal given the other. The coupling is not
    separable, so the pair can stop short of the joint optimum.

    Args:
        target: Signals y, `(..., samples)` for a matrix or `(..., H, W, C)` for kernels. A NaN
            is a missing sample, which constrains nothing.
        guide: Signals z, likewise. Leading axes are independent problems.
        target_dictionary: A matrix `(samples, atoms)` or kernels `(k, k, atoms, C)`.
        guide_dictionary: Likewise, with as many atoms.
        kappa: How strongly the two codes are drawn together.
        iterations: How many to run; a Python integer.
        eta: The penalty weight. By default it follows each signal's size, so that the speed of
            convergence does not depend on the unit.
        lipschitz: L. By default `eta ||D||^2` with a margin, by power iteration.
    """
    coders = (
        _Coder.of(target, target_dictionary, eta, lipschitz),
        _Coder.of(guide, guide_dictionary, eta, lipschitz),
    )
    start = tuple(coder.start() for coder in coders)
    if start[0].codes.shape != start[1].codes.shape:
        raise InputError(
            f"The target's codes have shape {start[0].codes.shape} and the guide's "
            f"{start[1].codes.shape}. Give both the same atoms, batch and image size."
        )

    def iterate(iterates: tuple, _: None) -> tuple[tuple, Array]:
        a = coders[0].update(iterates[0], iterates[1].codes, kappa)
        b = coders[1].update(iterates[1], a.codes, kappa)
        return (a, b), jnp.stack([coders[0].size(a.residual), coders[1].size(b.residual)], axis=-1)

    (a, b), residuals = jax.lax.scan(iterate, start, length=iterations)
    return Solution(a.codes, b.codes, Pair(a.multiplier, b.multiplier), residuals)


class _Iterate(NamedTuple):
    codes: Array
    multiplier: Array
    residual: Array


class _Coder(NamedTuple):
    """One modality's sub-problem."""

    signal: Array
    known: Array
    dictionary: Dictionary
    axes: tuple[int, ...]
    eta: Array
    lipschitz: Array

    @classmethod
    def of(
        cls,
        signal: Array,
        dictionary: Dictionary,
        eta: ArrayLike | None,
        lipschitz: ArrayLike | None,
    ) -> "_Coder":
        dtype = jnp.result_type(signal, dictionary, jnp.float32)
        signal, dictionary = signal.astype(dtype), dictionary.astype(dtype)
        known = jnp.isfinite(signal)
        signal = jnp.where(known, signal, 0)
        shape = signal_shape(dictionary, signal)
        axes = tuple(range(-len(shape), 0))
        norm = _NORM_MARGIN * squared_norm(dictionary, shape)
        norm = jnp.where(norm == 0, 1, norm)  # Any step suits a zero dictionary.
        if eta is None:
            # The threshold 1 / L then is a fixed share of a typical first step.
            eta = 1 / _root_mean_square(analyse(dictionary, signal), axes, at_zero=1.0)
        eta = jnp.asarray(eta, dtype)
        bound = eta * norm if lipschitz is None else jnp.asarray(lipschitz, dtype)
        return cls(signal, known, dictionary, axes, eta, bound)

    def start(self) -> _Iterate:
        zeros = jnp.zeros_like(self.signal)
        return _Iterate(jnp.zeros_like(analyse(self.dictionary, zeros)), zeros, -self.signal)

    def update(self, iterate: _Iterate, side: Array, kappa: ArrayLike) -> _Iterate:
        gradient = analyse(self.dictionary, iterate.multiplier + self.eta * iterate.residual)
        mu = 1 / self.lipschitz
        codes = prox_l1_l1(iterate.codes - mu * gradient, side, mu, kappa)
        residual = jnp.where(self.known, synthesise(self.dictionary, codes) - self.signal, 0)
        return _Iterate(codes, iterate.multiplier + self.eta * residual, residual)

    def size(self, residual: Array) -> Array:
        return _root_mean_square(residual, self.axes, at_zero=0.0).squeeze(self.axes)


def _root_mean_square(values: Array, axes: tuple[int, ...], *, at_zero: float) -> Array:
    """Guarded on both sides of the root, whose slope at zero would turn gradients into NaN."""
    # In units of the peak, as the squares of large or small values leave the range of float32.
    peak = jax.lax.stop_gradient(jnp.max(jnp.abs(values), axes, keepdims=True))
    peak = jnp.where(peak == 0, 1, peak)
    power = jnp.mean((values / peak) ** 2, axes, keepdims=True)
    return jnp.where(power == 0, at_zero, peak * jnp.sqrt(jnp.where(power == 0, 1, power)))

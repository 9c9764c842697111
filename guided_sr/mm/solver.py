"""Coupled sparse coding for given dictionaries, by the linearised Method of Multipliers.

With `g(a, b) = |a| + |b| + kappa |a - b|` in l1 norms, and `K` for `A Dy` or `Dz`, it minimises

    g(a, b)  subject to  K a = y  and  K b = z,              or, with a sparsity w,
    |K a - y|^2 / 2 + |K b - z|^2 / 2 + w g(a, b).

The first is the second's limit as w falls to 0, and one iteration serves both:

    (a, b) <- the proximal operator of g / L at (a - K^T (rho + d) / L, and likewise for b)
    d      <- (K a - y - w rho) / (1 / eta + w)
    rho    <- rho + d

This is the primal-dual method of Chambolle and Pock. It converges if `L >= eta ||K||^2`, also when
each change is stretched by a factor below 2.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from guided_sr._support.scanning import checkpointed_scan
from guided_sr.errors import InputError
from guided_sr.mm.dictionaries import Dictionary
from guided_sr.mm.modality import Modality
from guided_sr.mm.prox import prox_coupled, prox_l1_l1

_RELAXATION = 1.8


class Pair(NamedTuple):
    """One value for each modality."""

    target: Any
    guide: Any


class Solution(NamedTuple):
    """The result of `solve`."""

    target_codes: Array
    """Alpha, or A."""
    guide_codes: Array
    """Beta, or B."""
    multipliers: Pair
    """Rho 1 and rho 2, shaped like the signals."""
    residuals: Float[Array, "iterations *batch 2"]
    """The root mean square of `K codes - signal` after each iteration: target, then guide."""
    objective: Float[Array, "*batch"]
    gap: Float[Array, "*batch"]
    """The duality gap, as a share of the objective. The true distance is often far smaller."""


class Iterate(NamedTuple):
    """What one iteration hands to the next. Each field is a `Pair`."""

    codes: Pair
    multipliers: Pair
    ascents: Pair
    """The multipliers' last changes, d."""
    residuals: Pair
    """`K codes - signal`."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """A problem with its step sizes, for a loop of your own. It is a pytree."""

    modalities: Pair
    kappa: Any
    sparsity: Any
    alternating: bool = field(metadata={"static": True})

    @classmethod
    def of(
        cls,
        target: Array,
        guide: Array,
        target_dictionary: Dictionary,
        guide_dictionary: Dictionary,
        *,
        kappa: ArrayLike = 1.0,
        sparsity: ArrayLike | None = None,
        operator: Callable[[Array], Array] | None = None,
        alternating: bool = False,
        eta: ArrayLike | None = None,
        lipschitz: ArrayLike | None = None,
    ) -> "Problem":
        """Check the arguments, which are those of `solve`, and choose the step sizes."""
        arrays = target, guide, target_dictionary, guide_dictionary
        dtype = jnp.result_type(*arrays, jnp.float32)
        y, z, dy, dz = (jnp.asarray(array, dtype) for array in arrays)
        channels = dy.shape[0 if dy.ndim == 2 else -1]
        image_shape = y.shape if operator is None else (*z.shape[:-1], channels)
        parts = Modality.of(y, dy, operator, image_shape), Modality.of(z, dz, None, z.shape)
        if parts[0].codes_shape != parts[1].codes_shape or dy.ndim != dz.ndim:
            raise InputError(
                f"The target's codes have shape {parts[0].codes_shape} and the guide's "
                f"{parts[1].codes_shape}. Give both the same atoms, batch and image size, or an "
                "`operator` that makes the target from an image of the guide's size."
            )
        weight = jnp.asarray(0 if sparsity is None else sparsity, dtype)
        whiten = not alternating and (sparsity is None or dy.ndim > 2)
        tuned = Pair(*(part.tuned(weight, eta, lipschitz, whiten) for part in parts))
        return cls(tuned, kappa, weight, alternating)

    def start(self, solution: Solution | None = None) -> Iterate:
        """Begin at zero, or at the codes and multipliers of a solution to a similar problem."""
        codes = Pair(*(jnp.zeros(part.codes_shape, part.signal.dtype) for part in self.modalities))
        multipliers = Pair(*(jnp.zeros_like(part.signal) for part in self.modalities))
        if solution is not None:
            given = Pair(solution.target_codes, solution.guide_codes), solution.multipliers
            if (shapes := jax.tree.map(jnp.shape, given)) != jax.tree.map(
                jnp.shape, (codes, multipliers)
            ):
                raise InputError(f"`start` solves a problem of another size: it holds {shapes}.")
            codes = given[0]
            multipliers = self._each(lambda part, rho: jnp.where(part.known, rho, 0), given[1])
        return self._at(codes, multipliers)

    def step(self, iterate: Iterate, relaxation: ArrayLike = 1.0) -> Iterate:
        """Run one iteration. A `relaxation` near 2 is faster, but only 1 leaves exact zeros."""

        def descend(part: Modality, codes: Array, multiplier: Array, ascent: Array) -> Array:
            return codes - part.adjoint(part.spread(part.step, ascent) * (multiplier + ascent))

        moved = self._each(descend, *iterate[:3])
        steps = self._each(lambda part, codes: part.spread(part.step, codes), moved)
        if self.alternating:
            a = prox_l1_l1(moved.target, iterate.codes.guide, steps.target, self.kappa)
            codes = Pair(a, prox_l1_l1(moved.guide, a, steps.guide, self.kappa))
        else:
            codes = Pair(*prox_coupled(*moved, *steps, self.kappa))
        codes = jax.tree.map(lambda old, new: old + relaxation * (new - old), iterate.codes, codes)
        multipliers = jax.tree.map(
            lambda rho, d: rho + (relaxation - 1) * d, iterate.multipliers, iterate.ascents
        )
        found = self._at(codes, multipliers)
        return found._replace(multipliers=jax.tree.map(jnp.add, multipliers, found.ascents))

    def objective_and_gap(self, iterate: Iterate) -> tuple[Array, Array]:
        """The objective, and the share of it by which it can lie above the optimum.

        The multipliers, shrunk until they are feasible, give a lower bound. Under equality
        constraints, what the residuals could still cost is added to the gap.
        """
        (a, b), part, w = iterate.codes, self.modalities.guide, self.sparsity

        def total(term: Callable[..., Array], *pairs: Pair) -> Array:
            return jnp.add(*(jnp.sum(x, part.axes(x)) for x in map(term, *pairs)))

        p, q = self._each(Modality.adjoint, iterate.multipliers)
        excess = jnp.maximum(jnp.maximum(abs(p), abs(q)) / (1 + self.kappa), abs(p + q) / 2)
        shrink = 1 / jnp.maximum(jnp.max(excess, part.axes(excess)), 1)
        rho, residuals = iterate.multipliers, iterate.residuals
        dual = -shrink * total(lambda part, rho: rho * part.signal, self.modalities, rho)
        dual -= w * shrink**2 * total(jnp.square, rho) / 2

        penalty = jnp.sum(abs(a) + abs(b) + self.kappa * abs(a - b), part.axes(a))
        unit = jnp.where(w > 0, w, 1)
        primal = penalty + total(lambda r: jnp.where(w > 0, r / unit, 0) * r, residuals) / 2
        unmet = jnp.where(w > 0, 0, total(lambda rho, r: abs(rho * r), rho, residuals))
        gap = abs(primal - dual) + unmet
        return unit * primal, gap / jnp.where(gap > 0, jnp.maximum(primal, gap), 1)

    def _at(self, codes: Pair, multipliers: Pair) -> Iterate:
        residuals = self._each(lambda part, codes: part.forward(codes) - part.signal, codes)
        ascents = self._each(
            partial(Modality.ascent, sparsity=self.sparsity), residuals, multipliers
        )
        return Iterate(codes, multipliers, ascents, residuals)

    def _each(self, function: Callable[..., Array], *pairs: Pair) -> Pair:
        return Pair(*map(function, self.modalities, *pairs))


def solve(
    target: Array,
    guide: Array,
    target_dictionary: Dictionary,
    guide_dictionary: Dictionary,
    *,
    kappa: ArrayLike = 1.0,
    iterations: int = 500,
    sparsity: ArrayLike | None = None,
    operator: Callable[[Array], Array] | None = None,
    start: Solution | None = None,
    alternating: bool = False,
    eta: ArrayLike | None = None,
    lipschitz: ArrayLike | None = None,
) -> Solution:
    """Minimise `|a| + |b| + kappa |a - b|`, in l1 norms, subject to `A Dy a = y` and `Dz b = z`.

    Args:
        target: Signals y, `(..., samples)` for a matrix or `(..., H, W, C)` for kernels. A NaN
            is a missing sample, which constrains nothing.
        guide: Signals z, likewise. Leading axes are independent problems.
        target_dictionary: A matrix `(samples, atoms)` or kernels `(k, k, atoms, C)`.
        guide_dictionary: Likewise, with as many atoms.
        kappa: How strongly the two codes are drawn together.
        iterations: How many to run; a Python integer.
        sparsity: For noisy signals. The objective becomes this weight times the one above, plus
            `|A Dy a - y|^2 / 2 + |Dz b - z|^2 / 2`, and there are no constraints.
        operator: A, any linear function from the batch of `Dy a` to the target, such as a
            `Degradation`. Each new function compiles again, but a pytree's new values do not.
        start: A solution to go on from.
        alternating: Update `a` and then `b`, as the paper does (equations 12-21). Each becomes
            optimal given the other, but the pair can stop short of the joint optimum.
        eta: The penalty weight. By default it follows each signal's size, so that the speed of
            convergence does not depend on the unit.
        lipschitz: L, the step's inverse. By default `eta ||A D||^2` with a margin.
    """
    if iterations < 1:
        raise InputError(f"`iterations` must be at least 1, not {iterations}.")
    for name, weight in (("kappa", kappa), ("sparsity", sparsity)):
        if isinstance(weight, Real) and not weight >= 0:
            raise InputError(f"`{name}` must be 0 or more, not {weight}.")
    if operator is not None and jax.tree_util.all_leaves([operator]):
        operator = jax.tree_util.Partial(operator)
    options = {"kappa": kappa, "sparsity": sparsity, "operator": operator}
    options |= {"eta": eta, "lipschitz": lipschitz}
    arrays = target, guide, target_dictionary, guide_dictionary
    return _solve(arrays, options, start, iterations, alternating)


@partial(jax.jit, static_argnames=("iterations", "alternating"))
def _solve(
    arrays: tuple, options: dict, start: Solution | None, iterations: int, alternating: bool
) -> Solution:
    problem = Problem.of(*arrays, **options, alternating=alternating)

    def iterate(last: Iterate, relaxation: Array) -> tuple[Iterate, Array]:
        found = problem.step(last, relaxation)
        size = partial(problem.modalities.guide.root_mean_square, at_zero=0.0)
        return found, jnp.stack([size(residual) for residual in found.residuals], axis=-1)

    relaxations = jnp.full(iterations, 1 if alternating else _RELAXATION, problem.sparsity.dtype)
    last, residuals = checkpointed_scan(iterate, problem.start(start), relaxations.at[-1].set(1))
    (a, b), (objective, gap) = last.codes, problem.objective_and_gap(last)
    return Solution(a, b, last.multipliers, residuals, objective, gap)

"""One modality's constraint `K codes = signal`, and the step sizes that suit it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.lax import Precision
from jaxtyping import Array, ArrayLike

from guided_sr.errors import InputError
from guided_sr.mm.dictionaries import Dictionary, analyse, check_fit, synthesise

# Power iteration approaches the norm from below, and the step needs a bound from above.
_NORM_MARGIN = 1.1
_POWER_ITERATIONS = 30
_PROBE_KERNELS = 8  # On an image this many kernels wide, the norm is within 3% of its limit.
_STEP_SHARE = 0.2
_FILTERED_STEP = 1.4  # A filtered multiplier moves faster, so the codes may too.
_WHITENING_RIDGE = 1e-3


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Modality:
    """K is the dictionary, then the operator, then the mask of known samples."""

    signal: Array
    known: Array
    dictionary: Dictionary
    operator: Any
    image_shape: tuple[int, ...] = field(metadata={"static": True})
    """Of what the dictionary makes, which the operator takes."""
    step: Any = None
    """1 / L, for each problem."""
    eta: Any = None
    whitening: Array | None = None
    """A preconditioner W for the multiplier, with `||K^T W K|| <= ||K||^2`. For kernels it is a
    filter, and this holds its frequency response."""

    @classmethod
    def of(
        cls,
        signal: Array,
        dictionary: Dictionary,
        operator: Callable[[Array], Array] | None,
        image_shape: tuple[int, ...],
    ) -> "Modality":
        """Check that the parts fit each other."""
        image = jax.ShapeDtypeStruct(image_shape, signal.dtype)
        check_fit(dictionary, image_shape)
        known = jnp.isfinite(signal)
        self = cls(jnp.where(known, signal, 0), known, dictionary, operator, image_shape)
        if operator is not None:
            made = jax.eval_shape(lambda image: operator(image), image).shape
            if made != signal.shape or made[: len(self.batch)] != self.batch:
                raise InputError(
                    f"The operator turns {image_shape} into {made}, and the target has shape "
                    f"{signal.shape}. It must give the target's, and keep the leading axes."
                )
        return self

    def tuned(
        self, sparsity: Any, eta: ArrayLike | None, lipschitz: ArrayLike | None, whiten: bool
    ) -> "Modality":
        """Choose whichever of eta and L is not given, so that `L >= eta ||K||^2`."""
        norm, mean_power = self._powers()
        if eta is not None and lipschitz is None:
            lipschitz = eta * norm
        if lipschitz is not None:
            step = 1 / jnp.asarray(lipschitz, self.signal.dtype)
            return replace(self, step=step, eta=1 / (step * norm) if eta is None else eta)
        # The threshold is a share of a typical code, plus what the penalty shrinks a code by.
        size = self.root_mean_square(self.signal, at_zero=1.0) / jnp.sqrt(mean_power)
        redundancy = self._count(self.codes_shape) / self._count(self.signal.shape)
        step = _STEP_SHARE * (size + sparsity * redundancy / mean_power)
        tuned = replace(self, step=step, eta=1 / (step * norm))
        if not whiten or self.operator is not None or redundancy < 1:
            return tuned
        if self.dictionary.ndim > 2:
            response = partial(self._inverse_spectrum, ridge=mean_power)
            largest, _ = self._powers(lambda image: _filtered(image, response(image.shape)))
            whitening, step = response(self.image_shape) * norm / largest, _FILTERED_STEP * step
            return replace(self, step=step, eta=1 / (step * norm), whitening=whitening)
        gram = synthesise(self.dictionary, self.dictionary) / norm
        gram = _NORM_MARGIN * gram + _WHITENING_RIDGE * jnp.eye(len(gram), dtype=gram.dtype)
        return replace(tuned, whitening=jnp.linalg.inv(gram))

    @property
    def batch(self) -> tuple[int, ...]:
        """The leading axes, along which problems are independent."""
        return self.image_shape[: 1 - self.dictionary.ndim]

    @property
    def codes_shape(self) -> tuple[int, ...]:
        atoms = self.dictionary.shape[1 if self.dictionary.ndim == 2 else 2]
        return (*self.image_shape[:-1], atoms)

    def forward(self, codes: Array) -> Array:
        """Apply K."""
        image = synthesise(self.dictionary, codes)
        return jnp.where(self.known, image if self.operator is None else self.operator(image), 0)

    def adjoint(self, signal: Array) -> Array:
        """Apply the transpose of K to a signal whose missing samples are zero."""
        if self.operator is not None:
            (signal,) = jax.vjp(self.operator, jnp.zeros(self.image_shape, signal.dtype))[1](signal)
        return analyse(self.dictionary, signal)

    def ascent(self, residual: Array, multiplier: Array, sparsity: Any) -> Array:
        """The multiplier's change: `eta residual`, unless there is a sparsity or a whitening."""
        eta = self.spread(self.eta, residual)
        excess = jnp.where(self.known, residual - sparsity * multiplier, 0)
        plain = excess / (1 / eta + sparsity)
        if self.whitening is None:
            return plain
        if self.dictionary.ndim > 2:
            whitened = _filtered(excess, 1 / (1 / (eta * self.whitening) + sparsity))
        else:
            whitened = eta * jnp.matmul(excess, self.whitening, precision=Precision.HIGHEST)
        # With samples missing, the whole dictionary's whitening would overshoot.
        return jnp.where(self.known.all(self.axes(excess), keepdims=True), whitened, plain)

    def spread(self, numbers: ArrayLike, like: Array) -> Array:
        """Shape one number for each problem to broadcast against its codes or its signal."""
        numbers = jnp.asarray(numbers, like.dtype)
        return (
            numbers
            if numbers.ndim == like.ndim
            else jnp.expand_dims(jnp.broadcast_to(numbers, self.batch), self.axes(like))
        )

    def axes(self, array: Array) -> tuple[int, ...]:
        """Those that belong to one problem."""
        return tuple(range(len(self.batch), array.ndim))

    def root_mean_square(self, values: Array, *, at_zero: float) -> Array:
        """Guarded on both sides of the root, whose slope at zero would turn gradients into NaN."""
        # In units of the peak, as the squares of large or small values leave the range of float32.
        peak = jax.lax.stop_gradient(jnp.max(jnp.abs(values), self.axes(values)))
        peak = jnp.where(peak == 0, 1, peak)
        power = jnp.mean((values / self.spread(peak, values)) ** 2, self.axes(values))
        return jnp.where(power == 0, at_zero, peak * jnp.sqrt(jnp.where(power == 0, 1, power)))

    def _count(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape[len(self.batch) :])

    def _inverse_spectrum(self, shape: tuple[int, ...], ridge: Array) -> Array:
        """Away from an image's borders, `K K^T` is a filter with the kernels' power spectrum."""
        spectra = jnp.fft.rfft2(self.dictionary, shape[-3:-1], axes=(0, 1))
        return 1 / (jnp.sum(spectra.real**2 + spectra.imag**2, (2, 3))[..., None] + ridge)

    def _powers(self, whiten: Callable[[Array], Array] = lambda x: x) -> tuple[Array, Array]:
        """Estimate the largest eigenvalue of `K K^T W` and the mean one of `K K^T`, unmasked."""
        probe = replace(self, known=jnp.array(True))
        shape = self.signal.shape[len(self.batch) :]
        if self.operator is None:  # One small signal then stands for the batch.
            widest = _PROBE_KERNELS * max(self.dictionary.shape[:2])
            shape = (*(min(side, widest) for side in shape[:-1]), shape[-1])
            probe = replace(probe, image_shape=shape)

        def power_step(vector: Array, _: None) -> tuple[Array, Array]:
            image = probe.forward(probe.adjoint(whiten(vector)))
            # Any step suits a zero dictionary.
            length = probe.root_mean_square(image, at_zero=1.0)
            return image / probe.spread(length, image), length

        start = jax.random.rademacher(jax.random.key(0), shape, self.signal.dtype)
        start = jnp.broadcast_to(start, (*probe.batch, *shape))
        largest = jax.lax.scan(power_step, start, length=_POWER_ITERATIONS)[1][-1]
        mean = jnp.sum((codes := probe.adjoint(start)) ** 2, probe.axes(codes)) / math.prod(shape)
        return _NORM_MARGIN * largest, jnp.where(mean == 0, largest, mean)


def _filtered(image: Array, response: Array) -> Array:
    spectrum = jnp.fft.rfft2(image, axes=(-3, -2))
    return jnp.fft.irfft2(spectrum * response, image.shape[-3:-1], axes=(-3, -2))

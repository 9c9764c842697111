"""How a sensor turns a sharp scene into its measurement: a linear operator with an adjoint."""

import math
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr.banded import Band, Banded
from guided_sr.errors import InputError
from guided_sr.imaging import psf
from guided_sr.resample import Kernel, Matrix, separable, separable_on_host
from guided_sr.sensor.axis import PSF_REACH, Axis, sampling
from guided_sr.sensor.grid import Grid

KINDS = ("area", "bicubic", "gaussian", "bilinear", "pyramid")
MAX_BLUR = 3.0
TOF_BLUR = 0.5
"""What a model is told of a time-of-flight sensor, whose true blur varies."""

type Parameter = Any
"""None, a number, or an array that broadcasts against `(*batch, bands)`. It may be traced."""

_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Degradation:
    """A point spread function (PSF), and then sampling at `1 / scale` of the resolution.

    It is a pytree whose `kind` and `scale` are static. The kinds of sampling are:

    - `area`: the mean over each target pixel, as an ideal sensor takes it.
    - `bicubic`: MATLAB's `imresize`, which benchmarks use.
    - `gaussian`: a fixed blur of 0.4 target pixels, then `area`.
    - `bilinear`: plain interpolation with no antialiasing.
    - `pyramid`: repeated `pyramid.reduce`. It alone centres sample `i` on pixel `scale * i`.
    """

    kind: str = field(metadata=_STATIC)
    scale: Any = field(metadata=_STATIC)
    """Any ratio of 1 or more. Models take whole ones."""
    blur: Parameter = None
    """The standard deviation of a Gaussian PSF, in target pixels, up to 3."""
    aliasing: Parameter = None
    """From 0 to 1, how far the sampling is `bilinear` instead: a sensor sharper than `area`."""
    displacement: Parameter = None
    """1 if edges may be ragged and displaced, as in time-of-flight depth. For x8 `hybrid` only."""
    kernel: Float[Any, "rows columns"] | None = None
    """A PSF of any shape, on the output's pixels, with odd sides and a sum of 1."""
    grids: tuple[Grid, Grid] | None = field(default=None, metadata=_STATIC)
    """The target's and the output's, where the two do not cover the same area."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"Unknown degradation {self.kind!r}. Choose from {', '.join(KINDS)}.")
        if not self.scale >= 1:
            raise InputError(f"The scale must be 1 or more, not {self.scale}.")
        if self.kind == "pyramid" and not np.log2(self.scale).is_integer():
            raise InputError(f"The pyramid degradation halves, so it has no scale {self.scale}.")

    def __call__(self, image: Float[Array, "*batch H W c"]) -> Float[Array, "*batch h w c"]:
        """Degrade an image whose height and width are multiples of the scale."""
        rows, columns = self.axes(self._target_shape(image.shape[-3:-1]))
        if self.kernel is not None:
            image = psf.convolve(image, self.kernel)
        if self.kind != "area" or self.spreads or self.grids or self.scale % 1:
            return separable(image, self._matrix(rows), self._matrix(columns))
        # Down the image, a sum of rows is far less work than a matrix.
        shares = jnp.asarray(image, jnp.result_type(image, jnp.float32)) / self.scale
        groups = shares.reshape(*image.shape[:-3], rows.samples, -1, *image.shape[-2:])
        return separable(reduce(jnp.add, jnp.unstack(groups, axis=-3)), None, sampling(columns))

    def on_host(self, image: Float[np.ndarray, "H W c"]) -> Float[np.ndarray, "h w c"]:
        """Degrade in NumPy. A sample that draws on a missing pixel is missing."""
        if np.ndim(self.blur) or np.ndim(self.aliasing):
            count = image.shape[-1]
            return np.dstack([self.band(i, count).on_host(image[..., [i]]) for i in range(count)])
        axes = self.axes(self._target_shape(image.shape[:2]))
        if self.kernel is not None:
            image = psf.convolve_on_host(image, self.kernel)
        return separable_on_host(image, *map(self._matrix, axes))

    def adjoint(self, target: Float[Array, "*batch h w c"]) -> Float[Array, "*batch H W c"]:
        """Apply the transpose."""
        target = jnp.asarray(target, jnp.result_type(target, jnp.float32))
        pixels = (axis.pixels for axis in self.axes(target.shape[-3:-1]))
        image = jax.ShapeDtypeStruct((*target.shape[:-3], *pixels, target.shape[-1]), target.dtype)
        return jax.linear_transpose(lambda image: self(image), image)(target)[0]

    def enlarge(
        self, target: Float[Array, "*batch h w c"], kernel: Kernel = "bicubic"
    ) -> Float[Array, "*batch H W c"]:
        """Interpolate a measurement, with each sample where this degradation took it."""
        if kernel == "linear" and not (self.grids or self.scale % 1):
            target = jnp.asarray(target, jnp.result_type(target, jnp.float32))
            return _blended(Degradation(self.kind, self.scale), target)
        return separable(target, *(a.enlarging(kernel) for a in self.axes(target.shape[-3:-1])))

    def matrix(self, samples: int) -> Matrix:
        """The blur and the sampling along an axis of `samples` target pixels."""
        return self._matrix(self.axes((samples, samples))[0])

    def enlarging_matrix(self, samples: int, kernel: Kernel = "bicubic") -> Matrix:
        """`enlarge` along an axis of `samples` target pixels."""
        return self.axes((samples, samples))[0].enlarging(kernel)

    @property
    def spreads(self) -> bool:
        """Whether it has a PSF or aliasing besides its kind's own sampling."""
        return any(part is not None for part in (self.blur, self.aliasing, self.kernel))

    def axes(self, shape: tuple[int, ...]) -> list[Axis]:
        """The geometry down and across a target of this height and width."""
        if self.grids:
            target, output = self.grids
            sides = zip(output.shape, target.shape, output.within(target), strict=True)
            return [Axis(self.kind, *side) for side in sides]
        return [Axis(self.kind, round(samples * self.scale), samples) for samples in shape]

    def map(self, function: Any) -> "Degradation":
        """Apply a function to each of `blur`, `aliasing` and `displacement` that is given."""
        return replace(jax.tree.map(function, replace(self, kernel=None)), kernel=self.kernel)

    def shaped(self) -> tuple[Any, Any, Any]:
        """One band's blur, aliasing and displacement, shaped for its images. None is 0."""
        given = self.blur, self.aliasing, self.displacement
        parts: list[Any] = [0.0 if x is None else x for x in given]
        blur, aliasing, displacement = (x[..., None, None] if np.ndim(x) else x for x in parts)
        return blur, aliasing, displacement

    def band(self, index: int, bands: int) -> "Degradation":
        """The sensor of one band."""
        return self.map(lambda value: float(np.broadcast_to(value, bands)[index]))

    def _target_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        samples = np.rint(np.divide(shape, self.scale))
        if not self.grids and not np.allclose(samples * self.scale, shape, rtol=0):
            raise InputError(f"Crop the {shape[1]}x{shape[0]} image to a multiple of {self.scale}.")
        return tuple(map(int, samples))

    def _matrix(self, axis: Axis) -> Any:
        """Sparse for plain numbers. Otherwise `Banded`, with the parameters' axes in front."""
        blur, aliasing = (0.0 if part is None else part for part in (self.blur, self.aliasing))
        own, points = sampling(axis), sampling(axis._replace(kind="bilinear"))
        if isinstance(blur, Real) and isinstance(aliasing, Real):
            if aliasing:
                own = own + aliasing * (points - own)
            return (
                own @ psf.gaussian_on_host(axis.pixels, float(blur) * axis.ratio) if blur else own
            )
        band = Band.of(abs(own) + abs(points))
        wide = band.widened(math.ceil(PSF_REACH * axis.ratio))
        share = jnp.asarray(aliasing)[..., None, None, None]
        sharp = band.blocks(own) + share * band.blocks(points - own)
        spread = psf.gaussian(axis.pixels, jnp.asarray(blur) * axis.ratio, band.inputs, wide.inputs)
        return Banded(wide, jnp.matmul(sharp, spread, precision="highest"))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _blended(degradation: Degradation, target: Array) -> Array:
    """Enlarge linearly. As a blend of three rows, the last step fuses with whatever uses it."""
    padded = jnp.pad(target, [(0, 0)] * (target.ndim - 3) + [(1, 1), (0, 0), (0, 0)], "edge")
    wide = separable(padded, None, degradation.enlarging_matrix(target.shape[-2], "linear"))
    lines = wide.reshape(-1, wide.shape[-3], 1, wide.shape[-2] * wide.shape[-1])
    weights = np.split(degradation.enlarging_matrix(3, "linear").toarray(), 3)[1].T
    above, own, below = weights.astype(wide.dtype)[..., None]
    blend = above * lines[:, :-2] + own * lines[:, 1:-1] + below * lines[:, 2:]
    return blend.reshape(*target.shape[:-3], -1, *wide.shape[-2:])


@_blended.defjvp
def _blended_jvp(degradation: Degradation, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    # The blend's transpose is a slow reduction, where a matrix's is another product.
    matrices = (degradation.enlarging_matrix(size, "linear") for size in primals[0].shape[-3:-1])
    return _blended(degradation, *primals), separable(tangents[0], *matrices)

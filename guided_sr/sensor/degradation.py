"""How a sensor turns a sharp scene into its measurement: a linear operator with an adjoint."""

from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from guided_sr import pyramid
from guided_sr.errors import InputError
from guided_sr.resample import (
    WHOLE,
    Kernel,
    Matrix,
    Span,
    blur_matrix,
    resize_matrix,
    separable,
    separable_on_host,
)

KINDS = ("area", "bicubic", "gaussian", "bilinear", "pyramid")

_GAUSSIAN_SIGMA = 0.4  # In coarse pixels: 1.6 fine ones at x4.


@jax.tree_util.register_static
@dataclass(frozen=True)
class Degradation:
    """A reduction by `scale`, of one of these kinds.

    - `area`: the mean over each coarse pixel, as an ideal sensor takes it.
    - `bicubic`: MATLAB's `imresize`, which benchmarks use.
    - `gaussian`: a blur of 0.4 coarse pixels for the lens, then `area`.
    - `bilinear`: plain interpolation with no antialiasing.
    - `pyramid`: repeated `pyramid.reduce`. It alone centres sample `i` on fine pixel `scale * i`.
    """

    kind: str
    scale: int

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"Unknown degradation {self.kind!r}. Choose from {', '.join(KINDS)}.")
        if self.scale < 1 or self.scale != int(self.scale):
            raise InputError(f"The scale must be a whole number of 1 or more, not {self.scale}.")
        if self.kind == "pyramid" and not np.log2(self.scale).is_integer():
            raise InputError(f"The pyramid degradation halves, so it has no scale {self.scale}.")

    def __call__(self, image: Float[Array, "*batch H W c"]) -> Float[Array, "*batch h w c"]:
        """Degrade an image whose height and width are multiples of the scale."""
        height, width = image.shape[-3:-1]
        if height % self.scale or width % self.scale:
            raise InputError(f"Crop the {width}x{height} image to a multiple of {self.scale}.")
        across = self.matrix(width // self.scale)
        if self.kind != "area":
            return separable(image, self.matrix(height // self.scale), across)
        # Down the image, a sum of rows is far less work than a matrix.
        shares = jnp.asarray(image, jnp.result_type(image, jnp.float32)) / self.scale
        groups = shares.reshape(
            *image.shape[:-3], height // self.scale, self.scale, *image.shape[-2:]
        )
        return separable(reduce(jnp.add, jnp.unstack(groups, axis=-3)), None, across)

    def on_host(self, image: Float[np.ndarray, "H W c"]) -> Float[np.ndarray, "h w c"]:
        """Degrade in NumPy. A sample that draws on a missing pixel is missing."""
        return separable_on_host(image, *(self.matrix(n // self.scale) for n in image.shape[:2]))

    def adjoint(self, target: Float[Array, "*batch h w c"]) -> Float[Array, "*batch H W c"]:
        """Apply the transpose."""
        return separable(target, *(self.matrix(size).T for size in target.shape[-3:-1]))

    def enlarge(
        self, target: Float[Array, "*batch h w c"], kernel: Kernel = "bicubic"
    ) -> Float[Array, "*batch H W c"]:
        """Interpolate a measurement, with each sample where this degradation took it."""
        if kernel == "linear":
            return _blended(self, jnp.asarray(target, jnp.result_type(target, jnp.float32)))
        return separable(target, *(self.enlarging_matrix(n, kernel) for n in target.shape[-3:-1]))

    def matrix(self, samples: int) -> Matrix:
        """The degradation along an axis of `samples` coarse pixels."""
        return reduction_matrix(self.kind, samples * self.scale, samples)

    def enlarging_matrix(self, samples: int, kernel: Kernel = "bicubic") -> Matrix:
        """`enlarge` along an axis of `samples` coarse pixels."""
        return resize_matrix(
            samples, samples * self.scale, kernel, shift=phase(self.kind, self.scale)
        )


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


def phase(kind: str, ratio: float) -> float:
    """How far a kind's samples lie before their pixels' centres, in coarse pixels."""
    return (1 - 1 / ratio) / 2 if kind == "pyramid" else 0.0


@lru_cache(maxsize=64)
def reduction_matrix(kind: str, fine: int, coarse: int, span: Span = WHOLE) -> Matrix:
    """One axis of a degradation. All kinds but `pyramid` take any ratio, and any `span`."""
    match kind:
        case "area" | "bicubic":
            return resize_matrix(fine, coarse, kind, span=span)
        case "bilinear":
            return resize_matrix(fine, coarse, "linear", span=span, antialias=False)
        case "gaussian":
            lens = blur_matrix(fine, _GAUSSIAN_SIGMA * fine / coarse)
            return resize_matrix(fine, coarse, "area", span=span) @ lens
    matrix = Matrix(np.eye(coarse))
    while matrix.shape[1] < fine:
        matrix = matrix @ pyramid.reduce_matrix(2 * matrix.shape[1])
    return matrix

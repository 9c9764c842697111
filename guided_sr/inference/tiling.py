"""Run a model in overlapping tiles, to bound memory and compilations."""

import itertools
import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from guided_sr._xla.blocking import Span, cover
from guided_sr._xla.trace_cache import kept
from guided_sr.models.model import Model, Scene, estimate_band, standardisation
from guided_sr.models.network import Network
from guided_sr.sensor.degradation import Degradation

MAX_TILE = 896
"""The longest side of a tile in output pixels, unless a model's halo needs more."""

_LATTICE = 2  # Below x4, tiles start on even pixels to keep the hybrid model's cells in step.
_STRIDE_STEP = 16  # Images of similar sizes then share a tile shape.
_SHARED_SIDES = (72, 200)  # The longest axes that two tiles of the smaller shared lengths cover.
_MIN_SHARED_HALOS = 1.6  # On a shorter axis, the mirror image beyond a tile's far end would show.


@dataclass(frozen=True)
class Tiling:
    """How an image is cut. `Settings` explains the fields."""

    longest: int = MAX_TILE
    shared: bool = False

    def __call__(
        self,
        model: Model,
        target: Float[np.ndarray, "h w bands"],
        guide: Float[np.ndarray, "H W channels"] | None,
        degradation: Degradation,
        noise: Float[np.ndarray, " bands"],
    ) -> Float[np.ndarray, "H W bands"]:
        """Return what `model.apply` would for a target with no holes."""
        network, scale = model.network, degradation.scale
        bands = np.moveaxis(target, -1, 0)[:, None, :, :, None]
        spans = [self._spans(size, scale, network.halo) for size in target.shape[:2]]
        tiles = list(itertools.product(*spans))
        scenes = [
            standardisation(band)
            if network.local
            else (_survey(network, model.params, degradation, band) if len(tiles) > 1 else None)
            for band in bands
        ]
        result = np.empty((len(target) * scale, target.shape[1] * scale, len(bands)), np.float32)
        for tile in tiles:
            rows, columns = fine = [span.scaled(scale) for span in tile]
            if guide is not None or tile is tiles[0]:  # With no guide, all tiles see the same.
                size = len(rows.read), len(columns.read)
                photo = np.zeros((*size, 3), np.float32) if guide is None else _cut(guide, *fine)
                studied = _study(network, degradation, photo[None])
            for index, (band, scene) in enumerate(zip(bands, scenes, strict=True)):
                inputs = _cut(band[0], *tile)[None], noise[index].reshape(1, 1, 1, 1), scene
                values = _band(network, degradation, photo[:1, :1], studied, model.params, *inputs)
                inner = np.asarray(values)[0, rows.inner, columns.inner, 0]
                result[rows.outer, columns.outer, index] = inner
        return result

    def _spans(self, size: int, scale: int, halo: int) -> list[Span]:
        lattice = _LATTICE if scale % 4 else 1
        halo += -halo % _LATTICE
        longest = max(self.longest // scale, 3 * halo)
        if self.shared and size >= _MIN_SHARED_HALOS * halo:
            length = next((side // 2 + halo for side in _SHARED_SIDES if size <= side), longest)
        elif size <= longest:
            length = size
        else:
            count = math.ceil((size - 2 * halo) / (longest - 2 * halo))
            stride = math.ceil((size - 2 * halo) / count)
            length = min(stride + -stride % _STRIDE_STEP + 2 * halo, size)
        return cover(size, length, halo, lattice)


def _cut(image: np.ndarray, rows: Span, columns: Span) -> np.ndarray:
    """Return what a tile reads. Past the image's edge, that is its mirror image."""
    reads = list(zip((rows.read, columns.read), image.shape, strict=False))
    inside = image[tuple(slice(max(read.start, 0), read.stop) for read, _ in reads)]
    beyond = [(max(-read.start, 0), max(read.stop - size, 0)) for read, size in reads]
    return np.pad(inside, [*beyond, (0, 0)], "symmetric") if np.any(beyond) else inside


@kept
def _study(network: Network, degradation: Degradation, guide: Array) -> list[Array]:
    return jax.tree.leaves(network.study(guide, degradation))


@kept
def _band(
    network: Network,
    degradation: Degradation,
    pixel: Float[Array, "1 1 channels"],
    studied: list[Array],
    params: PyTree,
    target: Array,
    noise: Array,
    scene: Scene | None,
) -> Array:
    """A kept program returns no record, so a `pixel` of the guide serves to trace its form."""
    height, width = (side * degradation.scale for side in target.shape[1:3])
    guide = jax.ShapeDtypeStruct((1, height, width, pixel.shape[-1]), pixel.dtype)
    form = jax.tree.structure(jax.eval_shape(network.study, guide, degradation))
    record = jax.tree.unflatten(form, studied)
    return estimate_band(network, params, record, degradation, target, noise, scene)[0]


@jax.jit(static_argnums=0)
def _survey(network: Network, params: PyTree, degradation: Degradation, band: Array) -> Scene:
    """Run the network on the whole band. The compiler drops all but its statistics."""
    _, height, width, _ = band.shape
    black = jnp.zeros((1, height * degradation.scale, width * degradation.scale, 1))
    studied = network.study(black, degradation)
    return estimate_band(network, params, studied, degradation, band, jnp.zeros((1, 1, 1, 1)))[1]

"""Run a model in overlapping tiles, to bound memory and compilations."""

import itertools
import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from guided_sr.degradation import Degradation
from guided_sr.models.model import Model, Scene, estimate_band, standardisation
from guided_sr.models.network import Network
from guided_sr.tiles import Span, cover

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
    precision: str = "float32"

    def __call__(
        self,
        model: Model,
        target: Float[np.ndarray, "h w bands"],
        guide: Float[np.ndarray, "H W channels"] | None,
        degradation: Degradation,
        noise: Float[np.ndarray, " bands"],
    ) -> Float[np.ndarray, "H W bands"]:
        """Return what `model.apply` would for a target with no holes."""
        network, scale = model.network.clone(precision=self.precision), degradation.scale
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
            black = np.zeros((len(rows.read), len(columns.read), 3), np.float32)
            photo = black if guide is None else _cut(guide, *fine)
            studied = _study(network, photo[None], degradation)
            for index, (band, scene) in enumerate(zip(bands, scenes, strict=True)):
                inputs = _cut(band[0], *tile)[None], noise[index].reshape(1, 1, 1, 1)
                values, _ = _band(network, model.params, studied, degradation, *inputs, scene)
                kept = np.asarray(values)[0, rows.inner, columns.inner, 0]
                result[rows.outer, columns.outer, index] = kept
        return result

    def _spans(self, size: int, scale: int, halo: int) -> list[Span]:
        lattice = _LATTICE if scale % 4 else 1
        halo += -halo % _LATTICE
        longest = max(self.longest // scale, 3 * halo)
        shared = self.shared and size >= _MIN_SHARED_HALOS * halo
        if size <= longest and not shared:
            return cover(size, size, halo)
        count = math.ceil((size - 2 * halo) / (longest - 2 * halo))
        stride = math.ceil((size - 2 * halo) / max(count, 1))
        length = stride + -stride % _STRIDE_STEP + 2 * halo
        if shared:
            length = next((side // 2 + halo for side in _SHARED_SIDES if size <= side), longest)
        return cover(size, length if shared else min(length, size), halo, lattice)


def _cut(image: np.ndarray, rows: Span, columns: Span) -> np.ndarray:
    """Return what a tile reads. Past the image's edge, that is its mirror image."""
    reads = list(zip((rows.read, columns.read), image.shape, strict=False))
    inside = image[tuple(slice(max(read.start, 0), read.stop) for read, _ in reads)]
    beyond = [(max(-read.start, 0), max(read.stop - size, 0)) for read, size in reads]
    return np.pad(inside, [*beyond, (0, 0)], "symmetric") if np.any(beyond) else inside


_band = jax.jit(estimate_band, static_argnums=0)


@jax.jit(static_argnums=0)
def _study(network: Network, guide: Array, degradation: Degradation) -> PyTree:
    return network.study(guide, degradation)


@jax.jit(static_argnums=0)
def _survey(network: Network, params: PyTree, degradation: Degradation, band: Array) -> Scene:
    """Run the network on the whole band. The compiler drops all but its statistics."""
    _, height, width, _ = band.shape
    black = jnp.zeros((1, height * degradation.scale, width * degradation.scale, 1))
    studied = network.study(black, degradation)
    return estimate_band(network, params, studied, degradation, band, jnp.zeros((1, 1, 1, 1)))[1]

"""Run a model in overlapping tiles of a few fixed shapes, to bound memory and compilations."""

import itertools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PyTree

from guided_sr.degradation import Degradation
from guided_sr.models.model import Model, Scene, estimate, standardisation
from guided_sr.models.network import Network
from guided_sr.observation import Observation

MAX_TILE = 896
"""The longest side of a tile in output pixels, unless a model's halo needs more."""

_BANDS_AT_ONCE = 4
_LATTICE = 2  # Tiles start on even pixels, which keeps the hybrid model's cells in step at x2.
_STRIDE_STEP = 16  # Images of similar sizes then share a tile shape.


class _Span(NamedTuple):
    """Along one axis, in target pixels: what a tile reads, and the part of it that is kept."""

    read: range
    keep: range


def run_in_tiles(
    model: Model,
    target: Float[np.ndarray, "h w bands"],
    guide: Float[np.ndarray, "H W channels"] | None,
    degradation: Degradation,
    noise: Float[np.ndarray, " bands"],
    tile: int = MAX_TILE,
) -> Float[np.ndarray, "H W bands"]:
    """Return what `model.apply` would for a target with no holes."""
    scale, (height, width, bands) = degradation.scale, target.shape
    spans = [_spans(size, tile // scale, model.network.halo) for size in (height, width)]
    tiles = list(itertools.product(*spans))
    result = np.empty((height * scale, width * scale, bands), np.float32)
    group = math.ceil(bands / math.ceil(bands / _BANDS_AT_ONCE))
    for first in range(0, bands, group):
        first = min(first, bands - group)  # The last group overlaps, to keep its shape.
        chosen = slice(first, first + group)
        whole = Observation(target[..., chosen], None, degradation, noise=noise[chosen])
        scene = _survey(model.network, model.params, whole) if len(tiles) > 1 else None
        for rows, columns in tiles:
            part = whole._replace(
                target=whole.target[_window(rows.read, columns.read, 1)],
                guide=None if guide is None else guide[_window(rows.read, columns.read, scale)],
            )
            values = np.asarray(_values(model.network, model.params, part, scene))
            kept = _window(rows.keep, columns.keep, scale, (rows.read.start, columns.read.start))
            result[(*_window(rows.keep, columns.keep, scale), chosen)] = values[kept]
    return result


@jax.jit(static_argnums=0)
def _values(
    network: Network, params: PyTree, observation: Observation, scene: Scene | None
) -> jax.Array:
    return estimate(network, params, observation, scene, has_holes=False)[0]


@jax.jit(static_argnums=0)
def _survey(network: Network, params: PyTree, observation: Observation) -> Scene:
    """The compiler drops all but the statistics, though tracing at full size is still costly."""
    if network.local:
        return jax.vmap(standardisation, 3)(jnp.asarray(observation.target)[None, ..., None])
    return estimate(network, params, observation, has_holes=False)[1]


def _spans(size: int, longest: int, halo: int) -> list[_Span]:
    """Cover an axis with the fewest tiles. They end at its ends, so borders behave as untiled."""
    halo += -halo % _LATTICE
    longest = max(longest, 3 * halo)
    if size <= longest:
        return [_Span(range(size), range(size))]
    count = math.ceil((size - 2 * halo) / (longest - 2 * halo))
    stride = math.ceil((size - 2 * halo) / count)
    stride += -stride % _STRIDE_STEP
    length = min(stride + 2 * halo + size % _LATTICE, size)
    starts = sorted({min(index * stride, size - length) for index in range(count)})
    seams = [0, *(start + halo for start in starts[1:]), size]
    return [
        _Span(range(start, start + length), range(*seam))
        for start, seam in zip(starts, itertools.pairwise(seams), strict=True)
    ]


def _window(
    rows: range, columns: range, scale: int, origin: tuple[int, int] = (0, 0)
) -> tuple[slice, ...]:
    return tuple(
        slice((span.start - zero) * scale, (span.stop - zero) * scale)
        for span, zero in zip((rows, columns), origin, strict=True)
    )

"""Cover an image with overlapping tiles of one shape."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import PyTree

from guided_sr._xla import plain

# In 30 MB, work stays in the cache. It also stays on the heap: glibc maps any block above 32 MiB
# afresh for every call, and the page faults then cost as much as the arithmetic.
_CACHED_VALUES = 7_800_000


class Cut(NamedTuple):
    """Along one axis: what a tile reads, and the part of it that is kept."""

    read: range
    keep: range

    @property
    def inner(self) -> slice:
        """The kept part, within the tile."""
        return slice(self.keep.start - self.read.start, self.keep.stop - self.read.start)

    @property
    def outer(self) -> slice:
        """The kept part, within the image."""
        return slice(self.keep.start, self.keep.stop)

    def scaled(self, scale: int) -> "Cut":
        """Return the same cut in finer pixels."""
        return Cut(*(range(part.start * scale, part.stop * scale) for part in self))


def cover(size: int, length: int, halo: int, step: int = 1) -> list[Cut]:
    """Cover an axis with the fewest tiles of `length`, which start on multiples of `step`.

    One tile starts at the axis's start and one ends at its end, so that borders stay borders. If
    they are longer than the axis, their other ends overhang.
    """
    if length == size:
        return [Cut(range(size), range(size))]
    length += (size - length) % step
    last = size - length
    stride = max((length - 2 * halo) // step, 1) * step
    starts = [*range(0, max(last, 1), stride), last]
    seams = [0, *((a + length + b) // 2 for a, b in itertools.pairwise(starts)), size]
    return [
        Cut(range(start, start + length), range(*seam))
        for start, seam in zip(starts, itertools.pairwise(seams), strict=True)
    ]


def in_cache(
    function: Callable[..., PyTree], *images: jax.Array, reach: int, channels: int
) -> PyTree:
    """Return `function(*images)`; on a CPU, by tiles whose intermediate maps stay in the cache.

    Args:
        function: Maps images to images of the same height and width.
        images: Each `(..., height, width, channels)`.
        reach: How many pixels away an input can change an output.
        channels: Of all the intermediate maps that the function holds at one time.
    """
    rows, columns = _cheapest(images[0].shape[-3:-1], reach, _CACHED_VALUES // channels)
    if plain() or len(rows) == len(columns) == 1:
        return function(*images)

    def by_tiles(*images: jax.Array) -> PyTree:
        def run(corner: jax.Array) -> PyTree:
            parts = (lax.dynamic_slice_in_dim(x, corner[0], len(rows[0].read), -3) for x in images)
            return function(
                *(lax.dynamic_slice_in_dim(x, corner[1], len(columns[0].read), -2) for x in parts)
            )

        def joined(tiles: jax.Array) -> jax.Array:
            each = iter(tiles)
            strips = ([next(each)[..., r.inner, c.inner, :] for c in columns] for r in rows)
            return jnp.concatenate([jnp.concatenate(strip, -2) for strip in strips], -3)

        corners = np.array([(r.read.start, c.read.start) for r in rows for c in columns])
        return jax.tree.map(joined, lax.map(run, corners))

    return lax.platform_dependent(*images, cpu=by_tiles, default=function)


def _cheapest(shape: tuple[int, ...], reach: int, pixels: int) -> tuple[list[Cut], list[Cut]]:
    """The cover that reads the least, of those whose tiles hold no more than `pixels`."""

    def cost(covers: tuple[list[Cut], list[Cut]]) -> tuple[int, int]:
        tile = math.prod(len(cuts[0].read) for cuts in covers)
        return max(tile, pixels), tile * math.prod(map(len, covers))

    def covers(size: int) -> Iterator[list[Cut]]:
        yield cover(size, size, reach)
        for count in range(2, size // (4 * reach + 16) + 1):  # More tiles would be mostly halo.
            yield cover(size, math.ceil((size - 2 * reach) / count) + 2 * reach, reach)

    return min(itertools.product(covers(shape[0]), covers(shape[1])), key=cost)

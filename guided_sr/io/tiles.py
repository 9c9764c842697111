"""Gather windows of any shape into a TIFF's tiles.

A compressed tile that is written in parts is stored anew each time, which bloats the file.
"""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from guided_sr.sensor.grid import Shape, Window

Blocks = Iterable[tuple[tuple, np.ndarray]]
"""Values, and their rows and columns. A third index lists their bands, if they are only some."""

SIDE = 256

_MEMORY_BYTES = 2**25  # Beyond this, the unfinished tiles of a wide map wait on the disk.


def whole_tiles(blocks: Blocks, shape: Shape, folder: Path) -> Iterator[tuple[Window, np.ndarray]]:
    """Yield each tile once, as soon as blocks that do not overlap have covered it."""
    waiting: dict[tuple[int, ...], tuple[int, int]] = {}  # Each tile's slot, and its pixels so far.
    free: list[int] = []
    with SpooledTemporaryFile(_MEMORY_BYTES, dir=str(folder)) as store:
        for place, values in blocks:
            window = place[:2]
            slot_bytes = SIDE * SIDE * values[0, 0].nbytes
            starts = (range(part.start // SIDE * SIDE, part.stop, SIDE) for part in window)
            for corner in itertools.product(*starts):
                rows, columns = (
                    slice(i, min(i + SIDE, n)) for i, n in zip(corner, shape, strict=True)
                )
                piece = values[_within((rows, columns), window)]
                size = rows.stop - rows.start, columns.stop - columns.start
                tile, filled = np.zeros((*size, values.shape[-1]), values.dtype), 0
                if corner in waiting:
                    slot, filled = waiting.pop(corner)
                    store.seek(slot * slot_bytes)
                    store.readinto(tile.data.cast("B"))
                    free.append(slot)
                tile[_within(window, (rows, columns))] = piece
                filled += piece.shape[0] * piece.shape[1]
                if filled == size[0] * size[1]:
                    yield (rows, columns), tile
                    continue
                slot = free.pop() if free else len(waiting)
                store.seek(slot * slot_bytes)
                store.write(tile.data.cast("B"))
                waiting[corner] = slot, filled
    assert not waiting, "The blocks must cover the image."


def _within(inner: Window, outer: Window) -> tuple[slice, ...]:
    """The part of `outer` that `inner` covers, counted from the corner of `outer`."""
    return tuple(
        slice(max(a.start - b.start, 0), min(a.stop, b.stop) - b.start)
        for a, b in zip(inner, outer, strict=True)
    )

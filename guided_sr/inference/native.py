"""Take a band that was stored on finer pixels back to those of its sensor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from guided_sr.inference.image import Image, Pixels
from guided_sr.sensor.grid import Grid, Window

_PIECE = 1024  # In stored pixels.
_MIN_EDGES = 8
_MIN_LEVELS = 16  # Fewer may be a pattern, such as a chequerboard.
_MIN_SHOWN = 0.8  # Of the edges between repeated pixels. Equal neighbours hide the others.
_ALIKE = 0.05


class Sampling(NamedTuple):
    """A band's stored pixels, and its sensor's."""

    stored: Grid
    native: Grid
    repeated: bool = False
    """Whether each sample was copied, rather than interpolated."""

    def samples(self, image: Image) -> Image:
        """Return an image of the stored pixels on the native ones."""
        if self.native == self.stored:
            return image
        return _in_pieces(image, self.native, _runs if self.repeated else _means)


def samplings(image: Image, declared: list[float | None]) -> list[Sampling]:
    """Give each band the pixel size that is `declared`, or else that of its repeated values."""
    grid, found = image.grid, []
    sizes = np.linalg.norm(grid.matrix[:2, 1::-1], axis=0)
    searched = [band for band, size in enumerate(declared) if size is None or size > sizes.max()]
    repeats = _repeats(image, searched)
    for band, size in enumerate(declared):
        if (native := repeats.get(band)) and (size is None or _alike(pixel_size(native), size)):
            found.append(Sampling(grid, native, repeated=True))
        else:
            shape = np.rint(grid.shape / np.maximum((size or 0) / sizes, 1)).clip(1).astype(int)
            coarser = tuple(shape.tolist()) != grid.shape
            found.append(Sampling(grid, grid.resized(tuple(shape.tolist())) if coarser else grid))
    return found


def pixel_size(grid: Grid) -> float:
    """A pixel's width, in the map's unit."""
    return float(np.linalg.norm(grid.matrix[:2, 0]))


def _alike(a: float, b: float) -> bool:
    return abs(a / b - 1) < _ALIKE


def _repeats(image: Image, bands: list[int]) -> dict[int, Grid]:
    """Find the bands whose values change only on a regular grid. Most fail in the first piece."""
    grid = image.grid
    edges = {band: [np.zeros(side, bool) for side in grid.shape] for band in bands}
    levels = dict.fromkeys(bands, np.empty(0))
    for piece in grid.blocks((_PIECE, _PIECE)):
        if not edges:
            break
        values = image.read(window := grid.padded(piece, 1))
        for band, axes in list(edges.items()):
            layer = values[..., band]
            for axis, (seen, part) in enumerate(zip(axes, window, strict=True)):
                seen[part][1:] |= (np.abs(np.diff(layer, axis=axis)) > 0).any(axis=1 - axis)
            if any((seen[1:] & seen[:-1]).any() for seen in axes):
                del edges[band]
            elif len(levels[band]) < _MIN_LEVELS:
                levels[band] = np.union1d(levels[band], layer[~np.isnan(layer)])
    grids = {band: _lattice(grid, axes) for band, axes in edges.items()}
    return {
        band: found for band, found in grids.items() if found and len(levels[band]) >= _MIN_LEVELS
    }


def _lattice(stored: Grid, edges: list[np.ndarray]) -> Grid | None:
    down, across = map(_spacing, edges)
    if not (down and across and _alike(down[1], across[1])):
        return None
    transform = stored.matrix @ [[across[1], 0, across[0]], [0, down[1], down[0]], [0, 0, 1]]
    return Grid((down[2], across[2]), tuple(transform[:2].ravel().tolist()), stored.crs)


def _spacing(is_edge: np.ndarray) -> tuple[float, float, int] | None:
    """Where the first sample starts along an axis, how wide each is, and how many there are."""
    edges = np.flatnonzero(is_edge)
    if len(edges) < _MIN_EDGES:
        return None
    gaps = np.diff(edges)
    step, start = float(gaps.min()), float(edges[0])
    # At a ratio that is not whole, runs have two lengths.
    counts = np.rint(gaps / gaps[gaps <= step + 1].mean())
    index = np.r_[0, counts.cumsum()]
    if np.any(gaps != step * counts):
        step, start = np.polyfit(index, edges, 1).tolist()
    if np.mean(counts == 1) < _MIN_SHOWN or np.abs(start + step * index - edges).max() > 0.75:
        return None
    start -= step * np.ceil((start - 0.5) / step)
    return start, step, int(np.ceil((len(is_edge) - 0.5 - start) / step))


def _in_pieces(image: Image, native: Grid, reduce: Callable[[Image, Grid], Pixels]) -> Image:
    side = max(_PIECE * native.shape[0] // image.grid.shape[0], 1)

    def read(window: Window) -> Pixels:
        wanted = native.window(window)
        values = np.empty((*wanted.shape, image.bands))
        for piece in wanted.blocks((side, side)):
            values[piece] = reduce(image, wanted.window(piece))
        return values

    return Image(native, image.bands, read)


def _runs(image: Image, grid: Grid) -> Pixels:
    """The value of each run of repeated pixels, of which some may be missing."""
    stored = image.part(image.grid.under(grid))
    values = stored.whole()
    for axis, owners in enumerate(stored.grid.nearest_in(grid)):
        starts = np.searchsorted(owners.ravel(), range(grid.shape[axis]))
        values = np.fmax.reduceat(values, starts.clip(max=owners.size - 1), axis)
    return values


def _means(image: Image, grid: Grid) -> Pixels:
    """The mean of the valid pixels under each coarser one."""
    stored = image.part(image.grid.under(grid, 1))
    values = stored.whole()
    sums, weights = (
        Image.of(each.astype(float), stored.grid).resampled(grid, "area").whole()
        for each in (np.nan_to_num(values), ~np.isnan(values))
    )
    return sums / np.where(weights > 1e-6, weights, np.nan)

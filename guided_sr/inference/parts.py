"""Bring a restoration of some bands onto the output's pixels."""

import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from guided_sr.inference.geometry import reach
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.restoration import Restoration
from guided_sr.io import coordinates, warping
from guided_sr.sensor.grid import Grid, Window, relative

_BLOCK = (1024, 1024)
_WARP_REACH = 16


class Part(NamedTuple):
    """Some of a result's bands. Their restoration may cover more than the output, or less."""

    restoration: Restoration
    bands: list[int]
    output: Grid
    stored: Image | None = None
    """Bands that were stored on finer pixels than their samples', whose holes are to be kept."""

    def blocks(self, field: str, dtype: type) -> Iterator[tuple[Window, Pixels]]:
        """Cover the output with `values` or `uncertainty`, and with NaN where there is none."""
        grid, output = self.restoration.grid, self.output
        if (place := coordinates.offset_in(output, grid)) is None:
            yield from self._reprojected(field, dtype)
            return
        shared = grid.padded(place, 0)
        for window, values in self._restored(field, dtype, shared):
            yield relative(window, place), values
        for border in _around(relative(shared, place), output):
            for piece in output.window(border).blocks(_BLOCK):
                blank = output.window(border).window(piece)
                shape = (*blank.shape, len(self.bands))
                yield output.centred_in(blank), np.full(shape, np.nan, dtype)

    def _restored(self, field: str, dtype: type, within: Window) -> Iterator[tuple[Window, Pixels]]:
        found = self.restoration
        blocks: Iterator[tuple[Window, Pixels]]
        if found.held and dtype is np.float32 and within == found.grid.whole:
            # The restoration keeps it, for a preview or a second format.
            blocks = iter([(within, np.atleast_3d(getattr(found, field)))])
        else:
            blocks = found.blocks(field, dtype=dtype, within=within)
        for window, values in blocks:
            if self.stored:
                fine, grid = found.grid.window(window), self.stored.grid
                under = self.stored.part(grid.under(fine, 1))
                holes = np.isnan(under.whole())[fine.nearest_in(under.grid)]
                values = np.where(holes, np.nan, values)
            yield window, values

    def _reprojected(self, field: str, dtype: type) -> Iterator[tuple[Window, Pixels]]:
        """The restored rows wait on disk, since the output's cross them at an angle."""
        import h5py

        grid, bands = self.restoration.grid, len(self.bands)
        within = grid.padded(reach(self.output, grid) or grid.whole, _WARP_REACH)

        def rows_needed(piece: Window) -> int:
            rows, _ = reach(self.output.window(piece), grid) or np.s_[0:0, 0:0]
            return min(rows.stop + _WARP_REACH, within[0].stop)

        due = sorted(
            (rows_needed(piece), n, piece) for n, piece in enumerate(self.output.blocks(_BLOCK))
        )
        lacking = np.zeros(grid.shape[0], int)
        lacking[within[0]] = grid.window(within).shape[1]
        low = high = np.full(bands, np.nan)
        with tempfile.TemporaryFile() as file, h5py.File(file, "w") as store:
            shape = (*grid.shape, bands)
            kept = store.create_dataset("values", shape, dtype, chunks=True, fillvalue=np.nan)
            for window, values in self._restored(field, dtype, within):
                kept[window] = values
                lacking[window[0]] -= values.shape[1]
                low = np.fmin(low, np.fmin.reduce(values, axis=(0, 1)))
                high = np.fmax(high, np.fmax.reduce(values, axis=(0, 1)))
                while due and not lacking[: due[0][0]].any():
                    piece = due.pop(0)[-1]
                    warped = warping.onto(kept.__getitem__, grid, bands, self.output.window(piece))
                    yield piece, warped.clip(low, high)  # Cubic interpolation overshoots bounds.


def _around(inner: Window, grid: Grid) -> list[Window]:
    """The strips above, below, left and right of a window."""
    (rows, columns), (height, width) = inner, grid.shape
    strips = [
        np.s_[0 : rows.start, 0:width],
        np.s_[rows.stop : height, 0:width],
        np.s_[rows, 0 : columns.start],
        np.s_[rows, columns.stop : width],
    ]
    return [strip for strip in strips if min(grid.window(strip).shape) > 0]

"""The measured pixels behind a result, and their statistics for a report."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.parts import Part
from guided_sr.io import coordinates
from guided_sr.sensor.grid import Window

_BLOCK = (1024, 1024)


def measured_within(part: Part) -> Image:
    """The samples whose centres lie on the output. Those of a reprojected one are all kept."""
    measured, grid = part.restoration.measured, part.restoration.measured.grid
    if coordinates.offset_in(part.output, part.restoration.grid) is None:
        return measured
    inside = grid.under(part.output)
    if not min(grid.window(inside).shape):  # A window within one sample.
        inside = grid.under(part.output, 1)

    def read(window: Window) -> Pixels:
        return measured.read(grid.centred_in(grid.window(inside).window(window)))

    return Image(grid.window(inside), measured.bands, read)


def measured_statistics(parts: Sequence[Part]) -> Float[np.ndarray, "3 bands"]:
    """Each band's minimum, mean and maximum, read by window."""
    found = np.empty((3, sum(len(part.bands) for part in parts)))
    for part in parts:
        image = measured_within(part)
        blocks = (
            image.read(window).reshape(-1, image.bands) for window in image.grid.blocks(_BLOCK)
        )
        lows, highs, totals, counts = zip(*map(_summary, blocks), strict=True)
        mean = sum(totals) / np.where(sum(counts), sum(counts), np.nan)
        found[:, part.bands] = np.fmin.reduce(lows), mean, np.fmax.reduce(highs)
    return found


def _summary(values: Float[np.ndarray, "pixels bands"]) -> tuple[np.ndarray, ...]:
    extremes = np.fmin.reduce(values), np.fmax.reduce(values)
    return *extremes, np.nansum(values, 0, float), np.isfinite(values).sum(0)

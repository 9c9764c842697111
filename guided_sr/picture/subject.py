"""What a picture shows, and the readings that are taken from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError
from guided_sr.picture import units
from guided_sr.sensor.grid import Grid

Point = tuple[float, float]
"""Across and down, in the result's pixels."""


class Reading(NamedTuple):
    """Of the measured pixels in some area. All are NaN if none of them is known."""

    high: float
    mean: float
    low: float
    highest: Point
    lowest: Point


class Band(NamedTuple):
    """One band of a result, with the measurement that it came from."""

    name: str
    unit: str
    values: Float[np.ndarray, "H W"]
    grid: Grid
    measured: Float[np.ndarray, "h w"]
    samples: Grid
    """Those of `measured`."""

    def in_unit(self, unit: str | None) -> "Band":
        """Convert temperatures if a unit is given, and spell theirs the usual way."""
        values, measured = (
            units.converted(image, self.unit, unit) if unit else image
            for image in (self.values, self.measured.astype(float))
        )
        scale = units.temperature(unit or self.unit)
        symbol = scale.symbol if scale else self.unit
        return self._replace(values=values, measured=measured, unit=symbol)

    def spot(self, x: float, y: float) -> Reading:
        """Read the measured pixel under the centre of one of the result's."""
        place = zip(self._centres(), (int(y) + 0.5, int(x) + 0.5), strict=True)
        return self._read(*(np.abs(centres - at).argmin(keepdims=True) for centres, at in place))

    def box(self, left: float, top: float, right: float, bottom: float) -> Reading:
        """Read the measured pixels whose centres lie in a box or, where none does, the nearest."""

        def inside(centres: np.ndarray, start: float, end: float) -> np.ndarray:
            found = np.flatnonzero((centres >= start) & (centres < end))
            return (
                found if found.size else np.abs(centres - (start + end) / 2).argmin(keepdims=True)
            )

        return self._read(*map(inside, self._centres(), (top, left), (bottom, right)))

    def whole(self) -> Reading:
        return self._read(*map(np.arange, self.measured.shape))

    def check_inside(self, name: str, place: Sequence[float]) -> None:
        """Refuse a spot or a box that does not lie on the image."""
        height, width = self.values.shape
        corners = np.reshape(place, (-1, 2))
        if (
            corners.min() < 0
            or (corners[0] >= (width, height)).any()
            or (corners[-1] > (width, height)).any()
        ):
            raise InputError(
                f"The marker {name} must lie within the result's {width}x{height} pixels."
            )

    def _centres(self) -> list[np.ndarray]:
        """Where the measured rows and columns lie, in the result's pixels."""
        axes = zip(self.samples.within(self.grid), self.samples.shape, self.grid.shape, strict=True)
        return [size * (a + (np.arange(n) + 0.5) * (b - a) / n) for (a, b), n, size in axes]

    def _read(self, rows: np.ndarray, columns: np.ndarray) -> Reading:
        values = self.measured[np.ix_(rows, columns)]
        if np.isnan(values).all():
            return Reading(np.nan, np.nan, np.nan, (np.nan, np.nan), (np.nan, np.nan))
        down, across = self._centres()

        def place(value: float) -> Point:
            """Of equal pixels, as where a sensor saturates, the one nearest their middle."""
            ties = np.argwhere(values == value)
            row, column = ties[np.linalg.norm(ties - np.median(ties, axis=0), axis=1).argmin()]
            return across[columns[column]], down[rows[row]]

        high, low = np.nanmax(values), np.nanmin(values)
        return Reading(high, np.nanmean(values), low, place(high), place(low))


class Subject(NamedTuple):
    """One band for a palette, or three for red, green and blue."""

    bands: Sequence[Band]
    photo: Float[np.ndarray, "H W channels"] | None = None
    """On the result's pixels, if its edges are wanted and it matches."""
    title: str = ""
    conditions: Sequence[str] = ()
    """Short facts about the measurement, such as its emissivity."""

"""The numbers that a picture quotes, as text. All of them are measured."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from guided_sr.picture import units
from guided_sr.picture.style import Style
from guided_sr.picture.subject import Band, Reading


class Marker(NamedTuple):
    """A spot or a box that the user named, and what each band reads there."""

    name: str
    place: Sequence[float]
    readings: list[Reading]

    @property
    def is_box(self) -> bool:
        return len(self.place) == 4


class Readings:
    """A subject's extremes and markers.

    Attributes:
        whole: Of the first band.
        markers: The spots and then the boxes. The first is the reference for the differences.
    """

    def __init__(self, bands: Sequence[Band], style: Style) -> None:
        self._bands, self.whole = bands, bands[0].whole()
        self._formats = [units.number_format(band.measured, band.unit) for band in bands]
        self.markers = []
        for given, read in ((style.spots, Band.spot), (style.boxes, Band.box)):
            for name, place in given.items():
                bands[0].check_inside(name, place)
                self.markers.append(Marker(str(name), place, [read(b, *place) for b in bands]))

    def text(self, value: float, band: int = 0, *, signed: bool = False) -> str:
        """A value with its unit."""
        if math.isnan(value):
            return "no data"
        number = with_minus(format(value, "+" * signed + self._formats[band]))
        return f"{number} {self._bands[band].unit}".strip()

    def summary(self) -> dict[str, str]:
        """Of the whole image."""
        high, mean, low, *_ = self.whole
        values = {"Max": high, "Min": low, "Difference": self._gap(high, low), "Mean": mean}
        return {name: self.text(value) for name, value in values.items()}

    def table(self) -> list[list[str]]:
        """A header, and a row for each marker. A box is compared by its maximum."""
        if len(self._bands) > 1:
            return [["", *(band.name for band in self._bands)]] + [
                [name, *(self.text(each.mean, band) for band, each in enumerate(readings))]
                for name, _, readings in self.markers
            ]
        boxes, (reference, *others) = self.markers[-1].is_box, self.markers
        rows = [["", *(["Spot or max", "Mean", "Min"] if boxes else ["Spot"])]]
        rows[0] += ["Difference"] * bool(others)
        for marker in self.markers:
            high, mean, low, *_ = marker.readings[0]
            spread = [self.text(x) if marker.is_box else "" for x in (mean, low)] * boxes
            gap = self.text(self._gap(high, reference.readings[0].high), signed=True)
            last = ["reference" if marker is reference else gap] * bool(others)
            rows.append([marker.name, self.text(high), *spread, *last])
        return rows

    def _gap(self, a: float, b: float) -> float:
        """Between the values as they are shown, so that a reader's subtraction agrees."""
        return float(format(a, self._formats[0])) - float(format(b, self._formats[0]))


def with_minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")

"""The scale bar beside the image, and the readings and notes below it."""

import math

import numpy as np
from PIL import Image

from guided_sr.picture import units
from guided_sr.picture.colouring import Key
from guided_sr.picture.pen import FAINT, PANEL, RULE, SIGNS, TEXT, Pen
from guided_sr.picture.readings import with_minus

_SMALL = 0.8
_BAR_WIDTH = 1.1
_LINE = 1.6


def scale_bars(keys: list[Key], height: int, em: int) -> Image.Image:
    """A bar for each band, one above the other. An arrow marks an end that values go beyond."""
    pen, share = Pen(Image.new("RGB", (16 * em, height), PANEL), em), height / len(keys)
    right = 0.0
    for index, key in enumerate(keys):
        lines = [key.band.name] * (len(keys) > 1) + [key.band.unit]
        y = index * share + 0.4 * em
        for line in filter(None, lines):
            text = pen.shortened(line, 7 * em, bold=True)
            right = max(right, em + pen.text(em, y + 0.7 * em, text, bold=True))
            y += 1.3 * em
        right = max(right, _bar(pen, key, round(y + em), round((index + 1) * share - em)))
    return pen.image.crop((0, 0, round(right + 0.8 * em), height))


def _bar(pen: Pen, key: Key, top: int, bottom: int) -> float:
    """Return how far to the right it reaches."""
    em, (band, scale, palette) = pen.em, key
    left, right = em, round((1 + _BAR_WIDTH) * em)
    colours = palette(np.linspace(1, 0, bottom - top), bytes=True)[:, None, :3]
    pen.image.paste(Image.fromarray(colours.repeat(right - left, axis=1)), (left, top))
    pen.draw.rectangle((left - 1, top - 1, right, bottom), outline=RULE)
    ends = (top, -1, band.measured > scale.values[-1]), (bottom, 1, band.measured < scale.values[0])
    for edge, side, beyond in ends:
        if beyond.any():
            corners = [
                (left, edge),
                (right - 1, edge),
                ((left + right) / 2, edge + 0.7 * side * em),
            ]
            pen.draw.polygon(corners, tuple(colours[-(side > 0), 0]), FAINT)
    widths = []
    for value, text in _ticks(key, (bottom - top) / em).items():
        y = bottom - float(scale(value)) * (bottom - top)
        pen.draw.line((right, y, right + 0.3 * em, y), FAINT, pen.hairline)
        widths.append(pen.text(right + 0.55 * em, y, with_minus(text), size=0.92))
    return right + 0.55 * em + max(widths)


def _ticks(key: Key, length: float) -> dict[float, str]:
    """The scale's ends, and round values that keep clear of them. `length` is in ems."""
    band, scale, _ = key
    ends = scale.values[[0, -1]]
    if not scale.is_linear:  # It reaches the estimate's extremes, which are no readings.
        ends = np.array([np.nanmin(band.measured), np.nanmax(band.measured)])
    low, high = scale(ends) * length
    form = units.number_format(np.append(band.measured, ends), band.unit)
    inner = scale.ticks(int(np.clip(length / 3.2, 3, 10)))
    clear = [x for x in inner if low + _LINE < scale(x) * length < high - _LINE]
    # A round value that the readings' format would round further is left out.
    exact = [x for x in clear if math.isclose(float(format(x, form)), x, rel_tol=1e-9)]
    return {value: format(value, form) for value in (*ends[int(high - low < 1) :], *exact)}


class Footer:
    """Lines of text, added from the top."""

    def __init__(self, width: int, em: int, most_lines: int) -> None:
        self._pen = Pen(Image.new("RGB", (width, round(2 * em * most_lines)), PANEL), em)
        self._y, self._left, self._width = 0.5 * em, em, width - 2 * em

    def heading(self, title: str) -> None:
        pen = self._pen
        text = pen.shortened(title, self._width, 1.15, bold=True)
        pen.text(self._left, self._next_line(1.15), text, size=1.15, bold=True)

    def summary(self, values: dict[str, str]) -> None:
        pen, x, y = self._pen, float(self._left), self._next_line()
        for name, value in values.items():
            sign, colour = SIGNS.get(name, ("", TEXT))
            if x + pen.width(f"{sign}{name} {value}") > self._left + self._width:
                x, y = self._left, self._next_line()
            x += pen.text(x, y, sign, colour)
            x += pen.text(x, y, f"{name} ", FAINT)
            x += pen.text(x, y, value, bold=True) + 1.5 * pen.em

    def table(self, rows: list[list[str]]) -> None:
        pen = self._pen
        rows = [[row[0], *(pen.shortened(cell, 9 * pen.em) for cell in row[1:])] for row in rows]
        _, *columns = (
            max(map(pen.width, column)) + 1.6 * pen.em for column in zip(*rows, strict=True)
        )
        room = min(self._width - sum(columns), max(pen.width(row[0]) for row in rows) + pen.em)
        self._y += 0.3 * pen.em
        for index, (name, *cells) in enumerate(rows):
            y = self._next_line()
            pen.text(self._left, y, pen.shortened(name, room))
            for x, cell in zip(self._left + room + np.cumsum(columns), cells, strict=True):
                quiet = index == 0 or cell in ("reference", "no data")
                pen.text(x, y, cell, FAINT if quiet else TEXT, anchor="rm")
            pen.draw.line((self._left, self._y, x, self._y), RULE, pen.hairline)
        self._y += 0.4 * pen.em

    def note(self, text: str) -> None:
        for line in self._pen.wrapped(text, self._width, _SMALL):
            self._pen.text(self._left, self._next_line(_SMALL * 0.95), line, FAINT, size=_SMALL)

    def image(self) -> Image.Image:
        return self._pen.image.crop(
            (0, 0, self._pen.image.width, round(self._y + 0.6 * self._pen.em))
        )

    def _next_line(self, size: float = 1) -> float:
        """Move down by a line, and return the height of its middle."""
        self._y += (step := _LINE * size * self._pen.em)
        return self._y - step / 2

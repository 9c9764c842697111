"""Crosshairs, boxes and their labels, drawn on the image."""

import itertools
import math

from guided_sr.picture.pen import HOT, SHADE, SIGNS, TEXT, Box, Colour, Pen
from guided_sr.picture.readings import Marker, Readings

_LABEL_SIZE = 0.92


def draw_markers(pen: Pen, readings: Readings, zoom: int, *, extremes: bool, values: bool) -> None:
    """`zoom` takes the result's pixels to the image's. Without `values`, labels are names alone."""
    labels: list[tuple[Box, str, str]] = []
    whole = readings.whole
    if extremes and not math.isnan(whole.high):
        ends = {"Max": (whole.highest, whole.high), "Min": (whole.lowest, whole.low)}
        for end, ((x, y), value) in ends.items():
            area = _crosshair(pen, zoom * x, zoom * y, SIGNS[end][1])
            labels.append((area, readings.text(value), end))
    for marker in readings.markers:
        reading = "  " + "max " * marker.is_box + readings.text(marker.readings[0].high)
        name = pen.shortened(marker.name, 10 * pen.em)
        marked = extremes and marker.readings[0].highest == whole.highest
        area = _outline(pen, marker, zoom, with_maximum=values and not marked)
        labels.append((area, name + reading * values, ""))
    taken = [area for area, _, _ in labels]
    for area, text, end in labels:
        taken.append(_label(pen, area, text, end, taken))


def _outline(pen: Pen, marker: Marker, zoom: int, with_maximum: bool) -> Box:
    if not marker.is_box:
        x, y = (zoom * (int(at) + 0.5) for at in marker.place)
        return _crosshair(pen, x, y)
    left, top, right, bottom = (zoom * at for at in marker.place)
    pen.lines(
        [(x, top, x, bottom) for x in (left, right)] + [(left, y, right, y) for y in (top, bottom)]
    )
    x, y = marker.readings[0].highest
    if with_maximum and not math.isnan(x):
        _crosshair(pen, zoom * x, zoom * y, HOT, 0.6)
    return left, top, right, bottom


def _crosshair(pen: Pen, x: float, y: float, colour: Colour = TEXT, size: float = 0.95) -> Box:
    """It is open in the middle, so that it does not hide what it marks."""
    gap, reach = 0.35 * size * pen.em, size * pen.em
    arms = (-reach, -gap), (gap, reach)
    strokes = [(x + a, y, x + b, y) for a, b in arms] + [(x, y + a, x, y + b) for a, b in arms]
    pen.lines(strokes, colour)
    return x - reach, y - reach, x + reach, y + reach


def _label(pen: Pen, area: Box, text: str, end: str, taken: list[Box]) -> Box:
    """Write beside an area, within the image, where that hides the least."""
    sign, colour = SIGNS.get(end, ("", TEXT))
    margin, height = 0.35 * pen.em, 1.45 * pen.em
    width = pen.width(sign + text, _LABEL_SIZE) + 2 * margin
    left, top, right, bottom = (
        area[0] - margin,
        area[1] - margin,
        area[2] + margin,
        area[3] + margin,
    )
    beside = [(x, (top + bottom - height) / 2) for x in (right, left - width)]
    stacked = [
        (x, y) for y, x in itertools.product((top - height, bottom), (area[0], area[2] - width))
    ]
    places = []
    for x, y in stacked + beside if bottom - top > 2 * height else beside + stacked:
        x, y = max(min(x, pen.image.width - width), 0), max(min(y, pen.image.height - height), 0)
        places.append((x, y, x + width, y + height))
    place = min(places, key=lambda box: sum(_overlap(box, other) for other in taken))
    pen.draw.rounded_rectangle(place, 0.25 * pen.em, SHADE)
    x, y = place[0] + margin, place[1] + height / 2
    pen.text(x + pen.text(x, y, sign, colour, size=_LABEL_SIZE), y, text, size=_LABEL_SIZE)
    return place


def _overlap(a: Box, b: Box) -> float:
    return math.prod(max(min(a[i + 2], b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))

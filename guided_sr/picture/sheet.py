"""Put a picture together, and write it."""

import io
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from guided_sr._support.outputs import replacing
from guided_sr.io import provenance
from guided_sr.picture import colouring
from guided_sr.picture.markers import draw_markers
from guided_sr.picture.panels import Footer, scale_bars
from guided_sr.picture.pen import PANEL, Pen
from guided_sr.picture.readings import Readings
from guided_sr.picture.style import Style, file_format
from guided_sr.picture.subject import Subject

_LEAST_SIDE = 480  # A smaller result is enlarged, so that text has room.
_EMS = 50  # Along the image's longer side.
_LEAST_WIDTH, _LEAST_BAR = 34, 11  # In ems, for a narrow strip.
_OTHER_LINES = 16
_JPEG = {"quality": 93, "subsampling": 0}


def compose(subject: Subject, style: Style) -> Image.Image:
    """The image lies in the top left corner, pixel for pixel unless it is very small."""
    subject = subject._replace(bands=[band.in_unit(style.degrees) for band in subject.bands])
    readings, keys = Readings(subject.bands, style), colouring.keys(subject, style)
    pixels, single = colouring.coloured(keys), len(keys) == 1
    if subject.photo is not None:
        pixels = colouring.with_edges(pixels, subject.photo)
    zoom = math.ceil(_LEAST_SIDE / max(pixels.shape[:2]))
    image = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    em = max(round(min(max(image.size), 2 * min(image.size)) / _EMS), 13)
    bars = scale_bars(keys, max(image.height, _LEAST_BAR * em * min(len(keys), 2)), em)
    width = max(image.width + bars.width, _LEAST_WIDTH * em)
    image = _joined((width - bars.width, bars.height), {(0, 0): image})
    draw_markers(Pen(image, em), readings, zoom, extremes=style.extremes and single, values=single)

    footer = Footer(width, em, len(readings.markers) + _OTHER_LINES)
    if title := subject.title if style.title is None else style.title:
        footer.heading(title)
    if single:
        footer.summary(readings.summary())
    if readings.markers:
        footer.table(readings.table())
    for note in filter(None, (" · ".join(subject.conditions), _caption(subject, style, keys))):
        footer.note(note)

    below = footer.image()
    parts = {(0, 0): image, (image.width, 0): bars, (0, bars.height): below}
    return _joined((width, bars.height + below.height), parts)


def write(sheet: Image.Image, path: Path, record: Mapping[str, Any]) -> None:
    """Write a PNG or a JPEG. Its only metadata is the record of what made it."""
    form, contents = file_format(path), io.BytesIO()
    options = _JPEG | {"comment": json.dumps(record)} if form == "JPEG" else {"compress_level": 3}
    with replacing(path) as temporary:
        sheet.save(contents, form, **options)
        temporary.write_bytes(contents.getvalue())
        if form == "PNG":
            provenance.add_to_png(temporary, dict(record))


def _joined(size: tuple[int, int], parts: Mapping[tuple[int, int], Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", size, PANEL)
    for corner, part in parts.items():
        sheet.paste(part, corner)
    return sheet


def _caption(subject: Subject, style: Style, keys: list[colouring.Key]) -> str:
    """Say what is measured, what is estimated and what is drawn."""
    band = subject.bands[0]
    measured, restored = (
        "{1}\N{MULTIPLICATION SIGN}{0}".format(*x.shape) for x in (band.measured, band.values)
    )
    scale = ", on a non-linear scale" * (not keys[0].scale.is_linear)
    caption = (
        f"Readings are measured pixels ({measured}). Colours are an estimate ({restored}){scale}."
    )
    if subject.photo is not None:
        return f"{caption} Outlines are drawn from the photo, and are not measured."
    return caption + " No outlines are drawn, as no photo matches." * style.edges

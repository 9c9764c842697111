"""Gather what a picture shows from a result, and have it drawn."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from guided_sr.errors import InputError
from guided_sr.inference.image import Image
from guided_sr.inference.parts import Part
from guided_sr.inference.readings import measured_within
from guided_sr.inference.restoration import Restoration
from guided_sr.io import Raster, coordinates
from guided_sr.io.record import placeholder
from guided_sr.picture import sheet
from guided_sr.picture.bands import band_names, chosen_bands
from guided_sr.picture.style import Style, file_format
from guided_sr.picture.subject import Band, Subject

MAX_PIXELS = 40_000_000


def save_picture(
    parts: Sequence[Part],
    path: Path,
    options: Mapping[str, Any],
    like: Raster,
    name: str = "",
    record: Mapping[str, Any] | None = None,
) -> None:
    """Draw a result whose file `like` describes. `options` are the fields of `Style`."""
    style = Style.of(options)
    _check(parts, path)
    chosen = chosen_bands(like, [1] if style.palette and style.bands is None else style.bands)
    found = dict(pair for part in parts for pair in _bands(part, chosen, like))
    first = next(part for part in parts if chosen[0] in part.bands)
    conditions = list(_conditions(like))
    if len(chosen) == 1 and like.values.shape[-1] > 1:
        conditions.append(found[chosen[0]].name)
    record = style.recorded(record or {})
    if first.restoration.settings.degradation == "tof":
        style = replace(style, palette=style.palette or "depth")
    photo = _photo(first) if style.edges else None
    subject = Subject([found[index] for index in chosen], photo, name, conditions)
    sheet.write(sheet.compose(subject, style), path, record)


def save_array_picture(found: Restoration, path: Path, options: Mapping[str, Any]) -> None:
    """Draw a result that came from no file."""
    bands = found.measured.bands
    like = Raster(placeholder(found.shape, bands), np.dtype(np.float32))
    save_picture([Part(found, list(range(bands)), found.grid)], path, options, like)


def _check(parts: Sequence[Part], path: Path) -> None:
    """Refuse before the model runs."""
    file_format(path)
    height, width = parts[0].output.shape
    if height * width > MAX_PIXELS:
        raise InputError(
            f"A picture holds up to {MAX_PIXELS:,} pixels, and the result has {width}x{height}. "
            "Choose a part with --window, or lower --scale."
        )
    if any(coordinates.offset_in(part.output, part.restoration.grid) is None for part in parts):
        raise InputError("A picture cannot show a reprojected result. Leave out --grid.")


def _bands(part: Part, chosen: list[int], like: Raster) -> Iterator[tuple[int, Band]]:
    if not (own := [(i, index) for i, index in enumerate(part.bands) if index in chosen]):
        return
    values = np.empty((*part.output.shape, len(own)), np.float32)
    for window, block in part.blocks("values", np.float32):
        values[window] = block[..., [i for i, _ in own]]
    samples = measured_within(part)
    measured, names = samples.whole(), band_names(like)
    for place, (i, index) in enumerate(own):
        unit = str(np.broadcast_to(part.restoration.settings.unit, len(part.bands))[i])
        images = values[..., place], part.output, measured[..., i], samples.grid
        yield index, Band(names[index], unit, *images)


def _photo(part: Part) -> np.ndarray | None:
    found = part.restoration
    guide = found.guide
    return None if guide is None else Image.of(guide, found.grid).resampled(part.output).whole()


def _conditions(like: Raster) -> Iterator[str]:
    if camera := re.split(r"[\0(]", str(like.exif.get(Base.Model, "")))[0].strip():
        yield camera
    if "emissivity" in like.tags:
        yield f"emissivity {like.tags['emissivity']}"
    if "reflected_celsius" in like.tags:
        yield f"reflected {like.tags['reflected_celsius']} °C"

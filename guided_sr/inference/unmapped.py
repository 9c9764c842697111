"""Restore files that no map places, and that are so taken to show one view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guided_sr.errors import InputError
from guided_sr.inference.band_files import BandFile, grouped, settings_for, stacked_header
from guided_sr.inference.geometry import same_aspect, whole_scale
from guided_sr.inference.guides import normalised
from guided_sr.inference.image import Image
from guided_sr.inference.parts import Part
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Settings
from guided_sr.io import Raster
from guided_sr.resample import resize_on_host

_BLANK = 0.01  # A photo's deviation, below which it shows nothing but noise.


def restore(
    targets: Sequence[BandFile], photos: Sequence[Raster], settings: Settings
) -> tuple[list[Part], Raster, str]:
    """Return the parts, the result's header, and a verdict if a camera's photo is left out."""
    finest = max(targets, key=lambda target: target.image.grid.shape)
    _check_one_view([target.image.grid.shape for target in targets], "target")
    header = stacked_header(targets, finest, settings.unit)
    photo, verdict = _as_guide(photos) if photos else None, ""
    if photo is None and header.embedded:
        photo, settings = _own_photo(header, finest.image, settings)
        verdict = "photo is blank, not used" * (photo is None)

    groups = grouped(targets, native_resolution=0)
    parts: list[Part] = []
    for group in sorted(groups, key=lambda group: group.stored.grid.shape, reverse=True):
        if parts and (settings.scale or photo is None or settings.field_of_view):
            settings = replace(
                settings, scale=parts[0].output.shape[0] / group.stored.grid.shape[0]
            )
        found = Restoration(group.stored, photo, settings_for(group, settings, header))
        parts.append(Part(found, group.bands, found.grid))
    output = parts[0].output
    if any(part.output.shape != output.shape for part in parts):
        raise InputError("The target's files differ in their proportions. Crop them to one view.")
    like = header.resampled(output if header.grid else output.shape)
    return sorted(parts, key=lambda part: part.bands), like, verdict


def _as_guide(photos: Sequence[Raster]) -> Image:
    shapes = [(photo.values.shape[0], photo.values.shape[1]) for photo in photos]
    _check_one_view(shapes, "guide")
    layers = [resize_on_host(photo.values, max(shapes)) for photo in photos]
    values = np.dstack(layers) if layers[1:] else layers[0]
    guide = normalised(Image.of(values), counts=all(photo.counts for photo in photos))
    return guide._replace(read=guide.whole().__getitem__)


def _check_one_view(shapes: list[tuple[int, int]], role: str) -> None:
    if not all(same_aspect(shape, max(shapes)) for shape in shapes):
        sizes = ", ".join(f"{width}x{height}" for height, width in shapes)
        raise InputError(
            f"The {role}'s files are {sizes}, so they cannot show the same view. Crop them to one."
        )


def _own_photo(raster: Raster, target: Image, settings: Settings) -> tuple[Image | None, Settings]:
    """A camera's photo, unless it is blank, and where its metadata puts the target on it."""
    assert raster.embedded
    stored, view, shift = raster.embedded
    photo = _as_guide([stored])
    if settings.align == "none":
        view = shift = None
    view, shift = settings.field_of_view or view or 1.0, settings.shift or shift
    scale = settings.scale or whole_scale(view * photo.grid.shape[1] / target.grid.shape[1])
    blank = photo.whole()[::4, ::4].std(axis=(0, 1)).max() < _BLANK
    return None if blank else photo, replace(settings, scale=scale, field_of_view=view, shift=shift)

"""`upscale_file`: from a camera's or a satellite's files to a result that can be saved."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError, naming
from guided_sr.inference.grid import whole_scale
from guided_sr.inference.inputs import as_target, raster_as_guide, read_guide
from guided_sr.inference.maps import MapBlocks
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Settings
from guided_sr.inference.upscaled import Upscaled
from guided_sr.io import Raster, provenance
from guided_sr.io.reading import read_georeferenced_header, read_target, read_target_header
from guided_sr.resample import resize_on_host

_BLANK = 0.01  # A photo's deviation, below which it shows nothing but noise.


def upscale_file(
    target_path: str | PathLike[str],
    guide_path: str | PathLike[str] | None = None,
    *,
    nodata: float | None = None,
    native_size: tuple[int, int] | None = None,
    emissivity: float | None = None,
    reflected: float | None = None,
    **options: Any,
) -> Upscaled:
    """Upscale a file, guided by another or by the photo that it holds.

    Args:
        target_path: The measurement, in any format of `docs/files.md`.
        guide_path: The photo. A FLIR file brings its own.
        nodata: The stored value that marks a missing pixel, where the file does not say.
            NaN says that no value does.
        native_size: The sensor's true width and height, if the target was stored enlarged.
        emissivity: For a FLIR file, in place of its own.
        reflected: Likewise the reflected temperature, in Celsius.
        options: The fields of `Settings`, as for `upscale`.
    """
    settings = Settings(**options)
    inputs = tuple(Path(path) for path in (target_path, guide_path) if path is not None)
    result = _upscaled(inputs, settings, nodata, native_size, emissivity, reflected)
    options |= {"nodata": nodata, "native_size": native_size}
    options |= {"emissivity": emissivity, "reflected": reflected}
    return replace(result, _origin=provenance.Origin.of(inputs, options))


def _upscaled(
    inputs: tuple[Path, ...],
    settings: Settings,
    nodata: float | None,
    native_size: tuple[int, int] | None,
    emissivity: float | None,
    reflected: float | None,
) -> Upscaled:
    path, guide_path = inputs[0], inputs[1] if inputs[1:] else None
    header = read_target_header(path, nodata=nodata)
    guide_header = read_georeferenced_header(guide_path) if header and guide_path else None
    by_hand = native_size or emissivity or reflected is not None or settings.prior(1)
    if header and not by_hand and (guide_header or not guide_path):
        guide = (guide_path, guide_header) if guide_path and guide_header else None
        with naming(*inputs):
            blocks = MapBlocks((path, header), guide, settings, nodata)
        return Upscaled.of_blocks(blocks, header, inputs)

    raster = read_target(path, nodata=nodata, emissivity=emissivity, reflected=reflected)
    photo = read_guide(guide_path) if guide_path else None
    with naming(*inputs):
        target = as_target(raster.values)
        if native_size:
            target = _at_native_size(target, native_size)
        if photo is None and raster.embedded:
            return _with_own_photo(target, raster, settings, inputs)
        return Upscaled.of(Restoration(target, photo, settings), raster, inputs)


def _with_own_photo(
    target: np.ndarray, raster: Raster, settings: Settings, inputs: tuple[Path, ...]
) -> Upscaled:
    assert raster.embedded
    stored, view, shift = raster.embedded
    photo = raster_as_guide(stored)
    if settings.align == "none":
        view = shift = None
    view, shift = settings.field_of_view or view or 1.0, settings.shift or shift
    scale = settings.scale or whole_scale(view * photo.shape[1] / target.shape[1])
    settings = replace(settings, scale=scale, field_of_view=view, shift=shift)
    if photo[::4, ::4].std(axis=(0, 1)).max() < _BLANK:
        verdict = "photo is blank, not used"
        return Upscaled.of(Restoration(target, None, settings), raster, inputs, verdict)
    return Upscaled.of(Restoration(target, photo, settings), raster, inputs)


def _at_native_size(target: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    width, height = size
    if not (0 < height <= target.shape[0] and 0 < width <= target.shape[1]):
        stored = f"{target.shape[1]}x{target.shape[0]}"
        raise InputError(f"The native size {width}x{height} must fit within the stored {stored}.")
    return resize_on_host(target, (height, width), kernel="area")

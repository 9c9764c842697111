"""`upscale_file`: from a camera's or a satellite's files to a result that can be saved."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError, naming
from guided_sr.inference.geometry import map_output, whole_scale
from guided_sr.inference.guides import normalised
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.inputs import as_target, raster_as_guide, read_guide
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Settings, bounds_for
from guided_sr.inference.upscaled import Upscaled
from guided_sr.io import Raster, gdal, provenance, reading
from guided_sr.resample import resize_on_host
from guided_sr.sensor.grid import Window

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
        options: The fields of `Settings`, as for `upscale`. `confidence`, and a PSF as `blur`,
            may be files.
    """
    inputs = tuple(Path(path) for path in (target_path, guide_path) if path is not None)
    conditions = {"emissivity": emissivity, "reflected": reflected}
    settings = Settings.of(options | _read_options(options))
    raster, target = _open_target(inputs[0], nodata, native_size, conditions)
    if settings.bounds is None:
        bounds = (bounds_for(unit) for unit in (raster.unit, *raster.units))
        settings = replace(settings, bounds=next(filter(None, bounds), None))
    header = reading.read_georeferenced_header(inputs[1]) if raster.grid and inputs[1:] else None
    on_map, verdict = header and settings.field_of_view is None, ""
    photo = read_guide(inputs[1]) if inputs[1:] and not on_map else None

    with naming(*inputs):
        if header and on_map:
            restoration = _on_map(target, inputs[1], header, settings)
        elif raster.grid and photo is None:
            restoration = Restoration(
                target, None, settings, map_output(target.grid, None, settings.scale)
            )
        else:
            if photo is None and raster.embedded:
                photo, settings = _own_photo(raster, target, settings)
                verdict = "photo is blank, not used" * (photo is None)
            restoration = Restoration(target, photo, settings)
    given = options | conditions | {"nodata": nodata, "native_size": native_size}
    return Upscaled.of(restoration, raster, inputs, provenance.Origin.of(inputs, given), verdict)


def _read_options(options: dict[str, Any]) -> dict[str, np.ndarray]:
    """Read those that name files. An integer file's weights run up to its highest value."""
    read = {}
    for name in ("blur", "confidence"):
        if isinstance(options.get(name), str | PathLike):
            raster = reading.read_measurement(Path(options[name]))
            values = raster.values / (max(np.nanmax(raster.values), 1) if raster.counts else 1)
            read[name] = values[..., 0] if values.shape[-1] == 1 else values
    return read


def _open_target(
    path: Path,
    nodata: float | None,
    native_size: tuple[int, int] | None,
    conditions: dict[str, Any],
) -> tuple[Raster, Image]:
    """A georeferenced file is read by window, and any other whole."""
    unchanged = native_size is None and all(value is None for value in conditions.values())
    header = reading.read_target_header(path, nodata=nodata) if unchanged else None
    if header and header.grid:

        def read(window: Window) -> Pixels:
            return _finite(reading.read_window(path, window, nodata=nodata))

        return header, Image(header.grid, header.values.shape[-1], read)
    raster = reading.read_target(path, nodata=nodata, **conditions)
    with naming(path):
        values = as_target(raster.values)
        return raster, Image.of(
            _at_native_size(values, native_size) if native_size else values, raster.grid
        )


def _on_map(target: Image, path: Path, header: Raster, settings: Settings) -> Restoration:
    assert header.grid
    output = map_output(target.grid, header.grid, settings.scale)

    def read(window: Window) -> Pixels:
        return _finite(reading.read_onto(path, output.window(window)))

    if settings.shift is not None:  # From the guide's own pixels to the output's.
        step = np.diff(gdal.pixels_across(output, header.grid, np.array([[0, 1], [0, 0]])))
        settings = replace(settings, shift=tuple(np.divide(settings.shift, np.linalg.norm(step))))
    guide = normalised(Image(output, header.values.shape[-1], read), counts=header.counts)
    return Restoration(target, guide, settings, output)


def _finite(raster: Raster) -> Pixels:
    return np.where(np.isinf(raster.values), np.nan, raster.values)


def _own_photo(raster: Raster, target: Image, settings: Settings) -> tuple[Pixels | None, Settings]:
    """A camera's photo, unless it is blank, and where its metadata puts the target on it."""
    assert raster.embedded
    stored, view, shift = raster.embedded
    photo = raster_as_guide(stored)
    if settings.align == "none":
        view = shift = None
    view, shift = settings.field_of_view or view or 1.0, settings.shift or shift
    scale = settings.scale or whole_scale(view * photo.shape[1] / target.grid.shape[1])
    blank = photo[::4, ::4].std(axis=(0, 1)).max() < _BLANK
    return None if blank else photo, replace(settings, scale=scale, field_of_view=view, shift=shift)


def _at_native_size(target: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    width, height = size
    if not (0 < height <= target.shape[0] and 0 < width <= target.shape[1]):
        stored = f"{target.shape[1]}x{target.shape[0]}"
        raise InputError(f"The native size {width}x{height} must fit within the stored {stored}.")
    return resize_on_host(target, (height, width), kernel="area")

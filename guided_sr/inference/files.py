"""`upscale_file`: from a camera's or a satellite's files to a result that can be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError, naming
from guided_sr.inference import maps, unmapped
from guided_sr.inference.band_files import open_target
from guided_sr.inference.maps import MapOptions
from guided_sr.inference.settings import Settings
from guided_sr.inference.upscaled import StrPath, Upscaled
from guided_sr.io import provenance, reading
from guided_sr.io.maps import Map

Paths = StrPath | Sequence[StrPath]

_READING = ("nodata", "native_size", "emissivity", "reflected")
_MAPS = tuple(field.name for field in fields(MapOptions))


def upscale_file(
    target_path: Paths,
    guide_path: Paths | None = None,
    *,
    nodata: float | None = None,
    native_size: tuple[int, int] | None = None,
    native_resolution: float | Sequence[float] | None = None,
    grid: str | None = None,
    window: tuple[float, float, float, float] | None = None,
    emissivity: float | None = None,
    reflected: float | None = None,
    **options: Any,
) -> Upscaled:
    """Upscale a file or a set of band files, guided by others or by the photo that it holds.

    Args:
        target_path: The measurement, in any format of `docs/files.md`. Several files may differ in
            resolution, and give their bands in the order in which they are listed.
        guide_path: The photo, likewise. A FLIR file brings its own.
        nodata: The stored value that marks a missing pixel, where the file does not say.
            NaN says that no value does.
        native_size: The sensor's true width and height, if the target was stored enlarged.
        native_resolution: Likewise its pixel size in a map's unit, for all bands or for each. By
            default, Landsat's thermal bands and repeated pixels are recognised; 0 prevents that.
        grid: `guide` gives exactly the guide's pixels, rather than the `target`'s extent.
        window: The left, bottom, right and top of a part, in the output's map coordinates.
        emissivity: For a FLIR file, in place of its own.
        reflected: Likewise the reflected temperature, in Celsius.
        options: The fields of `Settings`, as for `upscale`. `confidence`, and a PSF as `blur`,
            may be files.
    """
    options |= {"nodata": nodata, "native_size": native_size}
    options |= {"emissivity": emissivity, "reflected": reflected}
    options |= {"native_resolution": native_resolution, "grid": grid, "window": window}
    return Job.of(target_path, guide_path, **options).run()


@dataclass(frozen=True)
class Job:
    """A call of `upscale_file`, which can be described before it is run."""

    targets: tuple[Path, ...]
    guides: tuple[Path, ...]
    options: dict[str, Any]

    @classmethod
    def of(cls, target: Paths, guide: Paths | None = None, **options: Any) -> "Job":
        if not (targets := _paths(target)):
            raise InputError("The list of target files is empty. Did a pattern match nothing?")
        return cls(targets, _paths(() if guide is None else guide), options)

    @cached_property
    def origin(self) -> provenance.Origin:
        """What the result comes from."""
        split = {"targets": len(self.targets) if self.targets[1:] else None}
        return provenance.Origin.of(self.targets + self.guides, self.options | split)

    def run(self, **tiling: Any) -> Upscaled:
        """Read and place the files. `tiling` takes the settings that leave the result alone."""
        inputs, options = self.targets + self.guides, self.options | tiling
        conditions = {name: options.pop(name, None) for name in _READING}
        placing = MapOptions(**{name: options.pop(name, None) for name in _MAPS})
        settings = Settings.of(options | _read_options(options))
        for path in inputs:  # Before any time is spent on the others.
            reading.checked_size(path)
        targets = [open_target(path, **conditions) for path in self.targets]
        guides = None
        if _all_on_map(self.targets, [target.header.grid for target in targets]):
            opened = [Map.open(path, guide=True) for path in self.guides]
            if _all_on_map(self.guides, opened) and not (opened and settings.field_of_view):
                guides = list(filter(None, opened))
        if guides is not None:
            with naming(*_few(self.targets), *_few(self.guides)):
                parts, like = maps.restore(targets, guides, settings, placing)
            verdict = ""
        else:
            photos = [reading.read_image(path) for path in self.guides]
            with naming(*_few(self.targets), *_few(self.guides)):
                placing.refuse()
                parts, like, verdict = unmapped.restore(targets, photos, settings)
        verdicts = dict.fromkeys(part.restoration.verdict for part in parts)
        return Upscaled(verdict or "; ".join(verdicts), inputs, parts, like, self.origin)


def _paths(given: Paths) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | PathLike) else tuple(map(Path, given))


def _few(paths: Sequence[Path]) -> list[Path]:
    """One name for a set of files."""
    return [Path(f"{paths[0]} and {len(paths) - 1} more")] if paths[1:] else list(paths)


def _all_on_map(paths: Sequence[Path], places: Sequence[object]) -> bool:
    placed = [path for path, place in zip(paths, places, strict=True) if place]
    if placed and (others := [path for path in paths if path not in placed]):
        raise InputError(
            f"{placed[0]} is georeferenced and {others[0]} is not, so they cannot be bands of one "
            "image. Georeference it, or leave it out."
        )
    return len(placed) == len(paths)


def _read_options(options: dict[str, Any]) -> dict[str, np.ndarray]:
    """Read those that name files. An integer file's weights run up to its highest value."""
    read = {}
    for name in ("blur", "confidence"):
        if isinstance(options.get(name), str | PathLike):
            raster = reading.read_measurement(Path(options[name]))
            values = raster.values / (max(np.nanmax(raster.values), 1) if raster.counts else 1)
            read[name] = values[..., 0] if values.shape[-1] == 1 else values
    return read

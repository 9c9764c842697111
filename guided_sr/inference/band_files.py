"""Open an image's files, and sort their bands by the resolution at which they were measured."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_sr.errors import InputError, naming
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.inputs import as_target
from guided_sr.inference.native import Sampling, samplings
from guided_sr.inference.settings import Settings
from guided_sr.io import Raster, bands, reading
from guided_sr.io.alignment_file import Rig
from guided_sr.io.maps import Map
from guided_sr.picture.units import temperature
from guided_sr.resample import resize_on_host
from guided_sr.sensor.estimation import Sensor
from guided_sr.sensor.grid import Window


class BandFile(NamedTuple):
    """One file."""

    path: Path
    header: Raster
    image: Image

    @classmethod
    def of(cls, file: Map) -> "BandFile":
        return cls(file.path, file.header, Image(file.grid, file.bands, file.read))


class Group(NamedTuple):
    """Bands that were sampled alike, and so are restored together."""

    bands: list[int]
    """Their places among all the files' bands."""
    stored: Image
    sampling: Sampling


def open_target(
    path: Path, nodata: float | None, native_size: tuple[int, int] | None, **conditions: Any
) -> BandFile:
    """A georeferenced file is read by window, and any other whole."""
    unchanged = native_size is None and all(value is None for value in conditions.values())
    if unchanged and (file := Map.open(path, nodata=nodata)):
        return BandFile.of(file)
    raster = reading.read_target(path, nodata=nodata, **conditions)
    with naming(path):
        values = as_target(raster.values)
        values = _at_native_size(values, native_size) if native_size else values
    return BandFile(path, raster, Image.of(values, raster.grid))


def stacked_header(
    files: Sequence[BandFile], like: BandFile, unit: str | Sequence[str] = ""
) -> Raster:
    """Describe all the bands, on one file's pixels. `unit` serves where the files give none."""
    header = bands.stacked([f.header for f in files], [f.path for f in files], like.header)
    count = header.values.shape[-1]
    given = np.broadcast_to(_checked("unit", unit, count) or "", count).tolist()
    pairs = list(zip(header.units or [header.unit] * count, given, strict=True))
    for own, other in pairs:
        if own and other and (temperature(own) or own) != (temperature(other) or other):
            raise InputError(
                f"The file gives its unit as {own}, and not {other}. Leave --unit out."
            )
    return bands.with_units(header, [own or other for own, other in pairs])


def grouped(
    files: Sequence[BandFile], native_resolution: float | Sequence[float] | None
) -> list[Group]:
    """Gather the bands that have one sampling, in the order of their first ones."""
    sources = [(file.image, band) for file in files for band in range(file.image.bands)]
    declared = [file.header.native_resolution for file in files for _ in range(file.image.bands)]
    if native_resolution is not None:
        sizes = _checked("native_resolution", native_resolution, len(sources))
        declared = np.broadcast_to(sizes, len(sources)).tolist()
    found: list[Sampling] = []
    for file in files:
        found += samplings(file.image, declared[len(found) :][: file.image.bands])
    members = defaultdict(list)
    for index, sampling in enumerate(found):
        members[sampling].append(index)
    return [
        Group(indexes, _joined([sources[index] for index in indexes]), sampling)
        for sampling, indexes in members.items()
    ]


def settings_for(group: Group, settings: Settings, header: Raster) -> Settings:
    """Take a group's share of the options that are given for each band."""

    def share(name: str, value: Any) -> Any:
        value = _checked(name, value, header.values.shape[-1])
        return [value[b] for b in group.bands] if np.ndim(value) == 1 and len(value) > 1 else value

    motion = settings.motion
    if isinstance(motion, Rig) and motion.sensor:
        own = (np.array(share("The saved sensor", field)) for field in motion.sensor)
        motion = replace(motion, sensor=Sensor(*own))
    return replace(
        settings,
        blur=share("blur", settings.blur),
        noise=share("noise", settings.noise),
        unit=share("unit", header.units or header.unit),
        motion=motion,
    )


def _checked(name: str, value: Any, count: int) -> Any:
    if np.ndim(value) == 1 and len(value) not in (1, count):
        raise InputError(f"{name} has {len(value)} values, for {count} band(s).")
    return value


def _joined(sources: list[tuple[Image, int]]) -> Image:
    images = dict.fromkeys(image for image, _ in sources)
    first, *others = images
    if not others and len(sources) == first.bands:
        return first

    def read(window: Window) -> Pixels:
        values = {image: image.read(window) for image in images}
        return np.dstack([values[image][..., band] for image, band in sources])

    return Image(first.grid, len(sources), read)


def _at_native_size(target: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    width, height = size
    if not (0 < height <= target.shape[0] and 0 < width <= target.shape[1]):
        stored = f"{target.shape[1]}x{target.shape[0]}"
        raise InputError(f"The native size {width}x{height} must fit within the stored {stored}.")
    return resize_on_host(target, (height, width), kernel="area")

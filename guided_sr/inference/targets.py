"""Open a target's files, and sort their bands by the resolution at which they were measured."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_sr.errors import InputError, naming
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.inputs import as_target
from guided_sr.inference.native import Sampling
from guided_sr.inference.settings import Settings
from guided_sr.io import Raster, reading
from guided_sr.io.alignment_file import Rig
from guided_sr.io.maps import Map
from guided_sr.resample import resize_on_host
from guided_sr.sensor.estimation import Sensor
from guided_sr.sensor.grid import Window


class Target(NamedTuple):
    """One file."""

    path: Path
    header: Raster
    image: Image


class Group(NamedTuple):
    """Bands that were sampled alike, and so are restored together."""

    bands: list[int]
    """Their places among all the files' bands."""
    stored: Image
    sampling: Sampling


def open_target(
    path: Path, nodata: float | None, native_size: tuple[int, int] | None, **conditions: Any
) -> Target:
    """A georeferenced file is read by window, and any other whole."""
    unchanged = native_size is None and all(value is None for value in conditions.values())
    if unchanged and (file := Map.open(path, nodata=nodata)):
        return Target(path, file.header, Image(file.grid, file.bands, file.read))
    raster = reading.read_target(path, nodata=nodata, **conditions)
    with naming(path):
        values = as_target(raster.values)
        values = _at_native_size(values, native_size) if native_size else values
    return Target(path, raster, Image.of(values, raster.grid))


def grouped(targets: Sequence[Target], samplings: Sequence[Sampling]) -> list[Group]:
    """Gather the bands that have one sampling, in the order of their first ones."""
    sources = [(target.image, band) for target in targets for band in range(target.image.bands)]
    members = defaultdict(list)
    for index, sampling in enumerate(samplings):
        members[sampling].append(index)
    return [
        Group(bands, _joined([sources[index] for index in bands]), sampling)
        for sampling, bands in members.items()
    ]


def settings_for(group: Group, settings: Settings, header: Raster) -> Settings:
    """Take a group's share of the options that are given for each band."""
    total = header.values.shape[-1]

    def share(name: str, value: Any) -> Any:
        if np.ndim(value) != 1 or len(value) == 1:
            return value
        if len(value) != total:
            raise InputError(f"{name} has {len(value)} values, for {total} band(s).")
        return [value[band] for band in group.bands]

    motion = settings.motion
    if isinstance(motion, Rig) and motion.sensor:
        own = (np.array(share("The saved sensor", field)) for field in motion.sensor)
        motion = replace(motion, sensor=Sensor(*own))
    return replace(
        settings,
        blur=share("blur", settings.blur),
        noise=share("noise", settings.noise),
        unit=share("unit", settings.unit or header.units or header.unit),
        motion=motion,
    )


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

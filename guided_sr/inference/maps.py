"""Restore georeferenced files, each at its own resolution, onto one grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from guided_sr.errors import InputError
from guided_sr.inference import geometry
from guided_sr.inference.band_files import BandFile, Group, grouped, settings_for, stacked_header
from guided_sr.inference.image import Image
from guided_sr.inference.inputs import as_confidence
from guided_sr.inference.map_guide import MapGuide
from guided_sr.inference.native import pixel_size
from guided_sr.inference.parts import Part
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Settings
from guided_sr.io import Raster, coordinates
from guided_sr.io.maps import Map
from guided_sr.sensor.grid import Grid, Window, overlap

# The surroundings that are kept, for a model's halo and the sensor's estimate.
_MARGIN_SAMPLES, _MARGIN_PIXELS = 32, 1024
_MARGIN_UNGUIDED = 2  # Samples beyond the guide would otherwise count as noise.


@dataclass(frozen=True)
class MapOptions:
    """The options of `upscale_file` that only maps take."""

    native_resolution: float | Sequence[float] | None
    grid: str | None
    window: Sequence[float] | None

    def __post_init__(self) -> None:
        if self.grid not in (None, "target", "guide"):
            raise InputError(f"grid must be 'target' or 'guide', not {self.grid!r}.")
        sizes = _numbers(0 if self.native_resolution is None else self.native_resolution)
        if not sizes or min(sizes) < 0:
            raise InputError(
                "native_resolution must be a pixel size in the map's unit, or one for each band, "
                f"not {self.native_resolution!r}."
            )
        box = _numbers((0, 0, 1, 1) if self.window is None else self.window)
        if len(box) != 4 or box[0] >= box[2] or box[1] >= box[3]:
            raise InputError(
                f"The window must be left, bottom, right and top, in that order, not {self.window}."
            )

    def refuse(self) -> None:
        """For files that lie on no map."""
        for name, value in vars(self).items():
            if value is not None and str(value) != "target":
                raise InputError(
                    f"--{name.replace('_', '-')} needs a target and a guide that are "
                    "georeferenced, and no --field-of-view. See --native-size and --scale."
                )


def restore(
    targets: Sequence[BandFile], guides: Sequence[Map], settings: Settings, options: MapOptions
) -> tuple[list[Part], Raster]:
    """Return the parts, and the result's header."""
    finest = min(targets, key=lambda target: pixel_size(target.image.grid))
    header = stacked_header(targets, finest, settings.unit)
    targets = [_beside(target, finest) for target in targets]
    extent = _union([target.image.grid for target in targets], finest.image.grid)
    for file in guides:
        for target in targets:
            _check_overlap(target, file.path.name, file.grid)
    guide = max((f.grid for f in guides), key=lambda g: geometry.ratio_of(extent, g), default=None)
    groups = grouped(targets, options.native_resolution)
    lattice, output = _grids(extent, groups, guide, settings.scale, options)
    as_stored = options.native_resolution is not None and not np.any(options.native_resolution)
    photos = MapGuide(guides, 0 if as_stored else None) if guides else None

    parts, notes = [], list(header.notes)
    for group in groups:
        (stored, native, _), names = group.sampling, header.label(group.bands)
        ratio = geometry.check_ratio(max(geometry.ratio_of(native, lattice), 1))
        if (needed := geometry.reach(output, native)) is None:
            raise InputError(f"The output lies outside {names}. Choose a window within all bands.")
        kept = native.padded(needed, max(_MARGIN_SAMPLES, math.ceil(_MARGIN_PIXELS / ratio)))
        if guide and options.grid == "guide":
            kept = overlap(
                kept, native.padded(geometry.reach(guide, native) or kept, _MARGIN_UNGUIDED)
            )
        grid = lattice.window(lattice.centred_in(native.window(kept)))
        own = _settings(group, kept, settings, header)
        own = geometry.shifted(own, grid, guide) if guide else own
        photo, unused = photos.on(grid, native) if photos else (None, "")
        found = Restoration(_cropped(group.sampling.samples(group.stored), kept), photo, own, grid)
        holes = group.stored if native != stored and not own.fills else None
        parts.append(Part(found, group.bands, output, holes))
        if native != stored:
            notes.append(
                f"{names}: stored at a pixel size of {pixel_size(stored):.4g}, and restored from "
                f"{pixel_size(native):.3g}. --native-resolution 0 takes the pixels as stored."
            )
        if unused:
            notes.append(f"{names}: not guided by {unused}, whose pixels are no finer.")
    return parts, replace(_described(header, lattice, output), notes=tuple(notes))


def _described(header: Raster, lattice: Grid, output: Grid) -> Raster:
    """Control points move with the pixels, but cannot follow them into another system."""
    if window := coordinates.offset_in(output, lattice):
        return replace(header.resampled(lattice.window(window)), grid=output)
    return replace(header.resampled(output.shape), grid=output, control=None, fitted=False)


def _beside(target: BandFile, finest: BandFile) -> BandFile:
    """Describe a file's place as the finest one's is described."""
    own, reference = target.image.grid, finest.image.grid
    _check_overlap(finest, target.path.name, own)
    grid = coordinates.in_frame_of(own, reference)
    if not (coordinates.same_crs(own, reference) and grid.parallel_to(reference)):
        raise InputError(
            f"{target.path.name} and {finest.path.name} have different coordinate systems or axes. "
            "Upscale each by itself, with --grid guide."
        )
    return target._replace(image=target.image._replace(grid=grid))


def _check_overlap(target: BandFile, name: str, grid: Grid) -> None:
    if geometry.reach(target.image.grid, coordinates.in_frame_of(grid, target.image.grid)) is None:
        raise InputError(
            f"{target.path.name} and {name} do not overlap on the map. Are they of the same scene?"
        )


def _union(grids: Sequence[Grid], finest: Grid) -> Grid:
    rows, columns = (
        slice(min(part.start for part in parts), max(part.stop for part in parts))
        for parts in zip(*map(finest.centred_in, grids), strict=True)
    )
    return finest.window((rows, columns))


def _grids(
    extent: Grid, groups: list[Group], guide: Grid | None, scale: float | None, options: MapOptions
) -> tuple[Grid, Grid]:
    """The pixels on which the bands are restored, along the target's axes, and the output's."""
    if guide and scale is None:  # The guide must be finer than the sensor, not than the file.
        step = min(pixel_size(group.sampling.native) for group in groups) / pixel_size(extent)
        extent = extent.resized(tuple(max(round(side / step), 1) for side in extent.shape))
    output = lattice = geometry.map_output(extent, guide, scale)
    if options.grid == "guide":
        if not guide or scale is not None:
            raise InputError("--grid guide needs a guide, and takes no --scale.")
        output = guide._replace(crs=guide.crs or extent.crs)
        if not coordinates.offset_in(output, lattice):
            ratio = min(math.ceil(geometry.ratio_of(extent, guide) - 0.01), geometry.MAX_RATIO)
            lattice = geometry.map_output(extent, None, ratio)
    if options.window is None:
        return lattice, output
    left, bottom, right, top = options.window
    box = Grid((1, 1), (right - left, 0, left, 0, bottom - top, top), output.crs)
    if (window := geometry.reach(box, output)) is None:
        raise InputError(
            f"The window lies outside the map, whose left, bottom, right and top are "
            f"{coordinates.bounds(output)}. Give it in those coordinates."
        )
    return lattice, output.window(window)


def _settings(group: Group, kept: Window, settings: Settings, header: Raster) -> Settings:
    """Weights are given on the stored pixels, and go where those go."""
    own = settings_for(group, settings, header)
    if own.confidence is None:
        return own
    weights = as_confidence(own.confidence, (*group.stored.grid.shape, header.values.shape[-1]))
    weights = weights[..., group.bands] if weights.shape[-1] > 1 else weights
    weights = group.sampling.samples(Image.of(weights, group.stored.grid)).read(kept)
    return replace(own, confidence=weights.clip(0, 1))


def _cropped(image: Image, window: Window) -> Image:
    grid = image.grid.window(window)
    return Image(
        grid, image.bands, lambda part: image.read(image.grid.centred_in(grid.window(part)))
    )


def _numbers(value: object) -> list[float]:
    """Its items, or none unless they are all finite numbers."""
    array = np.atleast_1d(np.array(value, object))
    numbers = all(isinstance(x, Real) and math.isfinite(x) for x in array)
    return [float(x) for x in array] if numbers else []

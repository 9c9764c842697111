"""`restore` for xarray: images by their dimensions' names, and grids by their coordinates."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from guided_sr.errors import InputError
from guided_sr.inference import cascade, coordinates, geometry
from guided_sr.inference.frames import Findings, Recipe, findings
from guided_sr.inference.image import Image
from guided_sr.inference.inputs import (
    as_confidence,
    as_guide,
    as_target,
    check_channels_last,
    check_real,
)
from guided_sr.inference.lazy import LazyFrame
from guided_sr.inference.settings import Settings, crosses_zero
from guided_sr.models.registry import NETWORKS
from guided_sr.sensor.grid import Grid

_BAND_NAMES = ("band", "bands", "channel", "channels", "c", "rgb", "wavelength", "variable")
# What describes the stored pixels, and would be false of the result.
_STALE = (
    *("_FillValue", "missing_value", "fill_value", "nodata", "nodatavals", "actual_range"),
    *("transform", "res", "resolution", "coordinates", "STATISTICS_"),
)


class _Stack(NamedTuple):
    """Floats with NaN where missing. Rows, columns and bands come first, then the frames."""

    array: xr.DataArray
    grid: Grid | None

    @property
    def frames(self) -> tuple[Hashable, ...]:
        return self.array.dims[3:]

    def image(self, grid: Grid, index: dict[Hashable, int]) -> Image:
        data = self.array.variable.isel(index, missing_dims="ignore").data
        return Image(grid, data.shape[2], data.__getitem__)


class LabelledRestoration:
    """A `Restoration` of each frame. Its images are `DataArray`s, and lazy if an input is.

    `blur`, `noise`, `sensor`, `alignment` and `verdict` are computed when first asked for.
    """

    def __init__(self, target: Any, guide: Any, settings: Settings) -> None:
        self._like = _labelled(target, "target")
        own = _stack(self._like, "target", np.float64)
        photo = None if guide is None else _guide_stack(guide, own)
        weights = None if settings.confidence is None else self._weights(settings.confidence, own)
        stacks = [own, photo, weights]
        self._own, self._photo, self._sizes = own, photo, _frame_sizes(stacks)
        self._lazy = any(x.array.chunks for x in stacks if x)
        if self._lazy:
            stacks = [x and x._replace(array=x.array.chunk()) for x in stacks]

        unit = settings.unit or _unit(own.array)
        settings = replace(settings, unit=unit, confidence=None, fill_holes=settings.fills)
        counts = isinstance(guide, xr.DataArray) and guide.dtype.kind in "iu"
        grid, guide_grid, recipe = self._place(settings, counts)
        settings.check_against(grid, own.array.shape[2], recipe.output)
        steps, self._output = (
            cascade.plan(grid, own.array.shape[2], recipe.output, settings),
            recipe.output,
        )
        if settings.model not in NETWORKS:  # A worker may not see the weight file.
            recipe = recipe._replace(settings=replace(recipe.settings, model=steps[0].model))

        self._frames: list[Any] = []
        for place in np.ndindex(*self._sizes.values()):
            index = dict(zip(self._sizes, place, strict=True))
            grids = zip(stacks, (grid, guide_grid, grid), strict=True)
            frame: Any = [x and x.image(where, index) for x, where in grids]
            self._frames.append(
                LazyFrame(recipe, steps, frame) if self._lazy else recipe.restoration(frame)
            )

    @cached_property
    def values(self) -> xr.DataArray:
        """The result, as float32, with the target's dimensions, name and attributes."""
        return self._image("values")

    @cached_property
    def uncertainty(self) -> xr.DataArray:
        """The half-width of a 90% interval about each of `values`."""
        return self._image("uncertainty")

    @cached_property
    def contribution(self) -> xr.DataArray:
        """`values` less the result that the same model gives with no guide."""
        return self._image("contribution")

    @property
    def blur(self) -> xr.DataArray:
        """For each frame and band, in target pixels."""
        return self._by_band([x.sensor.blur for x in self._findings])

    @property
    def noise(self) -> xr.DataArray:
        """For each frame and band, in the target's unit."""
        return self._by_band([x.sensor.noise for x in self._findings])

    @property
    def sensor(self) -> Any:
        """As for a `Restoration`; for a stack, a `DataArray` with one for each frame."""
        return self._by_frame([x.sensor for x in self._findings])

    @property
    def alignment(self) -> Any:
        """Likewise."""
        return self._by_frame([x.alignment for x in self._findings])

    @property
    def verdict(self) -> Any:
        """Likewise."""
        return self._by_frame([x.verdict for x in self._findings])

    def _place(self, settings: Settings, counts: bool) -> tuple[Grid, Any, Recipe]:
        """Return the grids of target and guide, and note which stack describes the output's."""
        own, photo, stacked = self._own, self._photo, bool(self._sizes)
        grid, theirs, self._frame_of = own.grid, photo and photo.grid, own if own.grid else None
        if grid and theirs and all(map(coordinates.counts_pixels, (grid, theirs))):
            grid = self._frame_of = None
        same_view = settings.field_of_view is None
        if grid and (not photo or (theirs and same_view)):
            output = geometry.map_output(grid, theirs, settings.scale)
            settings = geometry.shifted(settings, output, theirs) if theirs else settings
            return grid, theirs, Recipe(settings, output, True, counts, stacked)
        if not grid and theirs and same_view:
            grid, self._frame_of = theirs.resized(own.array.shape), photo
        grid = grid or Grid((own.array.shape[0], own.array.shape[1]))
        theirs = grid.resized((photo or own).array.shape)
        output = geometry.plain_output(
            own.image(grid, {}), photo and photo.image(theirs, {}), settings
        )
        return grid, theirs, Recipe(settings, output, False, counts, stacked)

    def _weights(self, confidence: Any, own: _Stack) -> _Stack:
        dims = own.array.dims
        if not isinstance(confidence, xr.DataArray):
            return _Stack(xr.DataArray(as_confidence(confidence, own.array.shape[:3])), None)
        if not set(dims[:2]) <= set(confidence.dims) <= set(dims):
            raise InputError(
                f"The confidence has the dimensions {confidence.dims}, and the target {dims}."
            )
        _check_paired(own.array, confidence, "confidence")
        array = _with_nan(confidence, "confidence", np.float32)
        array = array if dims[2] in array.dims else array.expand_dims(dims[2])
        return _Stack(array.transpose(*dims[:3], ...), None)

    def _image(self, field: str) -> xr.DataArray:
        own, photo, dims = self._own.array, self._photo, self._own.array.dims[:3]
        frames = [x.array(field) if self._lazy else getattr(x, field) for x in self._frames]
        data = (da if self._lazy else np).stack(frames)
        result = self._labelled(data.reshape(*self._sizes.values(), *data.shape[1:]), dims)
        result.name = own.name
        result.attrs = {k: x for k, x in own.attrs.items() if not str(k).startswith(_STALE)}
        if field != "values":  # Differences take a scale, but no offset.
            result.attrs.pop("add_offset", None)
        if self._frame_of:
            result = coordinates.located(result, dims[:2], self._output, self._frame_of.array)
            if photo and photo.grid and self._output.parallel_to(photo.grid):
                window = photo.grid.centred_in(self._output)
                if self._output.same_pixels(photo.grid.window(window)):
                    coordinates.adopt(result, dims[:2], photo.array, window)
        if dims[2] not in self._like.dims:
            result = result.squeeze(dims[2])
        return result.transpose(..., *self._like.dims).rio.write_nodata(np.nan, inplace=True)

    def _labelled(self, data: Any, last: tuple[Hashable, ...]) -> xr.DataArray:
        """Label frames, with every coordinate of the target that lies along no row or column."""
        own, dims = self._own.array, (*self._sizes, *last)
        along = set(dims) - set(own.dims[:2])
        coords = {name: x.variable for name, x in own.coords.items() if set(x.dims) <= along}
        if self._photo:
            guide = self._photo.array
            coords = {
                x: guide[x].variable for x in self._photo.frames if x in guide.coords
            } | coords
        return xr.DataArray(data, coords, dims)

    def _by_band(self, values: list[np.ndarray]) -> xr.DataArray:
        return self._labelled(
            np.reshape(values, (*self._sizes.values(), -1)), self._own.array.dims[2:3]
        )

    def _by_frame(self, values: list[Any]) -> Any:
        objects = np.fromiter(values, object).reshape(*self._sizes.values(), 1)[..., 0]
        return self._labelled(objects, ()) if self._sizes else values[0]

    @cached_property
    def _findings(self) -> list[Findings]:
        if self._lazy:
            return list(dask.compute(*(frame.findings() for frame in self._frames)))
        return [findings(frame) for frame in self._frames]


def _labelled(image: Any, role: str) -> xr.DataArray:
    """Name the dimensions of a plain array."""
    if isinstance(image, xr.Dataset):
        raise InputError(
            f"The {role} is a Dataset. Choose one of its variables, or make them bands with "
            "`.to_dataarray('band')`."
        )
    if isinstance(image, xr.DataArray):
        return image
    values = as_guide(image) if role == "guide" else as_target(image)
    array = xr.DataArray(values, dims=("y", "x", "band"))
    return array.squeeze("band") if np.ndim(image) == 2 else array


def _stack(array: xr.DataArray, role: str, dtype: type, frames: Any = None) -> _Stack:
    """Where `frames` are given, a dimension that is none of them is taken for the bands."""
    spatial: Any = coordinates.spatial_dims(array)
    if not spatial and array.ndim in (2, 3):  # Then they are in the order of a plain array.
        check_channels_last((*array.shape, 1)[:3], role)
        spatial, frames = array.dims[:2], ()
    if not spatial or not array.size:
        raise InputError(
            f"The {role} has the dimensions {dict(array.sizes)}. Its rows and columns must be "
            "named 'y' and 'x', or 'lat' and 'lon', and none may be empty."
        )
    others = [dim for dim in array.dims if dim not in spatial]
    bands = [dim for dim in others if str(dim).lower() in _BAND_NAMES]
    if frames is not None:
        bands = bands or [dim for dim in others if dim not in (*frames, "time")]
    if len(bands) > 1:
        raise InputError(
            f"Any of the {role}'s dimensions {bands} may be its bands. Name one 'band'."
        )
    grid, array = coordinates.grid_of(array, spatial, role), _with_nan(array, role, dtype)
    if not bands:
        bands = ["band" if "band" not in array.coords else "bands"]
        array = array.expand_dims(bands)
    return _Stack(array.transpose(*spatial, *bands, ...), grid)


def _guide_stack(guide: Any, target: _Stack) -> _Stack:
    """Its rows and columns run the way that the target's do."""
    array, grid = _stack(_labelled(guide, "guide"), "guide", np.float32, target.frames)
    if grid and target.grid:
        signs = np.sign(np.diag(grid.matrix) * np.diag(target.grid.matrix)).astype(int)
        array = array[:: signs[1], :: signs[0]]
        grid = coordinates.grid_of(array, array.dims[:2], "guide")
    own = dict.fromkeys(array.dims[:3], 0)
    theirs = dict.fromkeys(target.array.dims[:3], 0)
    _check_paired(target.array.isel(theirs), array.isel(own), "guide")
    return _Stack(array, grid)


def _with_nan(array: xr.DataArray, role: str, dtype: type) -> xr.DataArray:
    check_real(array.dtype, role)
    valid, nodata = np.isfinite(array.data), array.rio.nodata
    valid = valid if nodata is None else valid & (array.data != nodata)
    return array.copy(deep=False, data=np.where(valid, array.data.astype(dtype), np.nan))


def _check_paired(target: xr.DataArray, other: xr.DataArray, role: str) -> None:
    for dim in set(target.dims) & set(other.dims):
        labelled = dim in target.indexes and dim in other.indexes
        if target.sizes[dim] != other.sizes[dim] or (
            labelled and not target.indexes[dim].equals(other.indexes[dim])
        ):
            raise InputError(
                f"The target and the {role} differ along {dim!r}. Pair them first, as with "
                f"`{role}.reindex({dim}=target.{dim}, method='nearest')`."
            )


def _frame_sizes(stacks: list[_Stack | None]) -> dict[Hashable, int]:
    return {dim: x.array.sizes[dim] for x in stacks if x for dim in x.frames}


def _unit(array: xr.DataArray) -> Any:
    """CF's attribute, which rioxarray makes a tuple where bands differ, or such a coordinate."""
    given = array["units"].values if "units" in array.coords else array.attrs.get("units", "")
    units = [str(unit or "") for unit in np.ravel(given)]
    # After a selection of bands, a tuple no longer says which is which.
    return units if len(units) in (1, array.shape[2]) else max(units, key=crosses_zero)

"""The record that every reader returns and every writer takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError
from guided_sr.io import exif
from guided_sr.io.control import Control
from guided_sr.sensor.grid import Grid, Shape

MAX_VALUES = 2**28
"""The most values that a file may hold if it is read whole."""
MAX_SIDE = 200_000
"""The longest side of a georeferenced file, which is read by window."""


class Embedded(NamedTuple):
    """A camera's own photo, and where its metadata says that the measurement lies on it."""

    photo: "Raster"
    field_of_view: float | None = None
    shift: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Raster:
    """An image's values in their unit, with NaN where one is missing, and what its file says."""

    values: Float[np.ndarray, "h w bands"]
    dtype: np.dtype
    """The type that the file stores."""
    format: str = ""
    unit: str = ""
    nodata: float | None = None
    """The stored value that stands for a missing one."""
    scales: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()
    """Each band's value is the stored one times its scale plus its offset. Empty for none."""
    names: tuple[str | None, ...] = ()
    grid: Grid | None = None
    tags: dict[str, str] = field(default_factory=dict)
    exif: dict[int, Any] = field(default_factory=dict)
    embedded: Embedded | None = None
    units: tuple[str, ...] = ()
    """Each band's, where they differ. `unit` is then empty."""
    roles: tuple[str, ...] = ()
    """Each band's colour interpretation, such as `red`."""
    band_tags: tuple[dict[str, dict[str, str]], ...] = ()
    """Each band's metadata, such as its wavelength, by GDAL's domain."""
    control: Control | None = None
    fitted: bool = False
    """Whether the file has no transform, so that `grid` at most approximates `control`."""
    native_resolution: float | None = None
    """The sensor's pixel size in the map's unit, if the provider stores finer pixels."""
    notes: tuple[str, ...] = ()
    """What the reader assumed or had to leave out, in sentences for the user."""

    @property
    def peak(self) -> float | None:
        """The largest value of an integer type, and None for floats."""
        return float(np.iinfo(self.dtype).max) if self.dtype.kind in "iu" else None

    @property
    def counts(self) -> bool:
        """Whether the values are the stored integers themselves."""
        return bool(self.peak) and not self.scales

    def label(self, bands: Iterable[int]) -> str:
        """Name some bands for the user."""
        return ", ".join((self.names and self.names[b]) or f"band {b + 1}" for b in bands)

    def in_units(self, stored: np.ndarray) -> np.ndarray:
        """Apply each band's scale and offset."""
        return stored * self.scales + self.offsets if self.scales else stored

    def as_stored(self, values: np.ndarray, bands: tuple = ()) -> np.ndarray:
        """Undo `in_units`. `bands` indexes those that are given, if they are only some."""
        if not self.scales:
            return values
        return (values - np.array(self.offsets)[bands]) / np.array(self.scales)[bands]

    def resampled(self, onto: Grid | Shape) -> "Raster":
        """Describe the scene on other pixels: a grid along its own, or a shape for its area."""
        own = self.grid or Grid((self.values.shape[0], self.values.shape[1]))
        grid = onto if isinstance(onto, Grid) else own.resized(onto)
        grid = grid if self.grid else own.resized(grid.shape)
        to_new = np.linalg.solve(grid.matrix, own.matrix)
        return replace(
            self,
            values=placeholder(grid.shape, self.values.shape[-1]),
            grid=self.grid and grid,
            control=self.control and self.control.moved(to_new),
            exif=exif.scaled(self.exif, to_new[0, 0]),
            embedded=None,
        )


def placeholder(shape: tuple[int, ...], bands: int) -> Float[np.ndarray, "h w bands"]:
    """Values for a header: they have their shape, but are all NaN and take no memory."""
    return np.broadcast_to(np.float32(np.nan), (*shape, bands))


def as_values(stored: np.ndarray) -> Float[np.ndarray, "h w bands"]:
    """Return an array as floats that are wide enough to hold it, with a band axis."""
    if stored.ndim not in (2, 3) or not stored.size or stored.dtype.kind not in "biuf":
        raise InputError(f"it holds {stored.dtype} of shape {stored.shape}, which is no image")
    return np.atleast_3d(stored).astype(np.result_type(stored.dtype, np.float32))


def check_size(*shape: int) -> None:
    """Refuse an image by its header, before any memory is spent on it."""
    if math.prod(shape) > MAX_VALUES:
        sides = "x".join(map(str, shape))
        raise InputError(f"it holds {sides} values, and the limit is {MAX_VALUES:,}")

"""The result of upscaling a file."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from guided_sr._support.outputs import check_outputs
from guided_sr.alignment import Alignment
from guided_sr.errors import InputError
from guided_sr.inference.image import Pixels
from guided_sr.inference.parts import Part
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.survey import Survey
from guided_sr.io import Raster, bands
from guided_sr.io.alignment_file import save_motion
from guided_sr.io.provenance import Origin
from guided_sr.io.writing import DTYPES, write_image
from guided_sr.sensor.estimation import Sensor

StrPath = str | PathLike[str]
Progress = Callable[[float], object]

_WIDE = ("float64", "int32", "uint32")


@dataclass(frozen=True, eq=False)
class Upscaled:
    """A `Restoration` with its file's metadata. It is computed window by window as it is saved."""

    verdict: str
    """One line on what became of the guide."""
    inputs: tuple[Path, ...]
    parts: Sequence[Part]
    """One for each resolution among the target's bands."""
    _like: Raster
    _origin: Origin

    @cached_property
    def restoration(self) -> Restoration:
        """Of the bands at the first one's resolution: the whole image, or a part of a large map."""
        return self.parts[0].restoration.excerpt()

    def by_resolution(self) -> list["Upscaled"]:
        """Split the bands by the resolution at which they were measured."""
        if len(self.parts) == 1:
            return [self]
        return [
            replace(
                self,
                verdict=part.restoration.verdict,
                parts=[part._replace(bands=list(range(len(part.bands))))],
                _like=bands.chosen(self._like, part.bands),
            )
            for part in self.parts
        ]

    @cached_property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """Float32 in the target's unit, with NaN where it is missing. One band has no band axis."""
        return self._gathered("values")

    @cached_property
    def uncertainty(self) -> Float[np.ndarray, "H W *bands"]:
        """The half-width of a 90% interval about each of `values`."""
        return self._gathered("uncertainty")

    @property
    def sensor(self) -> Sensor:
        """The blur, the aliasing and the noise that are assumed."""
        sensor = np.empty((len(Sensor._fields), self.shape[-1]))
        for part in self.parts:
            sensor[:, part.bands] = part.restoration.sensor
        return Sensor(*sensor)

    @property
    def names(self) -> tuple[str | None, ...]:
        """Each band's, or None if it has none."""
        return self._like.names or (None,) * self.shape[-1]

    @property
    def label(self) -> str:
        """The bands' names in one line."""
        return self._like.label(range(self.shape[-1]))

    @property
    def blur(self) -> Float[np.ndarray, " bands"]:
        """In target pixels."""
        return self.sensor.blur

    @property
    def noise(self) -> Float[np.ndarray, " bands"]:
        """In the target's unit."""
        return self.sensor.noise

    @property
    def shape(self) -> tuple[int, ...]:
        """Height, width and bands."""
        return self._like.values.shape

    @property
    def unit(self) -> str:
        """The target's unit, or nothing if its file gave none."""
        return self._like.unit

    @property
    def alignment(self) -> Alignment | None:
        """What the search for the guide's place found, if there was one."""
        return self.parts[0].restoration.alignment

    @property
    def notes(self) -> list[str]:
        """What was assumed of the input."""
        return list(self._like.notes)

    def describe(self) -> str:
        """The verdict and the sensor: in one line, or in one more for each resolution."""
        if len(self.parts) == 1:
            return f"{self.verdict}; {self.sensor.describe(self.unit)}"
        lines = (f"  {each.label}: {each.describe()}" for each in self.by_resolution())
        return "\n".join([f"{len(self.parts)} resolutions", *lines])

    def save(
        self,
        path: StrPath,
        *,
        dtype: str | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Write a TIFF, PNG, `.npy` or CSV file. `dtype` may be `input`, for the target's own.

        `progress` is called after each window, with the share of the values that is done.
        """
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        if dtype in DTYPES and dtype != "input" and np.dtype(dtype).kind in "iu":
            self._check_range(np.dtype(dtype))
        wide = (self._like.dtype.name if dtype == "input" else dtype) in _WIDE
        blocks = self._blocks("values", np.float64 if wide else np.float32, progress)
        write_image(Path(path), self._like, blocks, dtype, self._origin.record)

    def save_uncertainty(
        self, path: StrPath, *, overwrite: bool = False, progress: Progress | None = None
    ) -> None:
        """Write `uncertainty` as float32, in a TIFF, `.npy` or CSV file."""
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        like = replace(self._like, nodata=None, scales=(), offsets=())
        record = self._origin.record | {"holds": "uncertainty"}
        blocks = self._blocks("uncertainty", np.float32, progress)
        write_image(Path(path), like, blocks, "float32", record)

    def preview(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Draw the result beside the measurement, bicubic and the guide. It holds no metadata."""
        from guided_sr.inference.preview import save_preview  # Matplotlib is slow to import.

        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        title = f"{self.inputs[0].name}: {self.verdict}".encode(errors="replace").decode()
        save_preview(self.restoration, title, self.unit, Path(path))

    def picture(self, path: StrPath, *, overwrite: bool = False, **style: Any) -> None:
        """Draw the result for a report, as PNG or JPEG. `style` takes the fields of `Style`."""
        from guided_sr.inference.depiction import save_picture  # Matplotlib is slow to import.

        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        name = self.inputs[0].name
        save_picture(self.parts, Path(path), style, self._like, name, self._origin.record)

    def save_alignment(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the guide's place and the sensor, for `load_motion` and a rig's other frames."""
        if not self.alignment or not self.alignment.estimate:
            raise InputError(f"{self.inputs[0]} gave no alignment to save: {self.verdict}.")
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        save_motion(self.alignment.motion, Path(path), self.sensor)

    def _check_range(self, dtype: np.dtype) -> None:
        """Clipping is for overshoot, and not for what was measured."""
        like, limits = self._like, np.iinfo(dtype)
        for part in () if np.can_cast(like.dtype, dtype) else self.parts:
            survey = Survey.of(part.restoration.measured)
            ends = np.rint(like.as_stored(np.array([survey.low, survey.high]), (part.bands,)))
            if (ends < limits.min).any() or (ends > limits.max).any():
                raise InputError(
                    f"{dtype} cannot hold the measured values, which run from {np.nanmin(ends):g} "
                    f"to {np.nanmax(ends):g}. Choose a wider --dtype."
                )

    def _blocks(
        self, field: str, dtype: type, progress: Progress | None = None
    ) -> Iterator[tuple[tuple, Pixels]]:
        done = 0
        for part in self.parts:
            for window, values in part.blocks(field, dtype):
                yield (*window, part.bands), values
                done += values.size
                if progress:
                    progress(done / math.prod(self.shape))

    def _gathered(self, field: str) -> np.ndarray:
        image = np.empty(self.shape, np.float32)
        for place, values in self._blocks(field, np.float32):
            image[place] = values
        return image[..., 0] if image.shape[-1] == 1 else image

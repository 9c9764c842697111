"""The result of upscaling a file."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from jaxtyping import Float

from guided_sr._support.outputs import check_outputs
from guided_sr.alignment import Alignment
from guided_sr.errors import InputError
from guided_sr.inference.image import Blocks
from guided_sr.inference.restoration import Restoration
from guided_sr.io import Raster
from guided_sr.io.alignment_file import save_motion
from guided_sr.io.provenance import Origin
from guided_sr.io.writing import write_image
from guided_sr.sensor.estimation import Sensor

StrPath = str | PathLike[str]

_WIDE = ("float64", "int32", "uint32")


@dataclass(frozen=True, eq=False)
class Upscaled:
    """A `Restoration` with its file's metadata. It is computed window by window as it is saved."""

    verdict: str
    """One line on what became of the guide."""
    inputs: tuple[Path, ...]
    _whole: Restoration
    _like: Raster
    _origin: Origin

    @classmethod
    def of(
        cls,
        found: Restoration,
        target: Raster,
        inputs: tuple[Path, ...],
        origin: Origin,
        verdict: str,
    ) -> "Upscaled":
        """Describe the result like its target."""
        like = target.resampled(found.grid if target.grid else found.shape)
        return cls(verdict or found.verdict, inputs, found, like, origin)

    @cached_property
    def restoration(self) -> Restoration:
        """Of the whole image, or of a part of a large map."""
        return self._whole.excerpt()

    @property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """Float32 in the target's unit, with NaN where it is missing. One band has no band axis."""
        return _squeezed(self._whole.values)

    @property
    def uncertainty(self) -> Float[np.ndarray, "H W *bands"]:
        """The half-width of a 90% interval about each of `values`."""
        return _squeezed(self._whole.uncertainty)

    @property
    def sensor(self) -> Sensor:
        """The blur, the aliasing and the noise that are assumed."""
        return self._whole.sensor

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
        return self._whole.alignment

    @property
    def notes(self) -> list[str]:
        """What was assumed of the input."""
        return list(self._like.notes)

    def save(self, path: StrPath, *, dtype: str | None = None, overwrite: bool = False) -> None:
        """Write a TIFF, PNG, `.npy` or CSV file. `dtype` may be `input`, for the target's own."""
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        found, wide = self._whole, (self._like.dtype.name if dtype == "input" else dtype) in _WIDE

        def blocks() -> Blocks:
            if found.held and not wide:  # It is kept, for a preview or a second format.
                yield found.grid.whole, found.values
            else:
                yield from found.blocks(dtype=np.float64 if wide else np.float32)

        write_image(Path(path), self._like, blocks(), dtype, self._origin.record)

    def save_uncertainty(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write `uncertainty` as float32, in a TIFF, `.npy` or CSV file."""
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        like = replace(self._like, nodata=None, scales=(), offsets=())
        record = self._origin.record | {"holds": "uncertainty"}
        write_image(Path(path), like, self._whole.blocks("uncertainty"), "float32", record)

    def preview(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Draw the result beside the measurement, bicubic and the guide. It holds no metadata."""
        from guided_sr.inference.preview import save_preview  # Matplotlib is slow to import.

        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        title = f"{self.inputs[0].name}: {self.verdict}".encode(errors="replace").decode()
        save_preview(self.restoration, title, self.unit, Path(path))

    def save_alignment(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the guide's place and the sensor, for `load_motion` and a rig's other frames."""
        if not self.alignment or not self.alignment.estimate:
            raise InputError(f"{self.inputs[0]} gave no alignment to save: {self.verdict}.")
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        save_motion(self.alignment.motion, Path(path), self.sensor)


def _squeezed(image: np.ndarray) -> np.ndarray:
    return image[..., 0] if image.shape[-1] == 1 else image

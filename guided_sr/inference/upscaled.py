"""The result of upscaling a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from jaxtyping import Float

from guided_sr._support.outputs import check_outputs
from guided_sr.alignment import Alignment
from guided_sr.errors import InputError
from guided_sr.inference.maps import MapBlocks
from guided_sr.inference.restoration import Restoration
from guided_sr.io import Raster
from guided_sr.io.alignment_file import save_motion
from guided_sr.io.gdal import Window
from guided_sr.io.provenance import Origin
from guided_sr.io.writing import write_image

StrPath = str | PathLike[str]


@dataclass(frozen=True, eq=False)
class Upscaled:
    """Computed when its values are first needed; a large map, block by block while it is saved."""

    restoration: Restoration
    """Of the whole image, or of the middle block of a large map."""
    verdict: str
    """One line on what became of the guide."""
    inputs: tuple[Path, ...]
    _like: Raster
    _blocks: Callable[[], Iterator[tuple[Window, np.ndarray]]]
    _origin: Origin = Origin({}, ())  # noqa: RUF009

    @classmethod
    def of(
        cls, restoration: Restoration, target: Raster, inputs: tuple[Path, ...], verdict: str = ""
    ) -> "Upscaled":
        """Wrap a result that is held whole."""
        height, width = restoration.shape

        def whole() -> Iterator[tuple[Window, np.ndarray]]:
            yield (slice(0, height), slice(0, width)), restoration.values

        like = target.resampled(restoration.shape)
        return cls(restoration, verdict or _verdict(restoration), inputs, like, whole)

    @classmethod
    def of_blocks(cls, blocks: MapBlocks, target: Raster, inputs: tuple[Path, ...]) -> "Upscaled":
        """Wrap a map, which need never be held whole."""
        middle = blocks.windows[len(blocks.windows) // 2]
        restoration, inner = blocks.restoration(middle)
        if len(blocks.windows) == 1 and np.isnan(restoration.target).all():
            raise InputError(f"{inputs[0]} has no valid pixel: every value is missing.")

        def each() -> Iterator[tuple[Window, np.ndarray]]:
            for window in blocks.windows:
                block, kept = (
                    (restoration, inner) if window == middle else blocks.restoration(window)
                )
                yield window, block.values[kept]

        verdict = _verdict(restoration)
        if restoration.guide is not None and not verdict.startswith("aligned"):
            verdict = "placed by the georeferencing"
        return cls(restoration, verdict, inputs, target.resampled(blocks.grid), each)

    @cached_property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """Float32 in the target's unit, with NaN where it is missing. One band has no band axis."""
        values = np.empty(self.shape, np.float32)
        for window, block in self._blocks():
            values[window] = block
        return values[..., 0] if values.shape[-1] == 1 else values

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
        return self.restoration.alignment

    @property
    def notes(self) -> list[str]:
        """What was assumed of the input."""
        return list(self._like.notes)

    def save(self, path: StrPath, *, dtype: str | None = None, overwrite: bool = False) -> None:
        """Write a TIFF, PNG, `.npy` or CSV file. `dtype` may be `input`, for the target's own."""
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        write_image(Path(path), self._like, self._blocks(), dtype, self._origin.record)

    def preview(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Draw the result beside the measurement, bicubic and the guide. It holds no metadata."""
        from guided_sr.inference.preview import save_preview  # Matplotlib is slow to import.

        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        title = f"{self.inputs[0].name}: {self.verdict}".encode(errors="replace").decode()
        save_preview(self.restoration, title, self.unit, Path(path))

    def save_alignment(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write where the guide was found, for `load_motion` to place a rig's other frames."""
        if not self.alignment or not self.alignment.estimate:
            raise InputError(f"{self.inputs[0]} gave no alignment to save: {self.verdict}.")
        check_outputs([Path(path)], self._origin.files, overwrite=overwrite)
        save_motion(self.alignment.motion, Path(path))


def _verdict(restoration: Restoration) -> str:
    found = restoration.alignment
    if found is None:
        given = restoration.guide is not None
        return "photo used as placed" if given else "no photo, upscaled without a guide"
    pixels = found.distance * restoration.shape[1] / restoration.target.shape[1]
    return {
        "moved": f"aligned, moved {pixels:.0f} px",
        "in place": "aligned, not moved",
        "ambiguous": "photo matches, but not clearly; not moved",
        "no match": "photo does not match, not used (see --field-of-view, --shift and --align)",
        "too small": "too small to align, photo used as placed",
    }[found.verdict]

"""The one path from a checked target and guide to a result."""

from functools import cached_property

import numpy as np
from jaxtyping import Float

from guided_sr.imaging import inpainting
from guided_sr.inference.grid import Shape, output_shape, same_aspect
from guided_sr.inference.placing import place
from guided_sr.inference.ratios import plan
from guided_sr.inference.settings import Noise, Settings
from guided_sr.inference.tiling import Tiling
from guided_sr.resample import WHOLE, Span
from guided_sr.sensor.noise import estimate_noise


class Restoration:
    """A target and its aligned guide. The result is computed when it is first asked for.

    Attributes:
        target: The measurement, with NaN where it is missing.
        guide: The photo on the target's frame; None if there is none, or if it does not match.
        alignment: What was found, or None if the guide was not searched.
        noise: The deviation that is assumed for each band, in the target's unit.
        shape: The result's height and width.
    """

    def __init__(
        self,
        target: Float[np.ndarray, "h w *bands"],
        guide: Float[np.ndarray, "H W channels"] | None,
        settings: Settings,
        lattice: tuple[Shape, tuple[Span, Span]] | None = None,
    ) -> None:
        self.target, self._fill_holes = target, settings.fill_holes
        bands = np.atleast_3d(target)
        self.shape, spans = lattice or (_shape(bands, guide, settings), (WHOLE, WHOLE))
        tiling = Tiling(settings.tile, settings.share_tiles)
        model, kind, coarse = settings.model, settings.degradation, (len(bands), bands.shape[1])
        self._plan = plan(model, kind, coarse, self.shape, tiling, spans, settings.precision)
        self.noise = _noise(bands, settings.noise)
        self._standard, self._offset, self._spread = _without_units(bands)
        self._missing = np.isnan(self._standard)
        if self._missing.any():
            self._standard = inpainting.fill(self._standard, ~self._missing)
        self.guide, self.alignment = (
            (None, None)
            if guide is None
            else place(self._standard, guide, settings, self._plan, georeferenced=bool(lattice))
        )

    @cached_property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """The result, as float32 in the target's unit."""
        return self._run(self.guide)

    @cached_property
    def contribution(self) -> Float[np.ndarray, "H W *bands"]:
        """`values` less the result that the same model gives with no guide."""
        return self.values - (self.values if self.guide is None else self._run(None))

    def _run(self, guide: np.ndarray | None) -> np.ndarray:
        values = self._plan(self._standard, guide, (self.noise / self._spread).astype(np.float32))
        values = values * self._spread.astype(np.float32)
        values += self._offset.astype(np.float32)
        if self._missing.any() and not self._fill_holes:
            values[self._footprints()] = np.nan
        return np.ascontiguousarray(values[..., 0] if self.target.ndim == 2 else values)

    def _footprints(self) -> np.ndarray:
        """The output pixels whose centres lie in a missing target pixel."""
        rows, columns = (
            (coarse * (start + (np.arange(fine) + 0.5) * (end - start) / fine)).astype(int)
            for fine, coarse, (start, end) in zip(
                self.shape, self._missing.shape, self._plan.spans, strict=False
            )
        )
        return self._missing.take(rows, 0, mode="clip").take(columns, 1, mode="clip")


def _shape(target: np.ndarray, guide: np.ndarray | None, settings: Settings) -> Shape:
    size, view = None if guide is None else guide.shape, settings.field_of_view
    if size and settings.motion and not view and not same_aspect(target.shape[:2], size):
        view = abs(settings.motion.linear)
    return output_shape(target.shape, size, settings.scale, view)


def _noise(target: np.ndarray, declared: Noise) -> Float[np.ndarray, " bands"]:
    if declared == "auto":
        return np.array([estimate_noise(band) for band in np.moveaxis(target, -1, 0)])
    return np.full(target.shape[-1], float(declared))


def _without_units(target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take off each band's offset and spread in double precision, so that they cost no detail."""
    valid = np.ma.masked_invalid(target)
    offset = valid.mean(axis=(0, 1), dtype=np.float64).filled(np.nan)
    spread = np.ptp(valid, axis=(0, 1)).filled(0)
    spread = np.where(spread > 0, spread, 1)
    return ((target - offset) / spread).astype(np.float32), offset, spread

"""The one path from a checked target and guide to a result."""

from functools import cached_property

import jax
import numpy as np
from jaxtyping import Float

from guided_sr import holes
from guided_sr.alignment import Alignment, Motion, align, warp
from guided_sr.inference.grid import Shape, output_shape, same_aspect
from guided_sr.inference.ratios import plan
from guided_sr.inference.settings import Settings
from guided_sr.noise import estimate_noise
from guided_sr.resample import WHOLE, Span


class Restoration:
    """A target and its aligned guide. The result is computed when it is first asked for.

    Attributes:
        target: The measurement, with NaN where it is missing.
        guide: The photo on the target's frame, or None.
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
        self.target, self.guide, self._fill_holes = target, guide, settings.fill_holes
        bands = np.atleast_3d(target)
        prior = None if guide is None else settings.prior(guide.shape[1])
        size, view = None if guide is None else guide.shape, settings.field_of_view
        if size and settings.motion and not view and not same_aspect(bands.shape[:2], size):
            view = abs(settings.motion.linear)
        self.shape, spans = lattice or (
            output_shape(bands.shape, size, settings.scale, view),
            (WHOLE, WHOLE),
        )
        coarse = (bands.shape[0], bands.shape[1])
        self._plan = plan(
            settings.model, settings.degradation, coarse, self.shape, settings.tile, spans
        )
        if settings.noise == "auto":
            self.noise = np.array([estimate_noise(band) for band in np.moveaxis(bands, -1, 0)])
        else:
            self.noise = np.full(bands.shape[-1], float(settings.noise))

        # Units are taken off in double precision, so that a large offset costs no detail.
        valid = np.ma.masked_invalid(bands)
        self._offset = valid.mean(axis=(0, 1), dtype=np.float64).filled(np.nan)
        spread = np.ptp(valid, axis=(0, 1)).filled(0)
        self._spread = np.where(spread > 0, spread, 1)
        self._standard = ((bands - self._offset) / self._spread).astype(np.float32)
        self._missing = np.isnan(self._standard)
        if self._missing.any():
            self._standard = np.asarray(jax.jit(holes.fill)(self._standard, ~self._missing))

        self.alignment: Alignment | None = None
        if guide is None:
            return
        if settings.align == "auto" and not settings.motion and self._plan.uses_guide:
            # A lattice comes from georeferencing, which leaves no doubt about the field of view.
            seen = self._plan.on_target(guide, guide.shape[:2])
            self.alignment = align(self._standard, seen, Motion() if lattice else prior)
            prior = self.alignment.motion if self.alignment.verdict == "moved" else prior
        if prior:
            self.guide = warp(guide, prior, self.shape)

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

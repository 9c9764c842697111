"""The one path from a checked target and guide to a result."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError
from guided_sr.inference import cascade
from guided_sr.inference.geometry import plain_output
from guided_sr.inference.image import Image, Pixels, Survey, gather
from guided_sr.inference.inputs import as_confidence
from guided_sr.inference.passes import passes
from guided_sr.inference.problem import Problem
from guided_sr.inference.registration import register, verdict
from guided_sr.inference.settings import Settings
from guided_sr.inference.windows import Tiling
from guided_sr.models.model import standardisation
from guided_sr.sensor.estimation import Sensor, estimate_sensor
from guided_sr.sensor.grid import Grid, Window
from guided_sr.sensor.observation import Observation

TOF_SCALE = 8
_EXCERPT_SIDES = (48, 1024, 2816)  # The least and the most in target pixels; the most in output's.


class Restoration:
    """A target, its registered guide and its sensor. Each result is computed when first asked for.

    Attributes:
        alignment: What was found, or None if the guide was not searched.
        verdict: One line on what became of the guide.
        grid: The result's pixels.
        shape: Their height and width.
    """

    def __init__(
        self,
        target: np.ndarray | Image,
        guide: np.ndarray | Image | None,
        settings: Settings,
        output: Grid | None = None,
    ) -> None:
        self._one_band = isinstance(target, np.ndarray) and target.ndim == 2
        target = target if isinstance(target, Image) else Image.of(np.atleast_3d(target))
        guide = Image.of(guide, target.grid) if isinstance(guide, np.ndarray) else guide
        self._target, self._settings = target, settings
        self.grid = output or plain_output(target, guide, settings)
        self.shape, self._ratio = self.grid.shape, self.grid.shape[0] / target.grid.shape[0]
        settings.check_against(target, self.grid)
        self._passes = passes(settings.model, target.grid.shape, self.shape, settings.precision)
        self._samples, network = target.grid, self._passes[0].network
        if settings.degradation == "tof" and network.models_sensor and self._ratio < TOF_SCALE - 1:
            # Such edges lie several pixels off. Among coarser samples, that is within reach.
            self._samples = target.grid.resized(tuple(-(-side // TOF_SCALE) for side in self.shape))
            self._passes = passes(
                settings.model, self._samples.shape, self.shape, settings.precision
            )

        self._confidence = None
        if settings.confidence is not None:
            self._confidence = as_confidence(
                settings.confidence, (*target.grid.shape, target.bands)
            )
        self._fills = settings.fill_holes or self._confidence is not None
        self._survey = Survey(target._replace(read=self._trusted))
        if np.isnan(self._survey.low).all():
            raise InputError("The target has no valid pixel: every value is missing.")
        self._guide, self.alignment = guide, None
        if guide and network.interpolation is None:
            self._guide, self.alignment = register(
                self._survey, guide, self.grid, settings, georeferenced=output is not None
            )
        self.verdict = verdict(
            self.alignment, self._ratio, guided=bool(self._guide), georeferenced=output is not None
        )

    @cached_property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """The result, as float32 in the target's unit."""
        return self._gathered(self.blocks())

    @cached_property
    def uncertainty(self) -> Float[np.ndarray, "H W *bands"]:
        """The half-width of a 90% interval about each of `values`, in the target's unit."""
        return self._gathered(self.blocks("uncertainty"))

    @cached_property
    def contribution(self) -> Float[np.ndarray, "H W *bands"]:
        """`values` less the result that the same model gives for that sensor with no guide."""
        return self.values - (
            self._gathered(self.blocks(guided=False)) if self._guide else self.values
        )

    @property
    def target(self) -> Float[np.ndarray, "h w *bands"]:
        """The measurement, with NaN where it is missing."""
        return self._shaped(self._target.whole())

    @property
    def guide(self) -> Float[np.ndarray, "H W channels"] | None:
        """The photo on the target's frame; None if there is none, or if it does not match."""
        return self._guide.whole() if self._guide else None

    @property
    def blur(self) -> Float[np.ndarray, " bands"]:
        """The width of the Gaussian PSF that is assumed for each band, in target pixels."""
        return self.sensor.blur

    @property
    def noise(self) -> Float[np.ndarray, " bands"]:
        """The standard deviation that is assumed for each band, in the target's unit."""
        return self.sensor.noise

    @cached_property
    def sensor(self) -> Sensor:
        """The blur, the aliasing and the noise, as declared or else as estimated."""

        def estimate() -> Sensor:
            area = self._target.grid.window(self._excerpt)
            pixels = self.grid.window(self.grid.centred_in(area)).shape
            guide = self._guide and self._guide.resampled(area.resized(pixels))
            return estimate_sensor(self._trusted(self._excerpt), guide and guide.whole())

        return self._settings.sensor(self._target.bands, estimate)

    def blocks(
        self, field: str = "values", *, guided: bool = True, dtype: type = np.float32
    ) -> Iterator[tuple[Window, Pixels]]:
        """Yield `values` or `uncertainty` window by window, so that it need never be held whole."""
        network, grid = self._passes[0].network, self._target.grid
        if field == "uncertainty" and not network.models_sensor:
            raise InputError("This model predicts no uncertainty. The default model does.")
        settings, (mean, deviation) = self._settings, self._statistics
        tiling = Tiling(settings.tile, settings.share_tiles)
        stream = cascade.restore(self._passes, self._problem(guided), self.grid, tiling, field)
        for window, standard in stream:
            values = standard * deviation.astype(dtype)
            if field == "values":
                values += mean.astype(dtype)
                values.clip(*self._bounds.astype(dtype), out=values)
            if self._survey.holes and not self._fills:
                part = self.grid.window(window)
                under = self._target.part(grid.padded(grid.centred_in(part), 1))
                values[np.isnan(under.whole())[part.nearest_in(under.grid)]] = np.nan
            yield window, values

    def excerpt(self) -> "Restoration":
        """Itself or, for a map that is too large to hold, a well-filled part of it."""
        if (
            self._survey.sample.shape[:2] == self._target.grid.shape
            and np.prod(self.shape) <= _EXCERPT_SIDES[-1] ** 2
        ):
            return self
        target = self._target.part(self._excerpt)
        window = self.grid.padded(self.grid.centred_in(target.grid), 0)
        guide = self._guide and self._guide.resampled(self.grid).part(window)
        confidence = None if self._confidence is None else self._confidence[self._excerpt]
        placed = {"align": "none", "motion": None, "shift": None, "field_of_view": None}
        settings = replace(self._settings, confidence=confidence, **placed)  # type: ignore[arg-type]
        part = Restoration(target, guide, settings, self.grid.window(window))
        part.sensor, part.alignment = self.sensor, self.alignment
        return part

    def _trusted(self, window: Window) -> Pixels:
        values, confidence = self._target.read(window), self._confidence
        return values if confidence is None else np.where(confidence[window] > 0, values, np.nan)

    @cached_property
    def _excerpt(self) -> Window:
        least, most, output = _EXCERPT_SIDES
        side = np.clip(output / self._ratio, least, most)
        return self._survey.fullest_window(int(side))

    @cached_property
    def _statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """In double precision, so that an offset costs no detail."""
        survey, parts = self._survey, []
        for window in itertools.chain(*survey.blocks()):
            block = survey.filled(window).astype(float)
            parts.append([*standardisation(block), np.full((1, 1, block.shape[-1]), block.size)])
        means, deviations, sizes = np.swapaxes(parts, 0, 1)[:, :, 0, 0]
        mean = means[0] + np.average(means - means[0], 0, sizes)
        variance = np.average(deviations**2 + (means - mean) ** 2, 0, sizes)
        return np.where(np.isnan(survey.low), np.nan, mean), np.sqrt(variance)

    @cached_property
    def _bounds(self) -> Float[np.ndarray, "2 bands"]:
        network, settings = self._passes[0].network, self._settings
        bounds = np.repeat([[-np.inf], [np.inf]], self._target.bands, axis=1)
        # Weights for an ideal sensor, under a named kind, compute what they always have.
        if (
            settings.bounds is None
            and network.consistent
            and (network.models_sensor or settings.estimates)
        ):
            bounds[0, self._survey.low >= 0] = 0
        for row, bound in zip(bounds, settings.bounds or (), strict=False):
            row[:] = row if bound is None else bound
        return bounds

    def _problem(self, guided: bool) -> Problem:
        model, survey, (mean, deviation) = self._passes[0], self._survey, self._statistics
        offset, divisor = np.nan_to_num(mean), np.where(deviation > 0, deviation, 1)

        def standardised(window: Window) -> Pixels:
            return ((survey.filled(window) - offset) / divisor).astype(np.float32)

        def weights(window: Window) -> Pixels:
            known = np.isfinite(self._target.read(window)).astype(np.float32)
            return known if self._confidence is None else known * self._confidence[window]

        target = self._target._replace(read=standardised)
        weighted = model.network.models_sensor and (survey.holes or self._confidence is not None)
        sensor = Sensor.ideal(target.bands) if model.network.interpolation else self.sensor
        declared = Observation(
            np.empty(0),
            None,
            self._settings.operator(sensor, model.network.scale, self._ratio),
            noise=np.float32(sensor.noise / divisor),
            bounds=tuple(np.float32((self._bounds - offset) / divisor)),  # type: ignore[arg-type]
        )
        held = target.grid.whole if survey.sample.shape[:2] == target.grid.shape else self._excerpt
        scene = model.scene(declared._replace(target=target.read(held)))
        guide = self._guide if guided else None
        known = target._replace(read=weights) if weighted else None
        problem = Problem(target, guide, known, declared, scene)
        return (problem.with_guided_fill() if self._fills else problem).reduced(self._samples)

    def _gathered(self, blocks: Iterator[tuple[Window, Pixels]]) -> np.ndarray:
        return self._shaped(gather(blocks, (*self.shape, self._target.bands)))

    def _shaped(self, image: Pixels) -> np.ndarray:
        return image[..., 0] if self._one_band else image

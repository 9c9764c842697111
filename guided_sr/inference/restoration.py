"""The one path from a checked target and guide to a result."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError
from guided_sr.inference import cascade
from guided_sr.inference.geometry import plain_output
from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.inference.measurement import Measurement
from guided_sr.inference.passes import passes
from guided_sr.inference.problem import Problem
from guided_sr.inference.registration import register, verdict
from guided_sr.inference.settings import Settings
from guided_sr.inference.windows import Tiling
from guided_sr.models.model import Scene
from guided_sr.sensor.estimation import Sensor, estimate_sensor
from guided_sr.sensor.grid import Grid, Window
from guided_sr.sensor.observation import Observation

_TOF_SCALE = 8
_EXCERPT_SIDES = (48, 1024)  # The least and the most, in target pixels.
_EXCERPT_OUTPUT_SIDE = 2816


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
        self.grid = output or plain_output(target, guide, settings)
        self.shape, self._ratio = self.grid.shape, self.grid.shape[0] / target.grid.shape[0]
        settings.check_against(target, self.grid)
        self._settings, self._samples = settings, target.grid
        self._fills = settings.fill_holes or settings.confidence is not None
        choose = partial(passes, settings.model, output=self.shape, precision=settings.precision)
        self._passes = choose(target.grid.shape)
        network = self._passes[0].network
        if settings.degradation == "tof" and network.models_sensor and self._ratio < _TOF_SCALE - 1:
            # Such edges lie several pixels off. Among coarser samples, that is within reach.
            self._samples = target.grid.resized(tuple(-(-n // _TOF_SCALE) for n in self.shape))
            self._passes = choose(self._samples.shape)

        self._measurement = Measurement(target, settings.confidence)
        self._guide, self.alignment, on_map = guide, None, output is not None
        if guide and not network.interpolation:
            survey = self._measurement.survey
            self._guide, self.alignment = register(survey, guide, self.grid, settings, on_map)
        self.verdict = verdict(self.alignment, self._ratio, bool(self._guide), on_map)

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
        unguided = self._gathered(self.blocks(guided=False)) if self._guide else self.values
        return self.values - unguided

    @property
    def target(self) -> Float[np.ndarray, "h w *bands"]:
        """The measurement, with NaN where it is missing."""
        return self._shaped(self._measurement.image.whole())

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
        target = self._measurement.survey.image

        def estimate() -> Sensor:
            part = target.part(self._excerpt)
            fine = part.grid.resized(self.grid.window(self.grid.centred_in(part.grid)).shape)
            return estimate_sensor(
                part.whole(), self._guide and self._guide.resampled(fine).whole()
            )

        ignored = self._passes[0].network.interpolation
        return (
            Sensor.ideal(target.bands) if ignored else self._settings.sensor(target.bands, estimate)
        )

    def blocks(
        self, field: str = "values", *, guided: bool = True, dtype: type = np.float32
    ) -> Iterator[tuple[Window, Pixels]]:
        """Yield `values` or `uncertainty` window by window, so that it need never be held whole."""
        if field == "uncertainty" and not self._passes[0].network.models_sensor:
            raise InputError("This model predicts no uncertainty. The default model does.")
        mean, deviation = self._measurement.statistics
        tiling = Tiling(self._settings.tile, self._settings.share_tiles)
        stream = cascade.restore(self._passes, self._problem(guided), self.grid, tiling, field)
        for window, standard in stream:
            values: Pixels = standard * deviation.astype(dtype)
            if field == "values":
                values += mean.astype(dtype)
                values.clip(*self._bounds.astype(dtype), out=values)
            if self._measurement.survey.holes and not self._fills:
                values[self._measurement.missing(self.grid.window(window))] = np.nan
            yield window, values

    @property
    def held(self) -> bool:
        """Whether the result is small enough to be kept whole."""
        return self._measurement.survey.held and math.prod(self.shape) <= _EXCERPT_OUTPUT_SIDE**2

    def excerpt(self) -> "Restoration":
        """Itself or, for an image that is too large to hold, a well-filled part of it."""
        if self.held:
            return self
        measurement, window = self._measurement, self._excerpt
        target = measurement.image.part(window)
        fine = self.grid.padded(self.grid.centred_in(target.grid), 0)
        guide = self._guide and self._guide.resampled(self.grid).part(fine)
        confidence = None if measurement.confidence is None else measurement.confidence[window]
        settings = replace(
            self._settings,
            confidence=confidence,
            align="none",
            motion=None,
            shift=None,
            field_of_view=None,
        )
        part = Restoration(target, guide, settings, self.grid.window(fine))
        part.sensor, part.alignment, part.verdict = self.sensor, self.alignment, self.verdict
        return part

    @cached_property
    def _excerpt(self) -> Window:
        side = np.clip(_EXCERPT_OUTPUT_SIDE / self._ratio, *_EXCERPT_SIDES)
        return self._measurement.survey.fullest_window(int(side))

    @cached_property
    def _bounds(self) -> Float[np.ndarray, "2 bands"]:
        return self._settings.band_bounds(self._passes[0].network, self._measurement.survey.low)

    def _problem(self, guided: bool) -> Problem:
        model, measurement = self._passes[0], self._measurement
        target, (low, high) = measurement.standardised, measurement.standardise(self._bounds)
        sensor = self._settings.operator(self.sensor, model.network.scale, self._ratio)
        noise = measurement.standardise(self.noise, centre=False)
        declared = Observation(np.empty(0), None, sensor, noise=noise, bounds=(low, high))
        scene = Scene({})
        if not model.network.local:
            window = target.grid.whole if measurement.survey.held else self._excerpt
            scene = model.scene(declared._replace(target=target.read(window)))
        problem = Problem(
            target,
            self._guide if guided else None,
            measurement.weights if model.network.models_sensor else None,
            declared,
            scene,
        )
        return (problem.with_guided_fill() if self._fills else problem).reduced(self._samples)

    def _gathered(self, blocks: Iterator[tuple[Window, Pixels]]) -> np.ndarray:
        return self._shaped(gather(blocks, (*self.shape, self._measurement.image.bands)))

    def _shaped(self, image: Pixels) -> np.ndarray:
        return image[..., 0] if self._one_band else image

"""The one path from a checked target and guide to a result."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from guided_sr._support.outputs import check_outputs
from guided_sr.errors import InputError
from guided_sr.inference import cascade
from guided_sr.inference.geometry import plain_output
from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.inference.inputs import as_confidence
from guided_sr.inference.measurement import Measurement
from guided_sr.inference.problem import Problem
from guided_sr.inference.registration import register, verdict
from guided_sr.inference.settings import Settings
from guided_sr.inference.survey import Survey
from guided_sr.models.model import Model, Scene
from guided_sr.sensor.estimation import Sensor, estimate_sensor
from guided_sr.sensor.grid import Grid, Window
from guided_sr.sensor.observation import Observation

_MIN_GUIDED_SAMPLES, _MIN_GUIDED_SHARE = 256, 0.2  # With less of both, the target is judged alone.
_EXCERPT_SIDES = (48, 1024)  # The least and the most, in target pixels.
_EXCERPT_OUTPUT_SIDE = 2816


class Restoration:
    """A target, its registered guide and its sensor. Each result is computed when first asked for.

    Attributes:
        alignment: What was found, or None if the guide was not searched.
        verdict: One line on what became of the guide.
        grid: The result's pixels.
        shape: Their height and width.
        settings: The options that were given.
        measured: The target with its grid, and NaN where it is missing or has no confidence.
        rejected_guide: A guide that did not match, as it was given.
    """

    def __init__(
        self,
        target: np.ndarray | Image | Measurement,
        guide: np.ndarray | Image | None,
        settings: Settings,
        output: Grid | None = None,
    ) -> None:
        self._one_band = isinstance(target, np.ndarray) and target.ndim == 2
        target = Image.of(np.atleast_3d(target)) if isinstance(target, np.ndarray) else target
        image = target.image if isinstance(target, Measurement) else target
        guide = Image.of(guide) if isinstance(guide, np.ndarray) else guide
        if guide and not output:  # The two show one view.
            guide = guide._replace(grid=image.grid.resized(guide.grid.shape))
        self.grid, self.settings = output or plain_output(image, guide, settings), settings
        self.shape, self._ratio = self.grid.shape, self.grid.shape[0] / image.grid.shape[0]
        settings.check_against(image.grid, image.bands, self.grid)
        self._passes = cascade.plan(image.grid, image.bands, self.grid, settings)
        self._model, self._bands = self._passes[0].model, image.bands

        self._measurement = target if isinstance(target, Measurement) else self._surveyed(target)
        self.measured = self._measurement.trusted
        self._guide, self.alignment, on_map = guide, None, output is not None
        if guide and not self._model.network.interpolation:
            filled = self._measurement.filled
            self._guide, self.alignment = register(filled, guide, self.grid, settings, on_map)
        self.rejected_guide, self._given = None if self._guide else guide, guide
        self.verdict = verdict(self.alignment, self._ratio, bool(self._guide), on_map)
        if guide and self._model.network.interpolation:
            self.verdict = "photo not used by this model"

    @cached_property
    def values(self) -> Float[np.ndarray, "H W *bands"]:
        """The result, as float32 in the target's unit."""
        return self._shaped(self.part(self.grid.whole))

    @cached_property
    def uncertainty(self) -> Float[np.ndarray, "H W *bands"]:
        """The half-width of a 90% interval about each of `values`, in the target's unit."""
        return self._shaped(self.part(self.grid.whole, "uncertainty"))

    @cached_property
    def contribution(self) -> Float[np.ndarray, "H W *bands"]:
        """`values` less the result that the same model gives for that sensor with no guide."""
        if not self._guide:
            return self.values - self.values
        return self.values - self._shaped(self.part(self.grid.whole, guided=False))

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

        if self._model.network.interpolation:
            return Sensor.ideal(self._bands)
        return self.settings.sensor(self._bands, self._estimated)

    @cached_property
    def scene(self) -> Scene:
        """The statistics of the whole target that the network takes, if it takes any."""
        if self._model.network.local:
            return Scene({})
        target = self._measurement.standardised
        window = target.grid.whole if self._measurement.survey.held else self._excerpt
        return self._model.scene(self._declared._replace(target=target.read(window)))

    def picture(self, path: str | PathLike[str], *, overwrite: bool = False, **style: Any) -> None:
        """Draw the result for a report, as PNG or JPEG. `style` takes the fields of `Style`."""
        from guided_sr.inference.depiction import (
            save_array_picture,
        )  # Matplotlib is slow to import.

        check_outputs([Path(path)], [], overwrite=overwrite)
        save_array_picture(self, Path(path), style)

    def blocks(
        self,
        field: str = "values",
        *,
        within: Window | None = None,
        guided: bool = True,
        dtype: type = np.float32,
    ) -> Iterator[tuple[Window, Pixels]]:
        """Yield `values` or `uncertainty` window by window, so that it need never be held whole.

        `within` limits that to some rows and columns, which come out as they do in the whole.
        """
        check_field(self._model, field)
        measurement, within = self._measurement, within or self.grid.whole
        problem = self._problem(guided)
        for window, standard in cascade.restore(
            self._passes, problem, within, field, self.settings
        ):
            values: Pixels = standard * measurement.survey.deviation.astype(dtype)
            if field == "values":
                values += measurement.survey.mean.astype(dtype)
                values.clip(*self._bounds.astype(dtype), out=values)
            if problem.mask:
                values[measurement.missing(self.grid.window(window))] = np.nan
            yield window, values

    def part(self, window: Window, field: str = "values", *, guided: bool = True) -> Pixels:
        """The `blocks` within a window, put together."""
        return gather(self.blocks(field, within=window, guided=guided), window, self._bands)

    @property
    def held(self) -> bool:
        """Whether the result is small enough to be kept whole."""
        return self._measurement.survey.held and math.prod(self.shape) <= _EXCERPT_OUTPUT_SIDE**2

    def excerpt(self) -> "Restoration":
        """Itself or, for an image that is too large to hold, a well-filled part of it."""
        if self.held:
            return self
        image, confidence = self._measurement.image, self._measurement.confidence
        target = Measurement(
            image.part(self._excerpt), confidence and confidence.part(self._excerpt)
        )
        fine = self.grid.under(target.image.grid)
        guide = self._guide and self._guide.resampled(self.grid).part(fine)
        settings = replace(self.settings, align="none", motion=None, shift=None, field_of_view=None)
        part = Restoration(target, guide, settings, self.grid.window(fine))
        part.sensor, part.alignment, part.verdict = self.sensor, self.alignment, self.verdict
        return part

    def _estimated(self) -> Sensor:
        part, guide, given = self.measured.part(self._excerpt), self._guide, self._given
        samples, placed = part.whole(), self.settings.field_of_view or self.settings.motion
        if guide and given and given.gaps is not None and not placed:
            # Where the guide is only a smooth fill, the target's texture would pass for noise.
            gaps = Image.of(given.gaps[..., None].astype(np.float32), given.grid)
            seen = np.where(gaps.resampled(part.grid, "area").whole() < 0.5, samples, np.nan)
            guided, valid = (np.isfinite(x).any(axis=-1).sum() for x in (seen, samples))
            enough = guided >= min(_MIN_GUIDED_SAMPLES, _MIN_GUIDED_SHARE * valid)
            samples, guide = (seen, guide) if enough else (samples, None)
        fine = part.grid.resized(self.grid.window(self.grid.centred_in(part.grid)).shape)
        return estimate_sensor(samples, guide and guide.resampled(fine).whole())

    @cached_property
    def _excerpt(self) -> Window:
        return excerpt_window(self._measurement.survey, self._ratio)

    @cached_property
    def _bounds(self) -> Float[np.ndarray, "2 bands"]:
        return self.settings.band_bounds(self._model.network, self._measurement.survey)

    @cached_property
    def _declared(self) -> Observation:
        low, high = self._measurement.standardise(self._bounds)
        sensor = self.settings.operator(self.sensor, self._model.network.scale, self._ratio)
        noise = self._measurement.standardise(self.noise, centre=False)
        return Observation(np.empty(0), None, sensor, noise=noise, bounds=(low, high))

    def _problem(self, guided: bool) -> Problem:
        measurement, fills = self._measurement, self.settings.fills
        problem = Problem(
            measurement.standardised,
            self._guide if guided else None,
            measurement.weights if self._model.network.models_sensor else None,
            self._declared,
            self.scene,
            measurement.all_missing if measurement.survey.holes and not fills else None,
        )
        return (problem.with_guided_fill() if fills else problem).reduced(self._passes[0].samples)

    def _surveyed(self, target: Image) -> Measurement:
        given, shape = self.settings.confidence, (*target.grid.shape, target.bands)
        confidence = None if given is None else Image.of(as_confidence(given, shape), target.grid)
        measurement = Measurement(target, confidence)
        check_any_valid(measurement.survey)
        return measurement

    def _shaped(self, image: Pixels) -> np.ndarray:
        return image[..., 0] if self._one_band else image


def excerpt_window(target: Survey, ratio: float) -> Window:
    """The samples that stand for a large target, as when its sensor is estimated."""
    return target.fullest_window(int(np.clip(_EXCERPT_OUTPUT_SIDE / ratio, *_EXCERPT_SIDES)))


def check_any_valid(target: Survey) -> None:
    """Refuse a target that holds nothing."""
    if np.isnan(target.low).all():
        raise InputError("The target has no valid pixel: every value is missing or has no weight.")


def check_field(model: Model, field: str) -> None:
    """Refuse what a model does not predict."""
    if field == "uncertainty" and not model.network.models_sensor:
        raise InputError("This model predicts no uncertainty. The default model does.")

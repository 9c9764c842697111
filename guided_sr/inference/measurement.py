"""A target with its weights, as a model is to see it: standardised, and with its holes filled."""

import itertools
from functools import cached_property

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr.errors import InputError
from guided_sr.inference.image import Image, Pixels, Survey
from guided_sr.inference.inputs import as_confidence
from guided_sr.models.model import standardisation
from guided_sr.sensor.grid import Grid, Window

ByBand = Float[np.ndarray, " bands"]


class Measurement:
    """A target that has been surveyed.

    Attributes:
        image: The target as it was given, with NaN where it is missing.
        survey: Of the target without the samples that have no confidence.
    """

    def __init__(self, image: Image, confidence: ArrayLike | None) -> None:
        self.image, shape = image, (*image.grid.shape, image.bands)
        self.confidence = None if confidence is None else as_confidence(confidence, shape)
        self.survey = Survey(image._replace(read=self._trusted))
        if np.isnan(self.survey.low).all():
            raise InputError("The target has no valid pixel: every value is missing.")

    @cached_property
    def statistics(self) -> tuple[ByBand, ByBand]:
        """Each band's mean and standard deviation, in double precision to spare its detail."""
        parts = []
        for window in itertools.chain(*self.survey.blocks()):
            block = self.survey.filled(window).astype(float)
            parts.append([*standardisation(block), np.full((1, 1, block.shape[-1]), block.size)])
        means, deviations, sizes = np.swapaxes(parts, 0, 1)[:, :, 0, 0]
        mean = means[0] + np.average(means - means[0], 0, sizes)
        variance = np.average(deviations**2 + (means - mean) ** 2, 0, sizes)
        return np.where(np.isnan(self.survey.low), np.nan, mean), np.sqrt(variance)

    def standardise(self, values: np.ndarray, *, centre: bool = True) -> np.ndarray:
        """Take the unit off values or, without `centre`, off differences."""
        mean, deviation = self.statistics
        scaled = (values - centre * np.nan_to_num(mean)) / np.where(deviation > 0, deviation, 1)
        return scaled.astype(np.float32)

    @property
    def standardised(self) -> Image:
        return self.image._replace(read=lambda window: self.standardise(self.survey.filled(window)))

    @property
    def weights(self) -> Image | None:
        """None if they are all 1."""
        uniform = self.confidence is None and not self.survey.holes
        return None if uniform else self.image._replace(read=self._weights)

    def missing(self, fine: Grid) -> np.ndarray:
        """Which pixels of a finer grid have their centres in a missing sample."""
        grid = self.image.grid
        under = self.image.part(grid.padded(grid.centred_in(fine), 1))
        return np.isnan(under.whole())[fine.nearest_in(under.grid)]

    def _trusted(self, window: Window) -> Pixels:
        values, confidence = self.image.read(window), self.confidence
        return values if confidence is None else np.where(confidence[window] > 0, values, np.nan)

    def _weights(self, window: Window) -> Pixels:
        known = np.isfinite(self.image.read(window)).astype(np.float32)
        return known if self.confidence is None else known * self.confidence[window]

"""A target with its weights, as a model is to see it: standardised, and with its holes filled."""

import numpy as np

from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.survey import Survey
from guided_sr.sensor.grid import Grid, Window


def trusted(target: Image, confidence: Image | None) -> Image:
    """The target without the samples that have no confidence."""
    if confidence is None:
        return target
    return target._replace(read=lambda x: np.where(confidence.read(x) > 0, target.read(x), np.nan))


class Measurement:
    """A target that has been surveyed.

    Attributes:
        image: The target as it was given, with NaN where it is missing.
        trusted: The same without the samples that have no confidence.
        survey: Of `trusted`.
        filled: `trusted` with smooth values in its holes.
    """

    def __init__(
        self, image: Image, confidence: Image | None, survey: Survey | None = None
    ) -> None:
        self.image, self.confidence, self.trusted = image, confidence, trusted(image, confidence)
        self.survey = survey or Survey.of(self.trusted, moments=True)
        self.filled = self.survey.filled(self.trusted)

    def standardise(self, values: np.ndarray, *, centre: bool = True) -> np.ndarray:
        """Take the unit off values or, without `centre`, off differences."""
        mean, deviation = self.survey.mean, self.survey.deviation
        scaled = (values - centre * np.nan_to_num(mean)) / np.where(deviation > 0, deviation, 1)
        return scaled.astype(np.float32)

    @property
    def standardised(self) -> Image:
        return self.image._replace(read=lambda window: self.standardise(self.filled.read(window)))

    @property
    def weights(self) -> Image | None:
        """None if they are all 1."""
        uniform = self.confidence is None and not self.survey.holes
        return None if uniform else self.image._replace(read=self._weights)

    def missing(self, fine: Grid) -> np.ndarray:
        """Which pixels of a finer grid have their centres in a missing sample."""
        under = self.image.part(self.image.grid.under(fine, 1))
        rows, columns = fine.nearest_in(under.grid)
        return np.isnan(under.whole()).take(columns.ravel(), 1).take(rows.ravel(), 0)

    def all_missing(self, fine: Grid) -> bool:
        """Whether the survey shows that all of them do."""
        return self.survey.empty(self.image.grid.under(fine, 1))

    def _weights(self, window: Window) -> Pixels:
        known = np.isfinite(self.image.read(window)).astype(np.float32)
        return known if self.confidence is None else known * self.confidence.read(window)

"""What the frames of a labelled stack share, and how one of them becomes a `Restoration`."""

from typing import NamedTuple

from guided_sr.alignment import Alignment
from guided_sr.inference.guides import normalised
from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.inputs import checked_confidence
from guided_sr.inference.measurement import Measurement
from guided_sr.inference.restoration import Restoration, check_any_valid
from guided_sr.inference.settings import Settings
from guided_sr.inference.survey import Survey
from guided_sr.io import warping
from guided_sr.sensor.estimation import Sensor
from guided_sr.sensor.grid import Grid, Window

Frame = tuple[Image, Image | None, Image | None]
"""The target, the guide and the confidence."""


class Findings(NamedTuple):
    """What is found of a frame before its first window is restored."""

    verdict: str
    alignment: Alignment | None
    sensor: Sensor


class Recipe(NamedTuple):
    """It holds no pixels, so it is cheap to send to a worker."""

    settings: Settings
    output: Grid
    on_map: bool
    counts: bool
    """Whether the guide was stored as integers."""
    stacked: bool
    """One empty frame among others, as under cloud, gives an empty result and is no error."""

    def placed(self, guide: Image) -> Image:
        """On a map, the guide on the output's grid."""

        def read(window: Window) -> Pixels:
            return warping.onto(guide.read, guide.grid, guide.bands, self.output.window(window))

        return Image(self.output, guide.bands, read) if self.on_map else guide

    def restoration(
        self, frame: Frame, surveys: tuple[Survey | None, Survey | None] = (None, None)
    ) -> Restoration:
        """With the `surveys` of target and guide, only the pixels that it needs are read."""
        target, guide, confidence = frame
        measurement = Measurement(target, confidence and checked(confidence), surveys[0])
        if not self.stacked:
            check_any_valid(measurement.survey)
        photo = guide and normalised(self.placed(guide), counts=self.counts, survey=surveys[1])
        return Restoration(measurement, photo, self.settings, self.output if self.on_map else None)


def checked(confidence: Image) -> Image:
    """Check weights as they are read."""
    return confidence._replace(read=lambda window: checked_confidence(confidence.read(window)))


def findings(found: Restoration) -> Findings:
    return Findings(found.verdict, found.alignment, found.sensor)

"""Bring a guide of any type, sign, unit and number of bands to the 0..1 that models take."""

import numpy as np

from guided_sr.inference.image import Image, Pixels
from guided_sr.inference.survey import Survey
from guided_sr.sensor.grid import Window

MAX_BANDS = 9
"""Neighbouring bands of a wider guide are averaged, since a local fit cannot tell more apart."""

_ROUNDING = 0.25  # Resized photos overshoot 0..1 by less than this.
_DIM = 0.1
_OUTLIER = 4.0  # In spans of the bulk of the values.
_SAMPLE_SIDE = 256


def normalised(guide: Image, *, counts: bool, survey: Survey | None = None) -> Image:
    """Missing pixels are filled smoothly, so that they show no edge to be copied.

    Args:
        guide: Its values as they are stored, with NaN where one is missing.
        counts: Whether they are integers.
        survey: Of those values, if one has been made.
    """
    survey = survey or Survey.of(guide)
    filled, photo_white = survey.filled(guide), _photo_white(survey, counts)
    black, white = (0.0, photo_white) if photo_white else _levels(survey)
    groups = np.array_split(np.eye(guide.bands, dtype=np.float32), min(guide.bands, MAX_BANDS))

    def read(window: Window) -> Pixels:
        values = filled.read(window)
        if photo_white:
            values = np.divide(values, photo_white, dtype=np.float32)
        else:
            values = ((values - black) / (white - black)).clip(0, 1).astype(np.float32)
        merge = guide.bands > MAX_BANDS
        return values @ np.transpose([group.mean(axis=0) for group in groups]) if merge else values

    gaps = np.isnan(survey.sample).all(axis=-1) if survey.holes else None
    return Image(guide.grid, len(groups), read, gaps)


def _photo_white(survey: Survey, counts: bool) -> float | None:
    """The white of an 8-bit photo or of one in 0..1. Its darkness tells a model of its noise."""
    low, high = np.nan_to_num([np.fmin.reduce(survey.low), np.fmax.reduce(survey.high)])
    if counts:
        return 255 if low >= 0 and high <= 255 else None
    eight_bit = np.isclose(255 * high, round(255 * high), rtol=1e-5, atol=0)
    return (
        1 if low >= -_ROUNDING and high <= 1 + _ROUNDING and (high >= _DIM or eight_bit) else None
    )


def _levels(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """Each band's black and white: its extremes, unless they are glints or fill values."""
    step = max(max(survey.sample.shape[:2]) // _SAMPLE_SIDE, 1)
    bands = np.moveaxis(survey.sample[::step, ::step].astype(float), -1, 0)
    valid = (band[np.isfinite(band)] for band in bands)
    low, high = np.transpose([np.quantile(x, [0.002, 0.998]) if x.size else (0, 0) for x in valid])
    span = np.where(high > low, high - low, np.inf)
    black = np.nan_to_num(np.where(survey.low < low - _OUTLIER * span, low - span, survey.low))
    white = np.nan_to_num(np.where(survey.high > high + _OUTLIER * span, high + span, survey.high))
    radiance = (black >= 0).all() and (black < 0.8 * white).all()
    if radiance and len(white) <= 3 and white.min() > white.max() / 8:  # Keep its colours.
        return np.zeros(1), white.max(keepdims=True)
    black *= not radiance
    return black, np.where(white > black, white, black + 1)

"""Level and span: where each value falls along a palette."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError

_TAIL = np.geomspace(1e-4, 0.02, 6)
_QUANTILES = np.concatenate([[0], _TAIL, np.linspace(0.05, 0.95, 19), 1 - _TAIL[::-1], [1]])
_EQUALISATION = 0.4  # 0 is linear, and 1 gives every colour the same area.
_STRETCH = (0.01, 0.99)


class Scale(NamedTuple):
    """A piecewise linear map from values to positions in 0..1."""

    values: Float[np.ndarray, " knots"]
    positions: Float[np.ndarray, " knots"]

    @classmethod
    def linear(cls, low: float, high: float) -> "Scale":
        return cls(np.array([low, high], float), np.array([0.0, 1.0]))

    @classmethod
    def fixed(cls, span: tuple[float | None, float | None], known: np.ndarray) -> "Scale":
        """Linear, with the image's own extremes for any end that is None."""
        own = _widened(known.min(), known.max(), 0)
        low, high = (end if given is None else given for given, end in zip(span, own, strict=True))
        if low >= high:
            raise InputError(
                f"The span misses the values, {own[0]:g} to {own[1]:g}. Give both of its ends."
            )
        return cls.linear(low, high)

    @classmethod
    def stretched(cls, known: np.ndarray) -> "Scale":
        """Linear over the bulk of the values, as for a band of a colour composite."""
        low, high = np.quantile(known, _STRETCH)
        return cls.linear(*_widened(low, high, 0))

    @classmethod
    def equalised(cls, known: np.ndarray, least_span: float) -> "Scale":
        """Clip nothing, and give common values more colours, so that a hot spot hides no wall."""
        low, high = float(known.min()), float(known.max())
        if high - low <= least_span:
            return cls.linear(*_widened(low, high, least_span))
        knots = np.quantile(known, _QUANTILES)
        weights = np.diff(_QUANTILES) ** _EQUALISATION * np.diff(knots) ** (1 - _EQUALISATION)
        values, first = np.unique(knots, return_index=True)
        return cls(values, np.cumsum([0, *weights])[first] / weights.sum())

    @property
    def is_linear(self) -> bool:
        return len(self.values) == 2

    def __call__(self, values: Float[np.ndarray, "*shape"] | float) -> Float[np.ndarray, "*shape"]:
        return np.interp(values, self.values, self.positions)

    def ticks(self, count: int) -> list[float]:
        """The roundest values that lie about evenly along the palette."""
        if self.is_linear:
            return _multiples(self.values[0], self.values[1], count)
        centres = np.linspace(0, 1, count)[:, None] + np.array([-0.28, 0.28]) / (count - 1)
        ranges = np.interp(centres, self.positions, self.values)
        return [_roundest(low, high) for low, high in ranges]


def _widened(low: float, high: float, least: float) -> tuple[float, float]:
    margin = max(least - (high - low), 0) / 2 or (high == low) * (abs(low) / 100 or 1)
    return low - margin, high + margin


def _steps(width: float) -> list[float]:
    """Round steps, from well above a width to well below it."""
    power = math.floor(math.log10(width))
    return [
        digit * 10.0**exponent
        for exponent in range(power + 1, power - 2, -1)
        for digit in (5, 2, 1)
    ]


def _within(low: float, high: float, step: float) -> list[float]:
    return [
        k * step for k in range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
    ]


def _multiples(low: float, high: float, count: int) -> list[float]:
    candidates = (_within(low, high, step) for step in _steps(high - low))
    return next(ticks for ticks in candidates if len(ticks) > count // 2)


def _roundest(low: float, high: float) -> float:
    found = next(filter(None, (_within(low, high, step) for step in _steps(high - low))))
    return found[len(found) // 2]

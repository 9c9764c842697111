"""Find values that stand for "no reading" in a file that does not say so."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io.record import Raster
from guided_sr.io.zeros import LEVELS, Zeros
from guided_sr.sensor.grid import Grid, Window

Fills = tuple[tuple[float, ...], ...]
"""The stored values that are missing, for each band."""
Stored = tuple[Callable[[Window], np.ndarray], Sequence[Window]]
"""How to read a file's stored values, and windows that cover it."""

_CODES = (-999, -9999, -32767, -32768, -99999, -999999, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1)
_NINES = (9999, 99999)  # Also the top of many instruments' scales.
_CEILINGS = (32767, 65535)  # Also what a saturated sensor stores.
_HUGE = 1e20


def find(header: Raster, stored: Stored, *, strict: bool) -> Fills:
    """Return the unmistakable fill values.

    With `strict`, a value that may be fill or data is refused. Without it, zeros are examined only
    where they may be a map's collar.
    """
    (read, windows), (height, width, bands) = stored, header.values.shape
    corners = [read(np.s_[y : y + 1, x : x + 1]) for y in (0, height - 1) for x in (0, width - 1)]
    in_corner = (np.reshape(corners, (4, bands)) == 0).any(axis=0)
    examined = strict | (in_corner & bool(header.grid and header.nodata is None))
    if not examined.any() and header.dtype in (np.uint8, np.uint16):  # They hold no such codes.
        return ()
    ranges = [_Range() for _ in range(bands)]
    for chunk in map(read, windows):
        for band, found in enumerate(ranges):
            found.add(chunk[..., band])
    fills = [found.fills(strict) for found in ranges]
    zeros = {
        b: Zeros() for b, r in enumerate(ranges) if examined[b] and r.zeros and r.low <= r.high
    }
    for chunk in map(read, windows) if zeros else ():
        for band, each in zeros.items():
            values = chunk[..., band]
            each.add(np.where(np.isin(values, fills[band]) | np.isinf(values), np.nan, values))
    for band, each in zeros.items():
        meaning = each.meaning(header, in_corner[band])
        if strict and meaning == "doubtful":
            raise _doubt(0, each.count)
        fills[band] += [0.0] * (meaning == "fill")
    return tuple(map(tuple, fills))


def held(raster: Raster) -> Stored:
    """The values of a file that was read whole."""
    return raster.values.__getitem__, [Grid(raster.values.shape[:2]).whole]


def masked(stored: np.ndarray, fills: Fills) -> np.ndarray:
    """Set each band's fill values to NaN, in place."""
    for band, values in enumerate(fills):
        if values:
            stored[..., band][np.isin(stored[..., band], values)] = np.nan
    return stored


def _doubt(value: float, count: int) -> InputError:
    return InputError(
        f"{count} pixel(s) store {value:.10g} and stand apart from the rest, which may mean 'no "
        f"reading'. If so, pass --nodata {value:.10g}; if they are measurements, --nodata nan"
    )


@dataclass
class _Range:
    """One band's suspects, and the range of its other values but zero."""

    suspects: dict[float, int] = field(default_factory=dict)
    low: float = np.inf
    high: float = -np.inf
    zeros: int = 0
    size: int = 0

    def add(self, values: np.ndarray) -> None:
        values = values[np.isfinite(values)]
        codes = np.array([*_CODES, *_NINES, *_CEILINGS], values.dtype)
        suspect = np.abs(values) >= np.abs(codes).min()
        large = values[suspect]
        suspect[suspect] = np.isin(large, codes) | (np.abs(large) >= values.dtype.type(_HUGE))
        distinct, counts = np.unique(values[suspect], return_counts=True)
        if len(distinct) > LEVELS:  # Measurements in a unit that makes them huge.
            suspect[:], distinct = False, distinct[:0]
        for value, count in zip(distinct.tolist(), counts.tolist(), strict=False):
            self.suspects[value] = self.suspects.get(value, 0) + count
        others = values[~suspect & (values != 0)]
        self.low = min(self.low, float(others.min(initial=np.inf)))
        self.high = max(self.high, float(others.max(initial=-np.inf)))
        self.zeros += int(np.count_nonzero(values == 0))
        self.size += values.size

    def fills(self, strict: bool) -> list[float]:
        low, high = (min(self.low, 0), max(self.high, 0)) if self.zeros else (self.low, self.high)
        found = []
        for value, count in self.suspects.items():
            if low > high:  # The band holds nothing else.
                found += [value] * (value < 0 or value > max(_NINES))
                continue
            gap, spread = max(low - value, value - high), high - low
            if value in _CEILINGS:
                sure, doubtful = False, gap > spread and count > 0.01 * self.size
            elif value in _NINES:
                sure, doubtful = value > 10 * max(high, -low), gap > spread
            else:
                sure = gap > 0.8 * abs(value) or (gap > 3 * spread and gap > 0.5 * abs(value))
                doubtful = gap > spread / 4 and gap > 0.1 * abs(value)
            if strict and doubtful and not sure:
                raise _doubt(value, count)
            found += [value] * sure
        return found

"""Find values that stand for "no reading" in a file that does not say so."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io.record import Raster

Fills = tuple[tuple[float, ...], ...]
"""The stored values that are missing, for each band."""
Chunks = Callable[[], Iterable[np.ndarray]]
"""Each call goes through a file's stored values, in pieces of `(rows, columns, bands)`."""

_CODES = (-999, -9999, -32767, -32768, -99999, -999999, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1)
_NINES = (9999, 99999)  # Also the top of many instruments' scales.
_CEILINGS = (32767, 65535)  # Also what a saturated sensor stores.
_HUGE = 1e20
_LEVELS = 9


def find(header: Raster, chunks: Chunks, *, strict: bool) -> Fills:
    """Return the unmistakable fill values.

    With `strict`, zeros are examined too, and a value that may be fill or data is refused.
    """
    if not strict and header.dtype in (np.uint8, np.uint16):  # Photos, which hold no such codes.
        return ()
    ranges = [_Range() for _ in range(header.values.shape[-1])]
    for chunk in chunks():
        for band, found in enumerate(ranges):
            found.add(chunk[..., band])
    fills = [found.fills(strict) for found in ranges]
    zeros = {b: _Zeros() for b, r in enumerate(ranges) if strict and r.zeros and r.low <= r.high}
    for chunk in chunks() if zeros else ():
        for band, each in zeros.items():
            values = chunk[..., band]
            each.add(np.where(np.isin(values, fills[band]) | np.isinf(values), np.nan, values))
    for band, each in zeros.items():
        fills[band] += [0.0] * each.are_fill(ranges[band], header)
    return tuple(map(tuple, fills))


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
        if len(distinct) > _LEVELS:  # Measurements in a unit that makes them huge.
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


@dataclass
class _Zeros:
    """How one band's zeros lie among its other values, in size and in place."""

    smallest: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The lowest distinct magnitudes."""
    jumps: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """The sum and the number of the differences between a zero and a neighbour that is none."""
    steps: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Likewise between two neighbours that are not zero."""

    def add(self, values: np.ndarray) -> None:
        sizes = np.abs(values)
        self.smallest = np.union1d(self.smallest, np.unique(sizes[sizes > 0])[:_LEVELS])[:_LEVELS]
        for a, b in ((values[1:], values[:-1]), (values[:, 1:], values[:, :-1])):
            difference, zeros = np.abs(a - b), (a == 0).astype(np.int8) + (b == 0)
            for total, count in ((self.steps, 0), (self.jumps, 1)):
                chosen = difference[(zeros == count) & ~np.isnan(difference)]
                total += chosen.sum(dtype=float), chosen.size

    def are_fill(self, band: _Range, header: Raster) -> bool:
        """Real zeros, as of rain or shadow, have neighbours in value and no abrupt edge."""
        gap, spread, varied = self.smallest[0], band.high - band.low, len(self.smallest) == _LEVELS
        if len(self.smallest) == 1 and gap in (1, 255):  # A mask.
            return False
        spacing = np.ptp(self.smallest) / max(len(self.smallest) - 1, 1)
        jump, step = (total / max(count, 1) for total, count in (self.jumps, self.steps))
        apart = gap > max(spread / 20, 8 * spacing)
        abrupt = varied and jump > max(spread / 5, 8 * spacing, 8 * step)
        if header.dtype == np.uint8:  # It is stretched or clipped, so a few black pixels are usual.
            apart, abrupt = apart and gap > spread / 2, abrupt and band.zeros > 0.02 * band.size
        kelvin = header.unit.lower() in ("k", "kelvin")
        # A dead pixel has four neighbours that work.
        scattered = self.jumps[1] >= 3 * band.zeros and band.zeros < 0.05 * band.size
        if apart and (kelvin or (varied and scattered and gap > spread)):
            return True
        if apart or abrupt:
            raise _doubt(0, band.zeros)
        return False

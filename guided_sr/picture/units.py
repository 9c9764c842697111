"""What a unit's name says about the data, and how its values are written."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from guided_sr.errors import InputError

_LENGTH = re.compile(r"[cm]?m|(centi|milli)?met(er|re)s?|ft|feet|in|inch(es)?")


class Temperature(NamedTuple):
    """A scale on which `t` stands for `(t + offset) * degree` kelvin."""

    symbol: str
    degree: float
    offset: float


_TEMPERATURES = {
    "o?c|celsius": Temperature("°C", 1, 273.15),
    "o?f|fahrenheit": Temperature("°F", 5 / 9, 459.67),
    "k|kelvins?": Temperature("K", 1, 0),
}


def temperature(unit: str) -> Temperature | None:
    """The scale that a unit names, however it is spelt."""
    name = re.sub(r"°|deg(rees?)?|[\s_.]", "", unicodedata.normalize("NFKC", unit).lower())
    return next((scale for key, scale in _TEMPERATURES.items() if re.fullmatch(key, name)), None)


def is_length(unit: str) -> bool:
    return bool(_LENGTH.fullmatch(unit.lower()))


def converted(values: np.ndarray, unit: str, wanted: str) -> np.ndarray:
    """Express temperatures on another scale."""
    old, new = temperature(unit), temperature(wanted)
    if not (old and new):
        remedy = "Leave out --degrees" if unit else "Give theirs with --unit"
        raise InputError(f"Values in {unit or 'no unit'} cannot be shown in {wanted}. {remedy}.")
    gain = old.degree / new.degree
    return values * gain + (old.offset * gain - new.offset)


def number_format(measured: np.ndarray, unit: str) -> str:
    """Tenths of a degree, whole counts, or else three digits of the range."""
    known = measured[np.isfinite(measured)]
    if temperature(unit):
        return "z.1f"
    if (known == np.rint(known)).all() and np.abs(known).max(initial=0) < 1e9:
        return "z.0f"
    decimals = 2 - math.floor(math.log10(np.ptp(known) or abs(known[0])))
    return f"z.{max(decimals, 0)}f" if abs(decimals) <= 6 else ".3e"

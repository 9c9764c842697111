"""What the name of a provider's band file says, and the file itself does not."""

import re
from typing import NamedTuple

_SENTINEL_2 = re.compile(
    r"(?:T\d\d[A-Z]{3}_\d{8}T\d{6}_|S2\w+_T\d\d[A-Z]{3}_)?(B(?:0?\d|1[0-2]|8A))(?:_[126]0m)?\.jp2",
    re.IGNORECASE,
)
_LANDSAT = re.compile(
    r"L[COTEM]0?(\d)(?:_L\w{3}_\d{6}_\d{8}_\d{8}_\d\d_\w\w|\d{13}[A-Z]{3}\d\d)_"
    r"((?:S[RT]_)?B(\d\d?)(?:_VCID_\d)?)(?:_[a-z]\w*)?\.tiff?",
    re.IGNORECASE,
)
_THERMAL_METRES = {(4, 6): 120, (5, 6): 120, (7, 6): 60}
_THERMAL_METRES |= {(satellite, band): 100 for satellite in (8, 9) for band in (10, 11)}

LANDSAT_METRES = 30
"""The pixel size at which every thermal band is delivered."""


class Band(NamedTuple):
    """A band of Sentinel-2 or Landsat. Both reserve the value 0 for no data."""

    name: str
    native_metres: float | None = None
    """The sensor's pixel size, where the product's is finer."""


def recognise(file_name: str) -> Band | None:
    """Return the band that a provider delivers under this name."""
    if match := _SENTINEL_2.fullmatch(file_name):
        return Band(match[1])
    if match := _LANDSAT.fullmatch(file_name):
        return Band(match[2], _THERMAL_METRES.get((int(match[1]), int(match[3]))))
    if match := re.fullmatch(r"((?:ST_)?B10)\.tiff?", file_name, re.IGNORECASE):
        return Band(match[1], _THERMAL_METRES[8, 10])
    return None

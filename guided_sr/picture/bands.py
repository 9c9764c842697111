"""Which of a result's bands a picture shows."""

from collections.abc import Sequence

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io.record import Raster

_ROLES = ("red", "green", "blue")
_NANOMETRES = (650, 555, 475)
_TOLERANCE = 45
_SATELLITE_NAMES = ("B4", "B3", "B2")  # Of Sentinel-2, and of Landsat 8 and 9.


def band_names(like: Raster) -> list[str]:
    """The file's own, or else numbers from 1."""
    return [like.label([band]) for band in range(like.values.shape[-1])]


def chosen_bands(like: Raster, wanted: Sequence[int | str] | None) -> list[int]:
    """Those that are wanted; true colour if the file has it; or else three from across it."""
    names, count = band_names(like), like.values.shape[-1]
    if wanted is not None:
        return [_index(band, names) for band in wanted]
    if count < 3 or len(set(like.units)) > 1:
        return [0]
    plain = [name.upper().rpartition("_")[2].replace("B0", "B") for name in names]
    for labels, colours in ((like.roles, _ROLES), (plain, _SATELLITE_NAMES)):
        if set(colours) <= set(labels):
            return [list(labels).index(colour) for colour in colours]
    gaps = np.abs(np.subtract.outer(_NANOMETRES, _wavelengths(like)))
    if gaps.size and gaps.min(axis=1).max() < _TOLERANCE:
        return gaps.argmin(axis=1).tolist()
    return [0, 1, 2] if count == 3 else [round(share * (count - 1)) for share in (0.8, 0.4, 0.1)]


def _index(band: int | str, names: list[str]) -> int:
    labels = [*names, *map(str, range(1, len(names) + 1))]
    if str(band) not in labels:
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise InputError(f"There is no band {band}. Give a number from 1, or one of: {listed}.")
    return labels.index(str(band)) % len(names)


def _wavelengths(like: Raster) -> list[float]:
    """In nanometres, from GDAL's metadata or ENVI's. Nothing, unless every band has one."""
    try:
        given = [
            float(tags.get("IMAGERY", {}).get("CENTRAL_WAVELENGTH_UM") or tags[""]["wavelength"])
            for tags in like.band_tags
        ]
    except (KeyError, ValueError):
        return []
    return [value * 1000 if value < 100 else value for value in given]

"""Join the headers of several files into one, and take some of a header's bands."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.io.record import Raster, placeholder

# Each field that has an item for each band, and the item of a file that leaves it empty.
_BY_BAND: dict[str, Any] = {
    "names": None,
    "units": "",
    "scales": 1.0,
    "offsets": 0.0,
    "roles": "undefined",
    "band_tags": {},
}


def stacked(headers: Sequence[Raster], paths: Sequence[Path], like: Raster) -> Raster:
    """Describe all the bands on the pixels of `like`, which is one of the headers."""
    if len(headers) == 1:
        return like
    shared = dict(set.intersection(*(set(header.tags.items()) for header in headers)))
    apart = [_standing_alone(*file, shared) for file in zip(headers, paths, strict=True)]
    fields: dict[str, Any] = {
        name: tuple(
            item
            for header in apart
            for item in getattr(header, name) or [default] * header.values.shape[-1]
        )
        for name, default in _BY_BAND.items()
        if any(getattr(header, name) for header in apart)
    }
    markers = [header.nodata for header in headers if header.nodata is not None]
    joined = replace(
        like,
        values=placeholder(like.values.shape[:2], len(fields["names"])),
        dtype=np.result_type(*(header.dtype for header in headers)),
        nodata=float(np.fmin.reduce(markers)) if markers else None,  # A TIFF has one for all bands.
        tags=shared,
        notes=tuple(dict.fromkeys(note for header in headers for note in header.notes)),
        **fields,
    )
    return with_units(joined, joined.units)


def chosen(header: Raster, bands: Sequence[int]) -> Raster:
    """Describe only these bands."""
    fields: dict[str, Any] = {
        name: tuple(items[band] for band in bands)
        for name in _BY_BAND
        if (items := getattr(header, name))
    }
    values = placeholder(header.values.shape[:2], len(bands))
    part = replace(header, values=values, **fields)
    return with_units(part, part.units or [part.unit])


def with_units(header: Raster, units: Sequence[str]) -> Raster:
    """Give each band its unit."""
    shared = len(set(units)) == 1
    return replace(header, unit=units[0] * shared, units=() if shared else tuple(units))


def _standing_alone(header: Raster, path: Path, shared: dict[str, str]) -> Raster:
    """Move onto each band what only its file said: its name, its unit and its own tags."""
    count, stem = header.values.shape[-1], path.stem.encode(errors="replace").decode()
    names = [
        name or (f"{stem}_{band}" if count > 1 else stem)
        for band, name in enumerate(header.names or [None] * count, 1)
    ]
    own = {name: text for name, text in header.tags.items() if name not in shared}
    tags = [tags | {"": own | tags.get("", {})} for tags in header.band_tags or [{}] * count]
    units = header.units or (header.unit,) * count
    return replace(header, names=tuple(names), units=units, band_tags=tuple(tags))

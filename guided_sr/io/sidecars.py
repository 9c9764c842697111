"""The files beside an image that GDAL takes for part of it."""

import re
from pathlib import Path

RECORD = ".guided-sr.json"
RASTERS = (".ovr", ".msk", ".OVR", ".MSK")
"""Endings of those that are images themselves: overviews and masks."""
ENDINGS = (".aux.xml", ".aux", *RASTERS, ".msk.ovr", ".ovr.aux.xml", RECORD)
"""Of those that add to the image's whole name."""

_SIDECAR = re.compile(
    r".*(\.(aux\.xml|aux|ovr|msk|rrd|hdr|prj|wld|tab|rpb|imd|sta|stx|clr|guided-sr\.json)"
    r"|\.(tf|tif|tiff|pg|png|jg|jpg|jpeg|bp|bmp|gf|gif|j2|jp2|bl|wp|webp)w|_rpc\.txt)",
    re.IGNORECASE,
)


def is_sidecar(path: Path) -> bool:
    """Whether a name is that of a part of another image."""
    return bool(_SIDECAR.fullmatch(path.name))


def beside(path: Path) -> list[Path]:
    """Return those that exist."""
    own = (Path(f"{path}{ending}") for ending in ENDINGS if ending != RECORD)
    return [other for other in own if other.is_file()] + _by_stem(path)


def placing(path: Path) -> list[Path]:
    """Return the world files and the like that place this image on the map, and no other."""
    found = _by_stem(path)
    shared = {
        sidecar
        for other in (path.parent.iterdir() if found else ())
        if other.stem == path.stem and other.name != path.name and not is_sidecar(other)
        for sidecar in _by_stem(other)
    }
    return [sidecar for sidecar in found if sidecar not in shared]


def _by_stem(path: Path) -> list[Path]:
    kind = path.suffix[1:].lower()
    endings = [f".{kind[:1]}{kind[-1:]}w", f".{kind}w", ".wld", ".tab", ".aux", ".rpb", "_rpc.txt"]
    names = (path.stem + spelled for end in endings for spelled in (end, end.upper()))
    return [other for name in names if (other := path.with_name(name)).is_file()]

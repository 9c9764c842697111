"""Open a file with GDAL, which a file must not be able to send to the network."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from guided_sr.errors import InputError
from guided_sr.io import sidecars

_ENVI_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".flt", ".bin")
# Services, and catalogues whose entries may lie anywhere.
_REMOTE_DRIVERS = re.compile(
    "DAAS|DERIVED|EEDAI?|GDALG|GTI|HTTP|JPIPKAK|KMLSUPEROVERLAY|MAP|MRF|NGW|OGCAPI|PLMOSAIC|"
    "PLSCENES|PostGISRaster|GeoRaster|STACIT|STACTA|TileDB|WCS|WMS|WMTS"
)
_SETTINGS = {
    # Room for the two rows of blocks that a row of windows crosses in ten bands of a Sentinel-2
    # tile, or they are decoded again and again. GDAL would take a twentieth of all memory.
    "GDAL_CACHEMAX": 2**29,
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # Or a JPEG that is cut short ends in grey.
    "GDAL_VRT_ENABLE_PYTHON": False,
    # For the many formats whose headers name another file: no request can be made by these.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://none",
    "GDAL_HTTPS_PROXY": "offline://none",
}
_VRT_LINKS = ("sourcefilename", "sourcedataset", "dempath")
_VRT_UNCHECKED = re.compile(r"geoloctransformer|processingsteps|arraysource|group")
_VARIABLE = re.compile(r'(?:NETCDF|HDF5):"?([^"]+?)"?:[\w/. -]+')
_NOT_A_FILE = re.compile(r"://|^/vsi|^\w{2,}:|<|^[/\\]{2}")


class UnknownFormatError(InputError):
    """No driver takes the file for its own."""


@contextmanager
def environment() -> Iterator[Any]:
    """Apply our settings to GDAL in this thread."""
    import rasterio

    with warnings.catch_warnings(), rasterio.Env(**_SETTINGS) as env:
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        warnings.simplefilter("ignore", rasterio.errors.NodataShadowWarning)
        yield env


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Open a file for as long as our settings apply."""
    with environment(), open_local(path) as file:
        yield file


def open_local(path: Path) -> Any:
    """Open a file of any format that GDAL reads, once all that it refers to has proved local.

    Call this, and read from the file, within `environment`.
    """
    from rasterio.errors import RasterioIOError
    from rasterio.io import DatasetReader

    if path.suffix.lower() == ".hdr":
        data = (p for p in path.parent.iterdir() if path.stem in (p.stem, p.name))
        path = next((p for p in data if p.suffix.lower() in _ENVI_SUFFIXES), path)
    # A link's sidecars may lie beside it or beside the file that it names.
    path = path.absolute() if sidecars.beside(path) else path.resolve()
    check_name(path)
    # XYZ would take the first three columns of any table for points.
    drivers = [name for name in _local_drivers() if name != "XYZ" or path.suffix.lower() == ".xyz"]
    for source in vrt_sources(path):
        _check_local(source, *identity(source))
    try:
        file = DatasetReader(str(path), driver=drivers)
    except RasterioIOError as error:
        if "not recognized as" in str(error):
            raise UnknownFormatError(str(error)) from None
        raise
    if file.tags(ns="OVERVIEWS"):
        raise InputError("its metadata names overviews elsewhere. Remove its .aux.xml")
    for part in (Path(f"{path}{ending}") for ending in sidecars.RASTERS):
        if part.is_file():
            _check_local(part, *identity(part))
    return file


def check_name(path: Path) -> None:
    """Refuse a path that rasterio cannot pass on."""
    if os.fsencode(path).decode(errors="replace") != str(path):
        raise InputError(f"GDAL needs a path in UTF-8, and {path} is not. Rename it")


def identity(path: Path) -> tuple[int, ...]:
    """What changes whenever a file does."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def vrt_sources(path: Path) -> list[Path]:
    """Return the images that a VRT names, refusing a name that is no local file."""
    if b"<VRTDataset" not in _start(path):
        return []
    sources = []
    for parent in ElementTree.parse(path).iter():
        is_raw = parent.get("subClass") == "VRTRawRasterBand"
        names = [name.rpartition("}")[2].lower() for name in (parent.tag, *parent.attrib)]
        if _VRT_UNCHECKED.fullmatch(names[0]) or set(names[1:]) & set(_VRT_LINKS):
            raise InputError("it is a kind of VRT that is not read. Convert it with gdal_translate")
        for link in parent:
            if link.tag.rpartition("}")[2].lower() in _VRT_LINKS:
                source = _linked(link, path.parent)
                sources += [source] * (not is_raw)
    return sources


def _linked(link: ElementTree.Element, folder: Path) -> Path:
    name = (link.text or "").strip()
    name = variable[1] if (variable := _VARIABLE.fullmatch(name)) else name
    relative = {key.lower(): value for key, value in link.attrib.items()}.get("relativetovrt", "0")
    source = Path(name) if relative == "0" else folder / name
    if _NOT_A_FILE.search(name) or not source.is_file():
        raise InputError(f"it refers to {name[:200]}, which is no local file. Give it a local copy")
    return source


@lru_cache(maxsize=2**16)
def _check_local(path: Path, *_identity: int) -> None:
    """GDAL opens a file that another names with any driver, so we must be able to open it."""
    start = _start(path)
    try:
        if (
            re.match(rb'(\xef\xbb\xbf)?\s*(<[?!A-Z]\w+|\{\s*")', start)
            and b"<VRTDataset" not in start
        ):
            raise UnknownFormatError
        with opened(path):
            pass
    except UnknownFormatError:
        raise InputError(f"it refers to {path}, which is no local image. Remove that") from None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024).partition(b"\0")[0]


@cache
def _local_drivers() -> list[str]:
    with environment() as env:
        return [name for name in env.drivers() if not _REMOTE_DRIVERS.fullmatch(name)]

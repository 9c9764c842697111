"""What a file that GDAL has opened says of itself."""

import json
import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io import exif, products
from guided_sr.io.control import Control
from guided_sr.io.record import MAX_SIDE, Raster, placeholder
from guided_sr.sensor.grid import Grid

RECORD_DOMAIN = "GUIDED_SR"

_BAND_DOMAINS = ("", "IMAGERY")
# What describes the stored pixels, and would be false of others.
_STALE_TAG = re.compile(
    r"TIFFTAG_.*(RESOLUTION|SAMPLEVALUE).*|STATISTICS_.*|NODATA_VALUES|EXIF_.*|Band_\d+|"
    r"(.*#)?(_FillValue|missing_value|GeoTransform|actual_range)|ns|bidx"
)
_LAYOUT = re.compile(r'ImageJ=|<(\w+:)?OME\b|"shape"\s*:|^shape=\(')


def check_whole(file: Any, tiff: dict[int, Any]) -> None:
    """Refuse a file of which GDAL would show only a part, or more than is there."""
    if file.driver == "GTiff":
        if (pages := len(file.subdatasets) or _declared_pages(file, tiff)) > 1:
            raise InputError(
                f"it has {pages} pages, which may be frames, bands or rows. Save one image with "
                "its bands (in tifffile, photometric='minisblack' and planarconfig='contig')"
            )
    elif not file.count:
        names = ", ".join(name.rpartition(":")[2] for name in file.subdatasets[:10])
        raise InputError(f"it holds several images ({names}). Extract one with gdal_translate")
    if max(file.shape) > MAX_SIDE:
        raise InputError(f"it is {file.width}x{file.height}, and the limit is {MAX_SIDE:,} a side")
    if file.tags(ns="GEOLOCATION") and not _has_transform(file):
        raise InputError("each pixel has a position of its own. Put it on a grid with gdalwarp")
    if file.driver == "ENVI" and (header := file.tags(ns="ENVI")).get("file_compression") != "1":
        expected = file.height * file.width * file.count * np.dtype(file.dtypes[0]).itemsize
        expected += int(header.get("header_offset", 0))
        if Path(file.name).stat().st_size < expected:  # GDAL would read zeros past the end.
            raise InputError(f"its header promises {expected:,} bytes, and the data is shorter")


def _declared_pages(file: Any, tiff: dict[int, Any]) -> int:
    """ImageJ and tifffile may store a stack behind one directory."""
    text = file.tags().get("TIFFTAG_IMAGEDESCRIPTION", "")
    if images := re.match(r"ImageJ=.*\nimages=(\d+)\n", text):
        return int(images[1]) if _holds(file, int(images[1])) else 1
    if '"truncated": true' in text and (shape := re.search(r'"shape": (\[[\d, ]+\])', text)):
        return math.prod(json.loads(shape[1])) // (file.height * file.width * file.count)
    return tiff.get(exif.IMAGE_DEPTH, 1)


def _holds(file: Any, pages: int) -> bool:
    """Whether the bytes are there, as programs copy a stack's description onto one of its pages."""
    page = file.height * file.width * file.count * np.dtype(file.dtypes[0]).itemsize
    return Path(file.name).stat().st_size >= pages * page


def described(file: Any, bands: list[int]) -> Raster:
    """Describe these bands of a rasterio dataset, counted from 1."""

    def by_band(values: Any) -> tuple:
        return tuple(values[band - 1] for band in bands)

    control, placed = Control.of(file), _has_transform(file)
    grid = control.as_grid(file.shape) if control and not placed else None
    if placed or (file.crs and not control):
        grid = Grid(file.shape, crs=file.crs.to_wkt() if file.crs else "")
        grid = grid._replace(transform=tuple(file.transform)[:6]) if placed else grid
    scaled = any(scale != 1 for scale in by_band(file.scales)) or any(by_band(file.offsets))
    units = tuple(unit or "" for unit in by_band(file.units))
    nodata, roles = by_band(nodata_values(file)), [role.name for role in by_band(file.colorinterp)]
    kept = {}
    if file.driver == "GTiff":
        with exif.of_tiff(Path(file.name)) as tags:
            kept = exif.kept_tags(tags)
    return Raster(
        placeholder(file.shape, len(bands)),
        np.result_type(*by_band(file.dtypes)),
        format={"GTiff": "TIFF"}.get(file.driver, file.driver),
        unit=units[0] if len(set(units)) == 1 else "",
        units=units if len(set(units)) > 1 else (),
        nodata=nodata[0] if len(set(map(str, nodata))) == 1 else None,
        scales=by_band(file.scales) if scaled else (),
        offsets=by_band(file.offsets) if scaled else (),
        names=by_band(_names(file)),
        roles=tuple("undefined" if role in ("alpha", "palette") else role for role in roles),
        band_tags=tuple(
            {domain: _lasting(file.tags(band, domain or None)) for domain in _BAND_DOMAINS}
            for band in bands
        ),
        grid=grid,
        control=control,
        fitted=bool(control and not placed),
        tags=_lasting(file.tags()),
        exif=kept,
        native_resolution=_native_resolution(file),
    )


def nodata_values(file: Any) -> tuple[float | None, ...]:
    """Each band's, as the file declares it or else as its provider does."""
    delivered = _delivered_band(file) and file.dtypes[0].startswith("u")
    return (0.0,) if delivered and file.nodatavals == (None,) else file.nodatavals


def _has_transform(file: Any) -> bool:
    """For a file with none, some drivers leave rasterio with stray memory, and it only warns."""
    with warnings.catch_warnings(record=True, action="always") as complaints:
        file.read_transform()
    return not complaints and not file.transform.is_identity and abs(file.transform.determinant) > 0


def _names(file: Any) -> tuple[str | None, ...]:
    band = _delivered_band(file)
    return (band.name,) if band and not file.descriptions[0] else file.descriptions


def _delivered_band(file: Any) -> products.Band | None:
    return products.recognise(Path(file.name).name) if file.crs and file.count == 1 else None


def _native_resolution(file: Any) -> float | None:
    """A result of ours, or a band on other pixels, is no longer what its name says."""
    product = _delivered_band(file)
    delivered = file.res == (products.LANDSAT_METRES,) * 2 and not file.tags(ns=RECORD_DOMAIN)
    return product.native_metres if product and delivered else None


def _lasting(tags: dict[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in tags.items()
        if not _STALE_TAG.fullmatch(name)
        and not (name == "TIFFTAG_IMAGEDESCRIPTION" and _LAYOUT.search(text))
    }

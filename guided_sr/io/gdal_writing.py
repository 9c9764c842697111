"""Write TIFF and PNG, and read them back: GDAL does not report a write that fails late."""

import itertools
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from guided_sr.io import cog, datasets, exif, tiles
from guided_sr.io.headers import RECORD_DOMAIN
from guided_sr.io.record import Raster
from guided_sr.io.tiles import Blocks

_INCOMPLETE = "it did not read back whole. The disk may be full, or the size of files limited"
_CLASSIC_BYTES = 3.9e9  # EXIF can be added only to a classic TIFF.
_STAGED = {"interleave": "band", "bigtiff": "if_safer"}
_PNG_END = b"IEND\xaeB`\x82"


def write_tiff(path: Path, like: Raster, blocks: Blocks, record: str) -> None:
    """Write stored values block by block into a tiled, compressed file described by `like`.

    A map becomes a Cloud Optimised GeoTIFF, unless it has a camera's EXIF tags, which go last.
    """
    camera_tags = like.exif.keys() - {Base.DateTime} if like.grid else like.exif  # GDAL keeps that.
    has_exif = camera_tags and like.values.size * like.dtype.itemsize < _CLASSIC_BYTES
    if like.grid and not has_exif:
        # Overviews come first in such a file, and can be made only when all pixels are known.
        staged = path.with_suffix(".staged.tif")
        try:
            like = replace(like, tags=like.tags | cog.carrying(record))
            described, checksums = _write_tiles(staged, like, blocks, record, **_STAGED)
            with _read_back(staged) as file:
                cog.copy(file, path)
        finally:
            for leftover in (staged, f"{staged}.aux.xml", f"{path}.ovr.tmp"):
                Path(leftover).unlink(missing_ok=True)
    else:
        options = {"compress": "deflate", "zlevel": 1, "bigtiff": "no" if has_exif else "if_safer"}
        described, checksums = _write_tiles(path, like, blocks, record, **options)
    if has_exif:
        with _read_back(path):  # Pillow must not be given a directory that is cut short.
            pass
        exif.add_to_tiff(path, like.exif)
    with _read_back(path) as file:
        # In the file's order, a tile that holds several parts' bands is decoded only once.
        same = (zlib.crc32(file.read(b, window=area)) == crc for area, b, crc in sorted(checksums))
        if _summary(file) != described or not all(same) or not cog.is_whole(file):
            raise OSError(_INCOMPLETE)


def _write_tiles(
    path: Path, like: Raster, blocks: Blocks, record: str, **options: Any
) -> tuple[tuple, list[tuple]]:
    """Return what to check the file by. GDAL's threads compress tiles while more are computed."""
    height, width, count = like.values.shape
    # No predictor: several TIFF readers lack the one for floats.
    options |= {"tiled": True, "blockxsize": tiles.SIDE, "blockysize": tiles.SIDE}
    options |= {"num_threads": "all_cpus", "photometric": "minisblack"}
    checksums, has_nan = [], False
    with _created(path, "GTiff", like, **options) as file:
        _describe(file, like)
        if record:
            file.update_tags(ns=RECORD_DOMAIN, record=record)
        for chosen, some in itertools.groupby(blocks, lambda block: block[0][2:]):
            indexes = np.arange(1, count + 1)[chosen].tolist()
            for window, tile in tiles.whole_tiles(some, (height, width), path.parent):
                area = tuple((part.start, part.stop) for part in window)
                bands = np.ascontiguousarray(np.moveaxis(tile, -1, 0))
                file.write(bands, indexes, window=area)
                checksums.append((area, indexes, zlib.crc32(bands.data)))
                has_nan = has_nan or bool(np.isnan(bands).any())
        if has_nan and like.nodata is None:  # Or GDAL would take the missing pixels for valid.
            file.nodata = np.nan
        return _summary(file), checksums


def write_png(path: Path, like: Raster, stored: np.ndarray) -> None:
    """Write 8- or 16-bit grey or RGB. Its place on a map goes into an `.aux.xml` beside it."""
    bands, placed = np.moveaxis(stored, -1, 0), bool(like.grid or like.control)
    try:
        with _created(path, "PNG", like) as file:
            if placed:
                _describe(file, like)
            file.write(bands)
    except Exception as error:  # From GDAL, in a class that rasterio keeps private.
        raise OSError(str(error)) from error
    with _read_back(path) as file:
        if not path.read_bytes().endswith(_PNG_END) or not np.array_equal(file.read(), bands):
            raise OSError(_INCOMPLETE)
        if placed and not Path(f"{path}.aux.xml").exists():
            raise OSError(_INCOMPLETE)


@contextmanager
def _created(path: Path, driver: str, like: Raster, **options: Any) -> Iterator[Any]:
    import rasterio

    datasets.check_name(path := path.resolve())
    height, width, bands = like.values.shape
    shape = {"height": height, "width": width, "count": bands, "dtype": like.dtype}
    with (
        datasets.environment(),
        rasterio.Env(GDAL_PAM_ENABLED=True),
        rasterio.open(path, "w", driver, nodata=like.nodata, **shape, **options) as file,
    ):
        yield file


@contextmanager
def _read_back(path: Path) -> Iterator[Any]:
    import rasterio

    try:
        with rasterio.Env(GDAL_PAM_ENABLED=True), datasets.opened(path) as file:
            sidecar = Path(f"{path}.aux.xml")
            if sidecar.exists() and not sidecar.read_text("latin-1").endswith("</PAMDataset>\n"):
                raise OSError(_INCOMPLETE)
            yield file
    except Exception as error:
        raise OSError(_INCOMPLETE) from error


def _describe(file: Any, like: Raster) -> None:
    from rasterio import Affine
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.enums import ColorInterp
    from rasterio.rpc import RPC

    file.update_tags(**like.tags)
    if like.grid and not like.fitted:
        file.transform = Affine(*like.grid.transform)
        if like.grid.crs:
            file.crs = CRS.from_wkt(like.grid.crs)
    elif like.control and len(like.control.points):
        points = [
            GroundControlPoint(row, column, *place) for column, row, *place in like.control.points
        ]
        file.gcps = points, CRS.from_wkt(like.control.crs) if like.control.crs else CRS()
    if like.control and like.control.rpcs:
        file.rpcs = RPC(**like.control.rpcs)
    file.units = like.units or [like.unit] * file.count
    if like.scales:
        file.scales, file.offsets = like.scales, like.offsets
    if any(like.names):
        file.descriptions = like.names
    if file.driver == "GTiff" and set(like.roles) - {"gray", "undefined"}:
        file.colorinterp = [ColorInterp[role] for role in like.roles]
    for band, domains in enumerate(like.band_tags, 1):
        for domain, tags in domains.items():
            if tags:
                file.update_tags(band, domain or None, **tags)


def _summary(file: Any) -> tuple:
    """Something from each of the tags that hold a description, as libtiff skips a damaged one."""
    place = bool(file.crs), file.transform.is_identity, len(file.gcps[0]), bool(file.rpcs)
    nodata = file.nodata is None
    return place, nodata, file.tags(ns=RECORD_DOMAIN), any(file.units), any(file.descriptions)

"""Whatever GDAL reads, through rasterio, which is imported only when needed."""

import itertools
import json
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL.ExifTags import Base

from guided_sr.errors import InputError
from guided_sr.io import alpha, datasets, exif, fill
from guided_sr.io.control import Control
from guided_sr.io.record import MAX_SIDE, Raster, as_values, check_size, placeholder
from guided_sr.sensor.grid import Grid, Window

RECORD_DOMAIN = "GUIDED_SR"

_CHUNK_VALUES = 2**22
_PICTURES = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_BAND_DOMAINS = ("", "IMAGERY")
# What describes the stored pixels, and would be false of others.
_STALE_TAG = re.compile(
    r"TIFFTAG_.*(RESOLUTION|SAMPLEVALUE).*|STATISTICS_.*|NODATA_VALUES|EXIF_.*|Band_\d+|"
    r"(.*#)?(_FillValue|missing_value|GeoTransform|actual_range)|ns|bidx"
)
_LAYOUT = re.compile(r'ImageJ=|<(\w+:)?OME\b|"shape"\s*:|^shape=\(')
_PREMULTIPLIED = 1

Fact = TypeVar("Fact")
_facts: dict[tuple, Any] = {}


@contextmanager
def source(path: Path, *, colours: bool = False) -> Iterator["Source"]:
    """Open an image. With `colours`, a colour table is looked up, as a guide needs it."""
    with datasets.opened(path) as file:
        yield Source(file, colours)


def read(path: Path, *, colours: bool = False) -> Raster:
    """Read a whole file's stored values, upright unless it lies on a map."""
    with source(path, colours=colours) as image:
        check_size(*image.header.values.shape)
        raster = replace(image.header, values=image.stored(Grid(image.shape).whole))
        if raster.format != "TIFF" or raster.grid or raster.control:
            return raster
    with exif.of_tiff(path) as tags:
        return replace(raster, values=exif.upright(raster.values, tags.get(Base.Orientation)))


class Source:
    """An open image. What its bands mean is decided for the whole file, so its windows agree."""

    def __init__(self, file: Any, colours: bool) -> None:
        self._file, self._path, self.shape = file, Path(file.name), file.shape
        self._tiff = exif.tiff_directory(self._path) if file.driver == "GTiff" else {}
        _check_whole(file, self._tiff)
        self._alphas = [b for b in file.indexes if file.colorinterp[b - 1].name == "alpha"]
        self._opaque = None
        if file.count == 4 and self._alphas == [4] and file.driver not in _PICTURES:
            self._opaque = self.remembered("alpha", self._find_opaque_level)
            self._alphas = [4] if self._opaque else []
        self._bands = [band for band in file.indexes if band not in self._alphas]
        if not self._bands:
            self._bands, self._alphas = self._alphas, []
        self.header = _described(file, self._bands)
        structure = file.tags(ns="IMAGE_STRUCTURE")
        if not colours and structure.get("SOURCE_COLOR_SPACE", "YCbCr") != "YCbCr":
            space = structure["SOURCE_COLOR_SPACE"]
            raise InputError(f"its bands are tagged as {space} colours. Save them as grey bands")
        self._negative = colours and structure.get("MINISWHITE") == "YES"
        self._palette = None
        paletted = file.colorinterp[0].name == "palette" and self._bands == [1]
        if colours and paletted and not self._negative:
            self._palette = _palette(file)
            self.header = Raster(
                placeholder(self.shape, self._palette.shape[1]),
                np.dtype(np.uint8),
                self.header.format,
                grid=self.header.grid,
                control=self.header.control,
                fitted=self.header.fitted,
            )

    def stored(self, window: Window) -> np.ndarray:
        """Read a window's stored values, with NaN wherever nodata, a mask or alpha says."""
        file, area = self._file, tuple((part.start, part.stop) for part in window)
        if len(set(file.dtypes)) == 1:
            raw = file.read(self._bands, window=area)
        else:
            raw = np.stack([file.read(band, window=area) for band in self._bands])
        values, flags = as_values(np.moveaxis(raw, 0, -1)), file.mask_flag_enums
        if self._palette is not None:
            values = self._palette[raw[0]]
        elif self._negative:
            bits = int(file.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8 * raw.itemsize))
            values = (2**bits - 1 if raw.dtype.kind == "u" else 0) - values
        for index, band in enumerate(self._bands):
            layer = values[..., index] if self._palette is None else values
            kinds, nodata = {flag.name for flag in flags[band - 1]}, file.nodatavals[band - 1]
            if not kinds & {"all_valid", "alpha"}:
                layer[file.read_masks(band, window=area) == 0] = np.nan
            if nodata is not None and "nodata" not in kinds:  # GDAL lets a mask hide it.
                layer[raw[index] == nodata] = np.nan
        for band in self._alphas:
            opacity = file.read(band, window=area)
            values[~(opacity > 0)] = np.nan
            if _PREMULTIPLIED in self._tiff.get(Base.ExtraSamples, ()):
                values /= (opacity / (self._opaque or self.header.peak or 1))[..., None]
        return values

    def fills(self, *, strict: bool) -> fill.Fills:
        """Find the fill values that the file does not declare."""

        def chunks() -> Iterator[np.ndarray]:
            return map(self.stored, self._chunks())

        return self.remembered(
            ("fill", strict, self._negative, self._palette is None),
            lambda: fill.find(self.header, chunks, strict=strict),
        )

    def remembered(self, question: object, answer: Callable[[], Fact]) -> Fact:
        """Go through a large file only once for each question, however often it is opened."""
        if math.prod(self.shape) * self._file.count < _CHUNK_VALUES // 16:
            return answer()
        parts = filter(Path.is_file, map(Path, self._file.files))
        key = question, *((part, datasets.identity(part)) for part in parts)
        if key not in _facts:
            _facts[key] = answer()
        return _facts[key]

    def _find_opaque_level(self) -> float | None:
        areas = (tuple((part.start, part.stop) for part in window) for window in self._chunks())
        chunks = (self._file.read(4, window=area) for area in areas)
        return alpha.opaque_level(chunks, np.dtype(self._file.dtypes[3]))

    def _chunks(self) -> Iterator[Window]:
        (height, width), (down, across) = self.shape, self._file.block_shapes[0]
        across = min(max(1024 // across, 1) * across, width)
        rows = max(_CHUNK_VALUES // (across * self._file.count), 2)
        down = rows // down * down or rows
        for top, left in itertools.product(range(0, height, down), range(0, width, across)):
            yield slice(top, min(top + down, height)), slice(left, min(left + across, width))


def same_crs(a: Grid, b: Grid) -> bool:
    """Whether two grids use one coordinate system. A grid that names none uses the other's."""
    from rasterio.crs import CRS

    return not a.crs or not b.crs or CRS.from_wkt(a.crs) == CRS.from_wkt(b.crs)


def pixels_across(source: Grid, destination: Grid, corners: np.ndarray) -> np.ndarray:
    """Map points, as columns and rows, from one grid to another."""
    from rasterio import warp

    x, y, ones = source.matrix @ np.vstack([corners, np.ones(corners.shape[1])])
    turn = full_turn(destination.crs or source.crs)
    if not same_crs(source, destination):
        x, y = np.array(warp.transform(source.crs, destination.crs, x, y))
        if turn and np.isfinite(x).all():  # The points may lie on both sides of the antimeridian.
            x = np.unwrap(x, period=turn)
    if turn and np.isfinite(x).all():
        x = x + turn * round((_middle(destination) - (x.min() + x.max()) / 2) / turn)
    return np.linalg.solve(destination.matrix, [x, y, ones])[:2]


def in_frame_of(grid: Grid, reference: Grid) -> Grid:
    """Return a grid as `reference` would describe it, if the two share a coordinate system.

    It then has the same CRS, and longitudes that are counted the same way.
    """
    if not same_crs(grid, reference):
        return grid
    crs, (a, b, c, *rest) = reference.crs or grid.crs, grid.transform
    if turn := full_turn(crs):
        c += turn * round((_middle(reference) - _middle(grid)) / turn)
    return Grid(grid.shape, (a, b, c, *rest), crs)


def full_turn(crs: str) -> float:
    """The period of the first coordinate: 360 for degrees of longitude, and 0 on a plane."""
    from rasterio.crs import CRS

    system = crs and CRS.from_wkt(crs)
    return round(math.tau / system.units_factor[1], 9) if system and system.is_geographic else 0


def _middle(grid: Grid) -> float:
    return float(grid.matrix[0] @ [grid.shape[1] / 2, grid.shape[0] / 2, 1])


def _check_whole(file: Any, tiff: dict[int, Any]) -> None:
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


def _described(file: Any, bands: list[int]) -> Raster:
    def by_band(values: Any) -> tuple:
        return tuple(values[band - 1] for band in bands)

    control, placed = Control.of(file), _has_transform(file)
    grid = control.as_grid(file.shape) if control and not placed else None
    if placed or (file.crs and not control):
        grid = Grid(file.shape, crs=file.crs.to_wkt() if file.crs else "")
        grid = grid._replace(transform=tuple(file.transform)[:6]) if placed else grid
    scaled = any(scale != 1 for scale in by_band(file.scales)) or any(by_band(file.offsets))
    units = tuple(unit or "" for unit in by_band(file.units))
    nodata, roles = by_band(file.nodatavals), [role.name for role in by_band(file.colorinterp)]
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
        names=by_band(file.descriptions),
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
    )


def _has_transform(file: Any) -> bool:
    """For a file with none, some drivers leave rasterio with stray memory, and it only warns."""
    with warnings.catch_warnings(record=True, action="always") as complaints:
        file.read_transform()
    return not complaints and not file.transform.is_identity and abs(file.transform.determinant) > 0


def _lasting(tags: dict[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in tags.items()
        if not _STALE_TAG.fullmatch(name)
        and not (name == "TIFFTAG_IMAGEDESCRIPTION" and _LAYOUT.search(text))
    }


def _palette(file: Any) -> np.ndarray:
    """Each index's colour or grey, and NaN for one that is transparent or has none."""
    table = np.full((2 ** (8 * np.dtype(file.dtypes[0]).itemsize), 3), np.nan, np.float32)
    for index, (*colour, opacity) in file.colormap(1).items():
        table[index] = colour if opacity else np.nan
    return table if (np.ptp(table, axis=1) > 0).any() else table[:, :1]

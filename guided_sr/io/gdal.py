"""Whatever GDAL reads, through rasterio, which is imported only when needed."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL.ExifTags import Base

from guided_sr.errors import InputError
from guided_sr.io import alpha, datasets, exif, headers
from guided_sr.io.record import Raster, as_values, check_size, placeholder
from guided_sr.sensor.grid import Grid, Window

_CHUNK_VALUES = 2**22
_PICTURES = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_PREMULTIPLIED = 1


def read(path: Path, *, colours: bool = False) -> Raster:
    """Read a whole file's stored values, upright unless it lies on a map."""
    with datasets.opened(path) as file:
        image = Source(file, colours)
        check_size(*image.header.values.shape)
        raster = replace(image.header, values=image.stored(Grid(image.shape).whole))
        if raster.format != "TIFF" or raster.grid or raster.control:
            return raster
    with exif.of_tiff(path) as tags:
        return replace(raster, values=exif.upright(raster.values, tags.get(Base.Orientation)))


class Source:
    """An open image. What its bands mean is decided for the whole file, so its windows agree.

    With `colours`, a colour table is looked up, as a guide needs it.
    """

    def __init__(self, file: Any, colours: bool) -> None:
        self._file, self._path, self.shape = file, Path(file.name), file.shape
        self._tiff = exif.tiff_directory(self._path) if file.driver == "GTiff" else {}
        headers.check_whole(file, self._tiff)
        self._alphas = [b for b in file.indexes if file.colorinterp[b - 1].name == "alpha"]
        self._opaque = None
        if file.count == 4 and self._alphas == [4] and file.driver not in _PICTURES:
            self._opaque = self._find_opaque_level()
            self._alphas = [4] if self._opaque else []
        self._bands = [band for band in file.indexes if band not in self._alphas]
        if not self._bands:
            self._bands, self._alphas = self._alphas, []
        self.header = headers.described(file, self._bands)
        self._nodata = headers.nodata_values(file)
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
            kinds, nodata = {flag.name for flag in flags[band - 1]}, self._nodata[band - 1]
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

    def chunks(self) -> list[Window]:
        """Windows that cover the file, along its own blocks."""
        (height, width), (down, across) = self.shape, self._file.block_shapes[0]
        across = min(max(1024 // across, 1) * across, width)
        rows = max(_CHUNK_VALUES // (across * self._file.count), 2)
        down = rows // down * down or rows
        return [
            np.s_[top : min(top + down, height), left : min(left + across, width)]
            for top, left in itertools.product(range(0, height, down), range(0, width, across))
        ]

    def _find_opaque_level(self) -> float | None:
        areas = (tuple((part.start, part.stop) for part in window) for window in self.chunks())
        chunks = (self._file.read(4, window=area) for area in areas)
        return alpha.opaque_level(chunks, np.dtype(self._file.dtypes[3]))


def _palette(file: Any) -> np.ndarray:
    """Each index's colour or grey, and NaN for one that is transparent or has none."""
    table = np.full((2 ** (8 * np.dtype(file.dtypes[0]).itemsize), 3), np.nan, np.float32)
    for index, (*colour, opacity) in file.colormap(1).items():
        table[index] = colour if opacity else np.nan
    return table if (np.ptp(table, axis=1) > 0).any() else table[:, :1]

"""TIFF, GeoTIFF, ENVI and deep PNG, through rasterio, which is imported only when needed."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io import exif
from guided_sr.io.record import MAX_SIDE, Raster, as_values, check_size
from guided_sr.sensor.grid import Grid, Window

ENVI_SUFFIXES = (".img", ".dat", ".bsq", ".bil", ".bip", ".raw")

_CACHE_MEGABYTES = 256  # GDAL would take a twentieth of the machine's memory.


def read(path: Path, driver: str, window: Window | None = None) -> Raster:
    """Read every band but alpha, of the whole file or of a window of it."""
    with _opened(path, driver) as file:
        raster = _described(file, driver)
        check_size(*raster.values[window or ...].shape)
        area = window and tuple((part.start, part.stop) for part in window)
        raster = replace(raster, values=_values(file, raster, window=area))
    if driver == "GTiff" and raster.grid is None:
        with exif.of_tiff(path) as tags:
            values, kept = exif.upright(raster.values, tags), exif.kept_tags(tags)
        return replace(raster, values=values, exif=kept)
    return raster


def describe(path: Path, driver: str) -> Raster:
    """Read a file's header. The values have their shape, but are all NaN and take no memory."""
    with _opened(path, driver) as file:
        return _described(file, driver)


def read_onto(path: Path, driver: str, grid: Grid) -> Raster:
    """Resample a georeferenced file onto a grid, with NaN where it does not reach."""
    from rasterio import Affine
    from rasterio.enums import Resampling
    from rasterio.vrt import WarpedVRT

    with _opened(path, driver) as file:
        raster = _described(file, driver)
        onto = {"crs": grid.crs, "transform": Affine(*grid.transform), "height": grid.shape[0]}
        as_floats = {"dtype": "float32", "nodata": np.nan, "resampling": Resampling.cubic}
        with WarpedVRT(file, width=grid.shape[1], **onto, **as_floats) as warped:
            return replace(raster, values=_values(warped, raster), grid=grid)


def pixels_across(source: Grid, destination: Grid, corners: np.ndarray) -> np.ndarray:
    """Map points, as columns and rows, from one grid to another."""
    from rasterio import warp

    x, y, ones = source.matrix @ np.vstack([corners, np.ones(corners.shape[1])])
    x, y = warp.transform(source.crs, destination.crs, x, y)
    return np.linalg.solve(destination.matrix, [x, y, ones])[:2]


def same_crs(a: Grid, b: Grid) -> bool:
    """Whether two grids use one coordinate system, however each spells it."""
    from rasterio.crs import CRS

    return CRS.from_wkt(a.crs) == CRS.from_wkt(b.crs)


def write_tiff(path: Path, like: Raster, blocks: Iterable[tuple[Window, np.ndarray]]) -> None:
    """Write stored values block by block into a tiled, compressed file described by `like`."""
    from rasterio import Affine

    height, width, bands = like.values.shape
    options: dict[str, Any] = {"tiled": True, "compress": "deflate", "zlevel": 1}
    # No predictor: several TIFF readers lack the one for floats.
    options |= {"photometric": "minisblack", "num_threads": "all_cpus"}
    options |= {"bigtiff": "no" if like.exif else "if_safer", "nodata": like.nodata}
    if like.grid:
        options |= {"crs": like.grid.crs, "transform": Affine(*like.grid.transform)}
    shape = {"height": height, "width": width, "count": bands, "dtype": like.dtype}
    with _opened(path, "GTiff", "w", **shape, **options) as file:
        file.update_tags(**like.tags)
        file.units = [like.unit] * bands
        if like.scales:
            file.scales, file.offsets = like.scales, like.offsets
        if any(like.names):
            file.descriptions = like.names
        for window, stored in blocks:
            area = tuple((part.start, part.stop) for part in window)
            file.write(np.moveaxis(stored, -1, 0), window=area)
    if like.exif:
        exif.add_to_tiff(path, like.exif)


def write_png(path: Path, stored: np.ndarray) -> None:
    """Write 8- or 16-bit grey or RGB."""
    height, width, bands = stored.shape
    with _opened(
        path, "PNG", "w", height=height, width=width, count=bands, dtype=stored.dtype
    ) as file:
        file.write(np.moveaxis(stored, -1, 0))


@contextmanager
def _opened(path: Path, driver: str, mode: str = "r", **profile: Any) -> Iterator[Any]:
    """Naming the driver keeps GDAL from following a disguised file's links to other places."""
    import rasterio

    if path.suffix.lower() == ".hdr":
        data = (p for p in path.parent.iterdir() if path.stem in (p.stem, p.name))
        path = next((p for p in data if p.suffix.lower() in ("", *ENVI_SUFFIXES)), path)
    quiet = warnings.catch_warnings(
        action="ignore", category=rasterio.errors.NotGeoreferencedWarning
    )
    limits = rasterio.Env(GDAL_CACHEMAX=_CACHE_MEGABYTES * 2**20)
    with quiet, limits, rasterio.open(path.resolve(), mode, driver=driver, **profile) as file:
        yield file


def _bands(file: Any) -> list[int]:
    roles = zip(file.indexes, file.colorinterp, strict=True)
    return [band for band, role in roles if role.name != "alpha"]


def _described(file: Any, driver: str) -> Raster:
    if max(file.shape) > MAX_SIDE:
        raise InputError(f"it is {file.width}x{file.height}, and the limit is {MAX_SIDE:,} a side")
    bands, dtype = _bands(file), np.dtype(file.dtypes[0])
    if driver == "ENVI":  # GDAL would read zeros past the end.
        expected = file.height * file.width * file.count * dtype.itemsize
        if Path(file.name).stat().st_size < expected:
            raise InputError(f"its header promises {expected:,} bytes, and the data is shorter")

    def by_band(values: tuple) -> tuple:
        return tuple(values[band - 1] for band in bands)

    scaled = any(scale != 1 for scale in file.scales) or any(file.offsets)
    return Raster(
        np.broadcast_to(np.float32(np.nan), (*file.shape, len(bands))),
        dtype,
        format={"GTiff": "TIFF"}.get(driver, driver),
        unit=file.units[0] or "",
        nodata=file.nodata,
        scales=by_band(file.scales) if scaled else (),
        offsets=by_band(file.offsets) if scaled else (),
        names=by_band(file.descriptions),
        grid=Grid(file.shape, tuple(file.transform)[:6], file.crs.to_wkt()) if file.crs else None,
        tags={k: v for k, v in file.tags().items() if "RESOLUTION" not in k and driver == "GTiff"},
    )


def _values(file: Any, raster: Raster, **where: Any) -> np.ndarray:
    stored = np.moveaxis(file.read(_bands(file), masked=True, **where), 0, -1)
    values = as_values(stored.data)
    if file.colorinterp[0].name == "palette":
        palette = file.colormap(1)
        values = np.array([palette[i][:3] for i in sorted(palette)], np.float32)[
            stored.data[..., 0]
        ]
    np.copyto(values, np.nan, where=np.ma.getmaskarray(stored))
    return values * raster.scales + raster.offsets if raster.scales else values

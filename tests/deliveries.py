"""Real bands, written as their providers deliver them: a file each, with a collar of zeros."""

import numpy as np
from rasterio import warp
from rasters import opened, write

SCENE = "LC08_L1TP_195025_20130707_20170503_01_T1_"


def with_collar(values, ground=1 / 5):
    """Zeros in one corner, up to the same line on the ground at any resolution."""
    centres = (np.arange(len(values)) + 0.5) / len(values)
    return np.where(np.add.outer(centres, centres) < 2 * ground, 0, values).astype(np.uint16)


def sentinel_2(data, folder, prefix=""):
    """No tag explains these files' zeros."""
    paths, lossless = {}, {"reversible": True, "quality": 100}
    for source in (data / "sentinel2/test").iterdir():
        with opened(source) as file:
            side, place = round(1440 / file.res[0]), {"crs": file.crs, "transform": file.transform}
            for name, band in zip(file.descriptions, file.read()[:, :side, :side], strict=True):
                path = folder / f"{prefix}B{name[1:]:0>2}.jp2"
                paths[name] = write(path, with_collar(band), "JP2OpenJPEG", **place, **lossless)
    return paths


def landsat_8(data, folder, prefix=""):
    paths = {}
    for band in (*range(2, 9), 10):
        with opened(data / f"landsat/marburg/{SCENE}B{band}.TIF") as file:
            place, values = {"crs": file.crs, "transform": file.transform}, file.read(1)
        paths[band] = write(folder / f"{prefix}B{band}.TIF", with_collar(values), nodata=0, **place)
    return paths


def for_the_manual(data, folder):
    """Both, under short names, and a temperature at 200 m in MODIS's projection."""
    sentinel_2(data, folder)
    with opened(landsat_8(data, folder)[10]) as file:
        crs, source = (
            "+proj=sinu +R=6371007.181",
            {"src_crs": file.crs, "src_transform": file.transform},
        )
        values, transform = warp.reproject(file.read(1), dst_crs=crs, dst_resolution=200, **source)
    write(folder / "lst.tif", values[0], crs=crs, transform=transform, nodata=0)

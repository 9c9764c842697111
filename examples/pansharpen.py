"""Sharpen a GeoTIFF's bands with a panchromatic image. Both are made up, so there is a truth."""

from pathlib import Path

import numpy as np
import rasterio

import guided_sr
from guided_sr import metrics
from guided_sr.data import scenes

folder = Path("runs/pansharpened")
folder.mkdir(parents=True, exist_ok=True)


def write(name: str, values: np.ndarray, metres: float) -> Path:
    height, width, count = values.shape
    grid = {"crs": "EPSG:32630", "transform": rasterio.Affine(metres, 0, 4.4e5, 0, -metres, 4.5e6)}
    with rasterio.open(
        folder / name, "w", "GTiff", width, height, count, dtype="float32", **grid
    ) as file:
        file.write(np.moveaxis(values, -1, 0))
    return folder / name


truth = 5000 + 9000 * scenes.draw("spectral", seed=9000).guide
bands = write("bands.tif", guided_sr.Degradation("area", 2).on_host(truth), metres=30)
pan = write("pan.tif", truth.mean(axis=-1, keepdims=True), metres=15)

result = guided_sr.upscale_file(bands, pan)
result.save(folder / "sharp.tif", overwrite=True)  # On the pan's pixels, in the bands' unit.
result.preview(folder / "sharp.png", overwrite=True)

plain = guided_sr.upscale_file(bands, pan, model="bicubic")
bicubic, hybrid = (metrics.ergas(each.values, truth, scale=2) for each in (plain, result))
print(f"{result.verdict}. ERGAS: bicubic {bicubic:.2f}, hybrid {hybrid:.2f}")
assert hybrid < 0.6 * bicubic

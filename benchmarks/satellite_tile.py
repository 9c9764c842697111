"""Memory and time for a whole Sentinel-2 tile, and for a tenth of its area.

    python benchmarks/satellite_tile.py [--side 10980] [--model hybrid]

Six 20 m bands are upscaled with four 10 m bands, from one JPEG 2000 file each, with a collar of
zeros. The scene is procedural. A whole tile needs about 9 GB of temporary disk space.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from commands import run

from guided_sr import Degradation
from guided_sr.data import scenes

TARGETS = ("B05", "B06", "B07", "B8A", "B11", "B12")
GUIDES = ("B02", "B03", "B04", "B08")
PIECE = 1024


def deliver(folder: Path, side: int) -> list[object]:
    """Write the band files, and return the command's arguments."""
    pair, rng = scenes.draw("spectral", 5_000_011, PIECE), np.random.default_rng(0)
    materials, paths = np.dstack([pair.guide, pair.target]), []
    folder.mkdir()
    for name in TARGETS + GUIDES:
        ratio = 2 if name in TARGETS else 1
        band = 1000 + 6000 * materials @ rng.dirichlet(np.ones(materials.shape[-1]))
        band = Degradation("area", ratio, 0.4).on_host(band[..., None])[..., 0]
        band = np.rint(band + rng.normal(0, 10, band.shape)).astype(np.uint16)
        size = side // ratio
        values = np.pad(band, (0, max(size - len(band), 0)), "symmetric")[:size, :size]
        for row in range(size // 4):
            values[row, : size // 4 - row] = 0
        paths.append(folder / f"T33UUP_20240601T101031_{name}.jp2")
        place = rasterio.Affine(10 * ratio, 0, 3e5, 0, -10 * ratio, 5.4e6)
        layout = {"reversible": True, "quality": 100, "blockxsize": 1024, "blockysize": 1024}
        shape = size, size, 1, "EPSG:32633", place, values.dtype
        with rasterio.open(paths[-1], "w", "JP2OpenJPEG", *shape, **layout) as file:
            file.write(values, 1)
    return [*paths[: len(TARGETS)], "--guide", *paths[len(TARGETS) :], "-o", folder / "out.tif"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=10980, help="of the 10 m bands; even")
    parser.add_argument("--model", default="hybrid")
    options = parser.parse_args()
    print("| output | s, empty cache | MiB |\n|---|---:|---:|")
    times = []
    for side in (2 * round(options.side / math.sqrt(10) / 2), options.side):
        with tempfile.TemporaryDirectory() as name:
            arguments = deliver(Path(name, "tile"), side)
            seconds, memory = run(Path(name), "upscale", *arguments, "--model", options.model)
        times.append(seconds)
        print(f"| {side}x{side}, {len(TARGETS)} bands | {seconds:.0f} | {memory} |", flush=True)
    print(f"\nTen times the area takes {times[1] / times[0]:.1f} times as long.")


if __name__ == "__main__":
    main()

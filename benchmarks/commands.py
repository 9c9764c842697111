"""Whole commands, from start to exit."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from library_calls import scene
from pages import Rows
from PIL import Image

from guided_sr.training.config import load_config
from guided_sr.training.run import Run

_MEASURED = """
import re, sys
from guided_sr.cli import main
try:
    sys.exit(main(sys.argv[1:]))
finally:
    print(re.findall(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[0])
"""


def run(folder: Path, *arguments: object) -> tuple[float, int]:
    """Return a command's seconds and its peak resident MiB. Its cache is in `folder`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
    command, start = [sys.executable, "-c", _MEASURED, *map(str, arguments)], time.perf_counter()
    environment["GUIDED_SR_CACHE"] = str(folder / "cache")
    done = subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) // 1024


def write_pair(folder: Path, name: str, height: int, width: int) -> tuple[Path, Path]:
    _, target, photo = scene(height, width)
    paths = folder / "target" / f"{name}.npy", folder / "guide" / f"{name}.jpg"
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    np.save(paths[0], target)
    Image.fromarray(photo).save(paths[1], quality=92)
    return paths


def write_maps(folder: Path, side: int) -> list[Path]:
    _, target, photo = scene(1000, 1000)
    paths = [folder / "band.tif", folder / "pan.tif"]
    for path, piece in zip(paths, (target[..., 0], photo[..., 1]), strict=True):
        values, pixel = np.tile(piece, (side // 1000,) * 2), 1000 / len(piece)
        grid = {"crs": "EPSG:32630", "transform": rasterio.Affine(pixel, 0, 4e5, 0, -pixel, 4e6)}
        shape = (len(values), len(values), 1)
        with rasterio.open(
            path, "w", "GTiff", *shape, dtype=values.dtype, tiled=True, **grid
        ) as file:
            file.write(values, 1)
    return paths


def table(rounds: int, data: Path | None) -> Rows:
    yield ["command", "s, empty cache", "s, after that", "MiB"]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for index in range(24):
            write_pair(root / "mixed", str(index), 100 + 12 * index, 160 + 20 * index)
        to_file = "-o", root / "out.tif", "--overwrite"
        folders = root / "mixed/target", root / "mixed/guide", "-o", root / "out", "--overwrite"
        jobs: dict[str, tuple] = {
            "--help": ("--help",),
            "upscale, to 1264x948": ("upscale", *write_pair(root, "a", 948, 1264), *to_file),
            "upscale, to 4000x3000": ("upscale", *write_pair(root, "b", 3000, 4000), *to_file),
            "upscale, 24 files of 24 sizes up to 620x376": ("upscale", *folders),
            "eval, eight procedural scenes": ("eval", "--model=hybrid", "--dataset=procedural"),
        }
        if data:
            flir = "upscale", data / "camera/flir/FLIR0807.jpg", *to_file
            jobs["upscale, a 640x480 FLIR file to 1280x960"] = flir
        for index, (label, arguments) in enumerate(jobs.items()):
            (cold, _), *warm = (
                run(root / str(index), *arguments) for _ in range(1 + min(rounds, 3))
            )
            seconds, memory = np.median(warm, axis=0)
            yield [label, f"{cold:.2f}", f"{seconds:.2f}", f"{memory:.0f}"]


def large_map() -> Rows:
    yield ["command", "s, empty cache", "MiB"]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        seconds, memory = run(root, "upscale", *write_maps(root, 16000), "-o", root / "out.tif")
        yield ["upscale, a GeoTIFF to 16000x16000", f"{seconds:.0f}", str(memory)]


def training(data: Path | None) -> Rows:
    yield ["config", "steps a second", "waiting for input", "ms to make a batch"]
    for name in ["quickstart", *["hybrid_x4"] * bool(data)]:
        with tempfile.TemporaryDirectory() as folder:
            config = load_config(name)
            config.init_from, config.data.root = "", str(data or "")
            flags = "--config.steps=200", "--config.init_from=", f"--config.data.root={data or ''}"
            run(Path(folder), "train", "--config", name, "--workdir", folder, *flags)
            records = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
            last = [record for record in records if "train/input_wait" in record][-1]
        sampler, start = Run(config).sampler, time.perf_counter()
        making = 1000 / sum(1 for _ in sampler.batches(0, 200)) * (time.perf_counter() - start)
        speed, wait = last["train/steps_per_second"], last["train/input_wait"]
        yield [f"{name}", f"{speed:.1f}", f"{wait:.1%}", f"{making:.1f}"]

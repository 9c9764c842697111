"""Whole commands, from start to exit."""

import compileall
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import jax
import numpy as np
import rasterio
from library_calls import SMALL, scene
from pages import Rows
from PIL import Image
from timing import Work, race

import guided_sr
from guided_sr import Degradation, Observation, load_model
from guided_sr._support.cache import cache_folder
from guided_sr.training.config import load_config
from guided_sr.training.run import Run

Job = Callable[[], tuple[float, int]]

_LONG_RUN = 10**8  # Pixels.
_MEASURED = """
import re, sys
from guided_sr.cli import main
try:
    sys.exit(main(sys.argv[1:]))
finally:
    print(re.findall(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[0])
"""


def run(kept: Path, *arguments: object) -> tuple[float, int]:
    """Return a command's seconds and its peak resident MiB. `kept` is its cache."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")}
    command, start = [sys.executable, "-c", _MEASURED, *map(str, arguments)], time.perf_counter()
    environment["GUIDED_SR_CACHE"] = str(kept)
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


def over_the_bare_network(job: Job, scale: int, pixels: int) -> tuple[float, int, float]:
    """Run a job, and add the ratio of its time to the default network's for as many pixels.

    A shared machine's speed drifts, so the network is timed just before and just after.
    """
    if not pixels:
        return *job(), math.nan
    network = _bare_network(scale)
    before, (seconds, memory), after = race([network], 5), job(), race([network], 5)
    return seconds, memory, seconds / np.median([before, after]) * math.prod(SMALL) / pixels


@cache
def _bare_network(scale: int) -> Work:
    model, sensor = load_model("hybrid", scale), Degradation("area", scale)
    truth, _, photo = scene(*SMALL)
    inputs = jax.device_put(Observation(sensor.on_host(truth), photo / np.float32(255), sensor))
    return partial(jax.jit(lambda *x: model.apply(*x).values), model.params, inputs)


def table(rounds: int, data: Path | None, files: int) -> Rows:
    compileall.compile_dir(Path(guided_sr.__file__).parent, quiet=1)  # As pip does on installing.
    yield ["command", "s, empty cache", "s, after that", "over the bare network", "MiB"]
    importing = race([lambda: subprocess.run([sys.executable, "-c", "import jax"])], 3)
    yield ['python -c "import jax"', "", f"{np.median(importing):.2f}", "", ""]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for label, arguments, scale, pixels in _jobs(root, data, files):
            # A run of minutes is timed once, with what the rows before it have compiled.
            long, job = pixels > _LONG_RUN, partial(run, root / "cache", *arguments)
            if not long:
                shutil.rmtree(root / "cache", ignore_errors=True)
            cold = "" if long else f"{job()[0]:.2f}"
            runs = [over_the_bare_network(job, scale, pixels) for _ in range(1 if long else rounds)]
            seconds, memory, ratio = np.median(runs, axis=0)
            yield [label, cold, f"{seconds:.2f}", f"{ratio:.1f}" * bool(pixels), f"{memory:.0f}"]


def _jobs(root: Path, data: Path | None, files: int) -> Iterator[tuple[str, tuple, int, int]]:
    """Each command's label and arguments, its model's scale, and how many pixels it makes."""
    to_file, to_folder = (("-o", root / name, "--overwrite") for name in ("out.tif", "out"))
    yield "--help", ("--help",), 0, 0
    for height, width in ((948, 1264), (3000, 4000)):
        arguments = "upscale", *write_pair(root, str(width), height, width), *to_file
        yield f"upscale, to {width}x{height}", arguments, 4, height * width
    if files >= 24:
        for index in range(24):
            write_pair(root / "mixed", str(index), 100 + 12 * index, 160 + 20 * index)
        arguments = "upscale", root / "mixed/target", root / "mixed/guide", *to_folder
        yield "upscale, 24 files of 24 sizes up to 620x376", arguments, 0, 0
    yield "eval, eight procedural scenes", ("eval", "--model=hybrid", "--dataset=procedural"), 0, 0
    if data:
        arguments = "upscale", data / "camera/flir/FLIR0807.jpg", *to_file
        yield "upscale, a 640x480 FLIR file to 1280x960", arguments, 2, 1280 * 960
        yield "the same, with --picture", (*arguments, "--picture", root / "look.png"), 0, 0
        (folder := root / "flir").mkdir()
        for index, path in zip(range(files), cycle(sorted(data.glob("camera/flir/FLIR08*.jpg")))):
            shutil.copy(path, folder / f"{index}.jpg")
        arguments = "upscale", folder, *to_folder
        yield f"upscale, a folder of {files} such files", arguments, 2, files * 1280 * 960


def large_map() -> Rows:
    yield ["command", "s, empty cache", "over the bare network", "MiB"]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        job = partial(run, root, "upscale", *write_maps(root, 16000), "-o", root / "out.tif")
        seconds, memory, ratio = over_the_bare_network(job, 4, 16000**2)
        yield ["upscale, a GeoTIFF to 16000x16000", f"{seconds:.0f}", f"{ratio:.1f}", str(memory)]


def training(data: Path | None) -> Rows:
    yield ["config", "steps a second", "waiting for input", "ms to make a batch"]
    for name in ["quickstart", *["hybrid_x4"] * bool(data)]:
        with tempfile.TemporaryDirectory() as folder:
            config = load_config(name)
            config.init_from, config.data.root = "", str(data or "")
            flags = "--config.steps=200", "--config.init_from=", f"--config.data.root={data or ''}"
            # In the user's cache, the datasets are prepared once, for both this and the sampler.
            run(cache_folder(), "train", "--config", name, "--workdir", folder, *flags)
            records = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
            last = [record for record in records if "train/input_wait" in record][-1]
        sampler, start = Run(config).sampler, time.perf_counter()
        making = 1000 / sum(1 for _ in sampler.batches(0, 200)) * (time.perf_counter() - start)
        speed, wait = last["train/steps_per_second"], last["train/input_wait"]
        yield [name, f"{speed:.1f}", f"{wait:.1%}", f"{making:.1f}"]

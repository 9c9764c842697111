"""Everything else that users call from Python, on a small input and a large one."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import jax
import numpy as np
from pages import Rows
from PIL import Image
from scipy.io import savemat
from timing import Work, peak_mebibytes, race, spread

import guided_sr
from guided_sr import Degradation, alignment, metrics, mm, pyramid
from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.io import Raster, read_image
from guided_sr.io.reading import read_target
from guided_sr.io.writing import write_image
from guided_sr.models.registry import NETWORKS

SMALL, LARGE = (512, 640), (2004, 3004)

Works = Iterator[tuple[str, Work]]


def scene(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A thermal truth, its measurement at x4, and an 8-bit photo that is a few pixels off."""
    pair = scenes.draw("thermal", 1, size=700)
    beyond = ((0, max(height - 690, 0)), (0, max(width - 690, 0)), (0, 0))
    truth, guide = (np.pad(image, beyond, "symmetric") for image in (pair.target, pair.guide))
    truth, guide = truth[:height, :width], guide[5 : 5 + height, 3 : 3 + width]
    return truth, Degradation("area", 4).on_host(truth), (255 * guide).astype(np.uint8)


def on_arrays(height: int, width: int) -> Works:
    truth, target, photo = scene(height, width)
    yield "upscale", partial(guided_sr.upscale, target, photo)
    yield (
        "its registration and estimate of the sensor",
        lambda: guided_sr.restore(target, photo).blur,
    )
    yield "alignment.align", partial(alignment.align, target, photo / np.float32(255))
    image, other = jax.device_put((truth, truth[::-1]))
    calls: dict[str, Callable] = {
        "pyramid.decompose, depth 3": lambda a, _: pyramid.decompose(a, 3),
        "metrics.psnr": partial(metrics.psnr, data_range=40),
        "metrics.ssim": partial(metrics.ssim, data_range=40),
    }
    for name, call in calls.items():
        yield name, partial(call, image, other)


def on_files(folder: Path, height: int, width: int) -> Works:
    truth, _, photo = scene(height, width)
    values = truth[..., 0]
    Image.fromarray(photo).save(folder / "photo.jpg", quality=92)
    Image.fromarray((100 * (values + 273.15)).astype(np.uint16)).save(folder / "counts.png")
    whole = [((slice(0, height), slice(0, width)), truth)]
    write_image(folder / "values.tif", Raster(truth, truth.dtype), iter(whole), None)
    np.save(folder / "values.npy", values)
    savemat(folder / "values.mat", {"values": values})
    np.savetxt(folder / "values.csv", values, "%.2f", ",")
    values.tofile(folder / "values.img")
    header = (
        f"ENVI\nsamples = {width}\nlines = {height}\nbands = 1\ndata type = 4\nbyte order = 0\n"
    )
    (folder / "values.hdr").write_text(header)
    for path in sorted(set(folder.iterdir()) - {folder / "values.img"}):
        yield f"reading {path.suffix}", partial(read_image, path)
    yield "numpy.loadtxt of that .csv", partial(np.loadtxt, folder / "values.csv", delimiter=",")


def others(data: Path | None) -> Works:
    def normal(*shape: int) -> jax.Array:
        return jax.random.normal(jax.random.key(len(shape)), shape)

    problems = {
        "one signal, 16x60 matrices": ((16,), (16, 60)),
        "1000 signals, 64x256 matrices": ((1000, 64), (64, 256)),
        "a 132x100 image, 32 atoms of 7x7": ((100, 132, 1), (7, 7, 32, 1)),
    }
    for name, shapes in problems.items():
        signal, dictionary = (normal(*shape) for shape in shapes)
        solve = partial(mm.solve, signal, -signal, dictionary, dictionary, iterations=100)
        yield f"mm.solve, 100 iterations: {name}", solve
    _, target, photo = scene(512, 512)
    for bands in (1, 31):
        upscale = partial(guided_sr.upscale, target.repeat(bands, -1), photo, align="none")
        yield f"upscale with no alignment, 512x512, {bands} band(s)", upscale
    if data:
        yield (
            "reading a FLIR file's temperatures and photo, 640x480",
            partial(read_target, data / "camera/flir/FLIR0807.jpg"),
        )


def table(rounds: int, data: Path | None) -> Rows:
    def timed(work: Work) -> str:
        return spread(race([work], rounds)[0])

    def sized(shape: tuple[int, int]) -> Works:
        with tempfile.TemporaryDirectory() as folder:
            yield from on_arrays(*shape)
            yield from on_files(Path(folder), *shape)

    yield ["call", *(f"ms at {width}x{height}" for height, width in (SMALL, LARGE)), "MiB"]
    for (name, small), (_, large) in zip(sized(SMALL), sized(LARGE), strict=True):
        yield [name, timed(small), timed(large), peak_mebibytes(large)]
    for name, work in others(data):
        yield [name, timed(work), "", peak_mebibytes(work)]


def quality(rounds: int, data: Path | None) -> Rows:
    """Every shipped model and baseline: the time of a call, beside what it scores."""
    names = {"cave": "cave", "ulb17/test": "pairs"} if data else {}
    yield ["model", "ms", *(f"{name}, dB" for name in names)]
    _, target, photo = scene(*SMALL)
    for model in NETWORKS:
        call = partial(
            guided_sr.upscale, target, photo, model=model, degradation="area", align="none"
        )
        scores = (
            evaluate([model], Dataset(kind, data / name), 4)[0] for name, kind in names.items()
        )
        yield [model, spread(race([call], rounds)[0]), *(f"{x.mean['psnr']:.2f}" for x in scores)]

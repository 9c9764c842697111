"""The field's classical sharpeners beside ours: MTF-GLP, GDAL and the Data Mining Sharpener."""

import os
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from pages import Rows
from scipy import ndimage

from guided_sr import Degradation, upscale
from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.benchmark import Candidate, evaluate, own_scale
from guided_sr.evaluation.cases import make_case
from guided_sr.evaluation.full_resolution import FullResolution, intensity
from guided_sr.evaluation.methods import FolderMethod, save_inputs
from guided_sr.evaluation.protocols import Protocol, named
from guided_sr.resample import resize_on_host

SCALES = {"worldview2": 4, "sentinel2/test": 2, "landsat/madrid": 2}
"""The scenes, and the ratios of their bands to their guides."""

_BACK_PROJECTIONS = 20
_PANSHARPENED = """<VRTDataset subClass="VRTPansharpenedDataset"><PansharpeningOptions>
<PanchroBand><SourceFilename>{folder}/pan.tif</SourceFilename></PanchroBand>{bands}
</PansharpeningOptions></VRTDataset>"""
_BAND = """<SpectralBand dstBand="{index}">
<SourceFilename>{folder}/bands.tif</SourceFilename><SourceBand>{index}</SourceBand></SpectralBand>"""


def mtf_glp(
    target: np.ndarray, guide: np.ndarray, sensor: Degradation, injection: str = "additive"
) -> np.ndarray:
    """Inject the detail that the sensor's MTF takes from the guide (Aiazzi et al., 2006).

    Each band gets a pan of its own by regression. For one pan that is the usual regression gain,
    and for several bands it is hypersharpening. `multiplicative` is high-pass modulation, with
    each band's darkest value taken for haze.
    """
    pan = _pans(target, guide, sensor)
    smooth, soft = (_enlarged(image, guide) for image in (target, sensor.on_host(pan)))
    if injection == "additive":
        return smooth + pan - soft
    haze = np.minimum(*(image.min(axis=(0, 1)) for image in (smooth, soft)))
    floor = 0.1 * soft.std(axis=(0, 1))  # Or the darkest pixels would divide by zero.
    return smooth + (smooth - haze + floor) / (soft - haze + floor) * (pan - soft)


def back_projected(target: np.ndarray, guide: np.ndarray, sensor: Degradation) -> np.ndarray:
    """MTF-GLP, corrected until it degrades to the target. This also undoes the blur."""
    estimate = mtf_glp(target, guide, sensor, "multiplicative")
    for _ in range(_BACK_PROJECTIONS):
        estimate += _enlarged(target - sensor.on_host(estimate), guide)
    return estimate


def gdal_brovey(target: np.ndarray, guide: np.ndarray, sensor: Degradation) -> np.ndarray:
    """GDAL's defaults. They take the pan for the bands' mean, so it is first fitted to that."""
    pan = intensity(target, guide, sensor)
    with TemporaryDirectory() as folder:
        for name, image in (("bands", target), ("pan", pan)):
            height, width, count = image.shape
            place = rasterio.transform.from_bounds(0, 0, *guide.shape[1::-1], width, height)
            profile = {"width": width, "height": height, "count": count, "transform": place}
            with rasterio.open(f"{folder}/{name}.tif", "w", dtype="float64", **profile) as file:
                file.write(np.moveaxis(image, -1, 0))
        bands = "".join(_BAND.format(folder=folder, index=i + 1) for i in range(target.shape[-1]))
        with rasterio.open(_PANSHARPENED.format(folder=folder, bands=bands)) as file:
            return np.moveaxis(file.read(), 0, -1)


def reduced_resolution(datasets: Mapping[str, Dataset]) -> Rows:
    """Wald's protocol, on the scenes of `SCALES`."""
    yield ["set", "method", "RMSE", "ERGAS", "SAM", "Q2n"]
    forms = {"band_rmse": "#.4g", "ergas": ".3f", "sam": ".3f", "q2n": ".4f"}
    for name, dataset in datasets.items():
        protocol = named("wald")
        for result in evaluate(_methods(SCALES[name], protocol), dataset, SCALES[name], protocol):
            yield [name, result.model, *(format(result.mean[key], forms[key]) for key in forms)]


def full_resolution(root: Path) -> Rows:
    """The same scenes as they were delivered."""
    yield ["set", "method", "HQNR", "spectral distortion", "spatial distortion"]
    for name, scale in SCALES.items():
        for result in evaluate(_methods(scale, named("full")), FullResolution(root / name), scale):
            yield [name, result.model, *(f"{score:.3f}" for score in result.mean.values())]


def thermal_sharpening(dataset: Dataset) -> Rows:
    """Real measurements. `DMS_PYTHON` may name another Python, which has GDAL and `python-dms`."""
    yield ["method", "RMSE, K", "MAE, K", "SSIM", "scenes where it beats bicubic"]
    scale, protocol = own_scale(dataset), named("measured")
    script = Path(__file__).with_name("data_mining_sharpener.py")
    methods: dict[str, Candidate] = {"bicubic": "bicubic"}
    with TemporaryDirectory() as folder:
        for index in range(len(dataset)):
            save_inputs(make_case(dataset, index, scale, protocol), Path(folder))
        for label, window in (("DMS, global", 0), ("DMS, global and local", 15)):
            output = Path(folder, f"window_{window}")
            command = [os.environ.get("DMS_PYTHON", sys.executable), script, folder, output]
            subprocess.run([*command, str(window)], check=True, stdout=subprocess.DEVNULL)
            methods[label] = FolderMethod(output)
        results = evaluate(methods | {"hybrid": "hybrid"}, dataset, scale, protocol)
    errors = np.array([[row["rmse"] for row in result.images.values()] for result in results])
    for result, wins in zip(results, (errors < errors[0]).sum(axis=1), strict=True):
        scores = (f"{result.mean[score]:.3f}" for score in ("rmse", "mae", "ssim"))
        yield [result.model, *scores, f"{wins} of {len(dataset)}" * (result is not results[0])]


def _methods(scale: int, protocol: Protocol) -> dict[str, Candidate]:
    """All are given the protocol's blur, apart from bicubic and the default call."""
    sensor = Degradation("area", scale, protocol.blur)
    return {
        "bicubic": "bicubic",
        "GDAL": partial(gdal_brovey, sensor=sensor),
        "MTF-GLP": partial(mtf_glp, sensor=sensor),
        "MTF-GLP-HPM": partial(mtf_glp, sensor=sensor, injection="multiplicative"),
        "MTF-GLP-HPM, back-projected": partial(back_projected, sensor=sensor),
        "hybrid, default settings": "hybrid",
        "hybrid, given the blur": partial(upscale, blur=protocol.blur),
    }


def _pans(target: np.ndarray, guide: np.ndarray, sensor: Degradation) -> np.ndarray:
    """The weights are fitted to the finest detail that was measured, which beats fitting levels."""

    def detail(image: np.ndarray) -> np.ndarray:
        return (image - ndimage.gaussian_filter(image, 1, axes=(0, 1))).reshape(-1, image.shape[-1])

    reduced = sensor.on_host(guide.astype(float))
    weights = np.linalg.lstsq(detail(reduced), detail(target))[0]
    return guide @ weights + (target - reduced @ weights).mean(axis=(0, 1))


def _enlarged(image: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Lanczos is near the toolboxes' 23-tap interpolator."""
    return resize_on_host(image, (len(guide), guide.shape[1]), kernel="lanczos")

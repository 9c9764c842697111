"""How good the sensor's estimate and the uncertainty are, and whether results show blocks."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from pages import Rows

from guided_sr import upscale_file
from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.cases import Case, Stress, make_case
from guided_sr.evaluation.methods import ModelMethod
from guided_sr.evaluation.protocols import named
from guided_sr.inference.arrays import restore


def cases(dataset: Dataset, scale: int, protocol: str, blur: float | None) -> Iterator[Case]:
    stress = None if blur is None else Stress("blur", blur)
    return (make_case(dataset, i, scale, named(protocol), stress) for i in range(len(dataset)))


def estimates(datasets: Mapping[str, Dataset]) -> Rows:
    """Median absolute errors over images and bands, at x4."""
    yield ["set", "blur", "its error", "with no guide", "the noise's error", "with no guide"]
    for (name, dataset), blur in itertools.product(datasets.items(), (0.4, 0.7, 1.0)):
        errors = []
        for case in cases(dataset, 4, "sensor", blur):
            found = [restore(case.target, guide, scale=4) for guide in (case.guide, None)]
            blurs, noises = (
                [x.blur - blur for x in found],
                [x.noise / case.noise - 1 for x in found],
            )
            errors.append(np.abs(blurs + noises))
        medians = np.median(np.hstack(errors), axis=1)
        yield [name, f"{blur:g}", *map(format, medians, (".2f", ".2f", ".0%", ".0%"))]


def uncertainty(datasets: Mapping[str, Dataset]) -> Rows:
    """Means over images."""
    yield ["set", "blur", "truths within the interval", "squared error in its widest quarter"]
    for name, dataset in datasets.items():
        wald, scale = dataset.protocol == "wald", 2 if "sentinel" in name else 4
        protocol = "wald" if wald else "sensor"
        for blur in [None] if wald else [0, 0.7]:
            shares = []
            for case in cases(dataset, scale, protocol, blur):
                found = ModelMethod("hybrid", scale).restore(case, named(protocol))
                error, width = np.abs(found.values - case.truth.target), found.uncertainty
                widest = error[width > np.quantile(width, 0.75)]
                shares.append([np.mean(error <= width), np.sum(widest**2) / np.sum(error**2)])
            yield [name, f"{case.blur:g}", *(f"{x:.1%}" for x in np.mean(shares, axis=0))]


def cameras(folder: Path) -> Rows:
    """The mean step across the borders of the sensor's pixels, over that of the whole image."""
    yield ["model", "files", "median", "worst", "its file"]
    inputs = [(path,) for path in sorted(folder.glob("flir/*.jpg"))]
    inputs += [
        (p, p.with_name(p.stem.replace("depth", "photo.jpg")))
        for p in folder.glob("depth/*_depth.png")
    ]
    for model in ("bicubic", "hybrid"):
        ratios = {}
        for files in inputs:
            result = upscale_file(*files, model=model)
            ratio = len(result.values) / len(result.restoration.target)
            steps = [np.abs(np.diff(image)) for image in (result.values, result.values.T)]
            borders = [x[:, np.diff(np.arange(0.5, x.shape[1] + 1) // ratio) > 0] for x in steps]
            ratios[files[0].stem] = sum(map(np.nanmean, borders)) / sum(map(np.nanmean, steps))
        worst = max(ratios, key=ratios.__getitem__)
        median = np.median(list(ratios.values()))
        yield [model, str(len(ratios)), f"{median:.2f}", f"{ratios[worst]:.2f}", worst]

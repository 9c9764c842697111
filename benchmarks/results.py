"""Measure every table of docs/results.md again, and write it in place.

python benchmarks/results.py DATA_DIR [TABLE ...]
"""

import argparse
import itertools
from dataclasses import replace
from functools import cache
from pathlib import Path

import alignment_trials
import classical
import pages
import sensor_trials
from pages import Rows

from guided_sr import load_model
from guided_sr.cli.runtime import cache_compilations
from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.evaluation.cases import NOISE_AT_BLUR, Stress
from guided_sr.evaluation.methods import ModelMethod
from guided_sr.evaluation.protocols import named
from guided_sr.evaluation.results import Result, compare
from guided_sr.inference.passes import ModelLike
from guided_sr.models.model import Model

PAGE = Path(__file__).parents[1] / "docs/results.md"

NO_GUIDE, GREY = Stress("no_guide", "none"), Stress("no_guide", "grey")
THERMAL = ("ulb17/test", "t650/test", "msrs/day", "msrs/night")

SENSOR_MODELS = ("bicubic", "regression", "hybrid")
# Each row's input, protocol, scale, score, unit, factor to that unit, and settings.
REAL = {
    "pbvs/test": ("as supplied, x8", "measured", 8, "psnr", "PSNR, dB", 1, {}),
    "modis/test": ("measured, x4", "measured", 4, "rmse", "RMSE, K", 1, {}),
    "tof/test": ("measured, x2.7", "measured", 3, "rmse", "RMSE, cm", 0.1, {}),
    "tof/test again": (
        "the same, as tof",
        "measured",
        3,
        "rmse",
        "RMSE, cm",
        0.1,
        {"degradation": "tof"},
    ),
    "sentinel2/test": ("simulated, x2", "wald", 2, "band_rmse", "RMSE", 1, {}),
    "worldview2": ("simulated, x4", "wald", 4, "ergas", "ERGAS", 1, {}),
    "middlebury2014/test": ("2% of the pixels", "sparse", 1, "mae", "MAE, px", 1 / 256, {}),
}

# Table I of the MM paper: bicubic, then the network, as PSNR / SSIM.
PUBLISHED = {
    "chart_and_stuffed_toy": ("28.94 / 0.9424", "41.13 / 0.9977"),
    "feathers": ("30.80 / 0.9562", "42.27 / 0.9974"),
    "paints": ("29.29 / 0.9493", "39.69 / 0.9978"),
    "mean": ("29.68 / 0.9493", "41.03 / 0.9976"),
}


class Tables:
    """Each public method yields one table of the page: its header, and then its rows."""

    def __init__(self, root: Path) -> None:
        self._root, self._dataset, self._run = root, cache(self._open), cache(self._evaluate)

    def overview(self) -> Rows:
        yield [
            "set",
            "scale",
            "bicubic",
            "guided_filter",
            "regression",
            "mm",
            "lamar",
            "hybrid",
            "hybrid, aligned",
        ]
        sets = itertools.product(("cave", "nir/test", "lu/test", *THERMAL), (4, 8))
        for name, scale in (*sets, ("lu/test", 16), ("pbvs/test", 8)):
            models = ["bicubic", "guided_filter", "regression"]
            models += [
                "mm" * (name == "cave"),
                "lamar" * (name in (*THERMAL, "pbvs/test")),
                "hybrid",
            ]
            cells = [self._cell(model, name, scale) if model else "" for model in models]
            aligned = self._cell("hybrid", name, scale, align="auto")
            yield [name + " (RMSE)" * (name == "lu/test"), f"x{scale}", *cells, aligned]

    def pansharpening(self) -> Rows:
        yield ["model", "PSNR", "SAM", "ERGAS"]
        for model in ("bicubic", "regression", "hybrid"):
            mean = self._run(model, "landsat/madrid", 2).mean
            yield [model, f"{mean['psnr']:.2f}", f"{mean['sam']:.3f}", f"{mean['ergas']:.3f}"]

    def classical(self) -> Rows:
        datasets = {name: self._dataset(name) for name in classical.SCALES}
        return classical.reduced_resolution(datasets)

    def full_resolution(self) -> Rows:
        return classical.full_resolution(self._root)

    def thermal_sharpening(self) -> Rows:
        return classical.thermal_sharpening(self._dataset("modis/test"))

    def mm_band_22(self) -> Rows:
        yield [
            "scene",
            "bicubic, paper",
            "bicubic, ours",
            "paper",
            "mm_paper",
            "mm",
        ]
        results = [self._run(model, "cave_cubes", 4) for model in ("bicubic", "mm_paper", "mm")]
        for scene, (bicubic, network) in PUBLISHED.items():
            scores = [result.images.get(scene, result.mean) for result in results]
            ours = [f"{score['psnr']:.2f} / {score['ssim']:.4f}" for score in scores]
            yield [scene, bicubic, ours[0], network, *ours[1:]]

    def mm_band_25(self) -> Rows:
        yield ["model, with a grey guide", "x4", "x8"]
        yield ["bicubic", *(self._cell("bicubic", "cave", scale) for scale in (4, 8))]
        for model in ("mm_paper", "mm", "regression", "hybrid"):
            yield [model, *(self._cell(model, "cave", scale, GREY) for scale in (4, 8))]

    def lamar(self) -> Rows:
        yield ["set", "scale", "model", "bicubic", "its score", "gain", "no guide", "photo adds"]
        sets = ("ulb17/test", 4), ("t650/test", 4), ("ulb17/test", 8), ("pbvs/test", 8)
        for (name, scale), model in itertools.product(sets, ("lamar_paper", "lamar")):
            bicubic, own = (self._run(each, name, scale) for each in ("bicubic", model))
            alone = self._run(model, name, scale, NO_GUIDE)
            before, after, unguided = (f"{x.mean['psnr']:.2f}" for x in (bicubic, own, alone))
            gain, added = _gap(bicubic, own), _gap(alone, own)
            yield [name, f"x{scale}", model, before, after, gain, unguided, added]

    def misalignment(self) -> Rows:
        shifts = 1, 2, 4, 8
        yield ["model", "as it is", *(f"shifted {shift} px" for shift in shifts)]
        for model in ("bicubic", "lamar_paper", "lamar", "hybrid"):
            stresses = None, *(Stress("misalignment", shift) for shift in shifts)
            yield [model, *(self._cell(model, "pbvs/test", 8, stress) for stress in stresses)]

    def guide(self) -> Rows:
        photos = ("own photo adds", "wrong photo adds", "wrong photo, unchecked")
        yield ["set", "scale", "bicubic", "no guide", *photos]
        names = ("pbvs/test", *THERMAL[:2], "t650/mismatched", "msrs/night", "lu/test")
        wrong = Stress("wrong_guide", "wrong")
        for name, scale in itertools.product(names, (4, 8)):
            bicubic, alone = (self._run(m, name, scale, NO_GUIDE) for m in ("bicubic", "hybrid"))
            runs = (None, "auto"), (wrong, "auto"), (wrong, "none")
            gaps = (_gap(alone, self._run("hybrid", name, scale, s, align=a)) for s, a in runs)
            before, after = (f"{result.mean['psnr']:.2f}" for result in (bicubic, alone))
            yield [name, f"x{scale}", before, after, *gaps]

    def real_sensors(self) -> Rows:
        yield ["set", "input", "score", "bicubic", "regression", "hybrid", "its worst image, dB"]
        for name, (label, protocol, scale, score, unit, factor, settings) in REAL.items():
            path = name.split()[0]
            runs = [self._run(m, path, scale, None, protocol, **settings) for m in SENSOR_MODELS]
            digits = 2 + (unit in ("RMSE, K", "MAE, px"))
            scores = (f"{factor * run.mean[score]:.{digits}f}" for run in runs)
            yield [path, label, unit, *scores, _worst(runs[0], runs[-1])]

    def blur(self) -> Rows:
        yield ["set", "blur", "bicubic", "hybrid adds", "its worst image", "if declared"]
        for name, level in itertools.product(("pbvs/test", "ulb17/test"), NOISE_AT_BLUR):
            bicubic, auto, told = (
                self._run(model, name, 4, Stress("blur", level), protocol)
                for model, protocol in (
                    ("bicubic", "sensor"),
                    ("hybrid", "sensor"),
                    ("hybrid", "declared"),
                )
            )
            gains = _gap(bicubic, auto), _worst(bicubic, auto), _gap(bicubic, told)
            yield [name, f"{level:g}", f"{bicubic.mean['psnr']:.2f}", *gains]

    def defaults(self) -> Rows:
        yield ["set", "target made by", "bicubic", "hybrid", "if declared"]
        for name, kind in itertools.product(
            ("cave", "lu/test", "ulb17/test"), ("area", "bilinear")
        ):
            stress = Stress("degradation", kind)
            runs = [self._run(model, name, 4, stress, "sensor") for model in ("bicubic", "hybrid")]
            runs.append(self._run("hybrid", name, 4, stress, "sensor", degradation=kind))
            yield [name, kind, *(f"{run.mean['psnr']:.2f}" for run in runs)]

    def estimates(self) -> Rows:
        return sensor_trials.estimates(
            {name: self._dataset(name) for name in ("pbvs/test", "worldview2")}
        )

    def uncertainty(self) -> Rows:
        names = ("pbvs/test", "ulb17/test", "lu/test", "cave", "sentinel2/test", "worldview2")
        return sensor_trials.uncertainty({name: self._dataset(name) for name in names})

    def cameras(self) -> Rows:
        return sensor_trials.cameras(self._root / "camera")

    def ablation(self) -> Rows:
        names = ("cave", "lu/test", "ulb17/test")
        yield ["x4", "cave", "lu/test (RMSE)", "ulb17/test"]
        steps = {
            "bicubic": ("bicubic", None),
            "consistency alone": ("regression", NO_GUIDE),
            "consistency and regression": ("regression", None),
            "hybrid: both, and the network": ("hybrid", None),
            "hybrid without its last data step": (_inconsistent(load_model("hybrid")), None),
            "hybrid without the guide": ("hybrid", NO_GUIDE),
        }
        for label, (model, stress) in steps.items():
            yield [label, *(self._cell(model, name, 4, stress) for name in names)]

    def precision(self) -> Rows:
        yield ["x4", "set", "bicubic", "float32", "bfloat16 adds"]
        runs = [("hybrid", name) for name in ("cave", "lu/test", "ulb17/test")]
        for model, name in [*runs, ("mm", "cave"), ("lamar", "ulb17/test")]:
            bicubic, full = (self._run(each, name, 4) for each in ("bicubic", model))
            halved = self._run(model, name, 4, precision="bfloat16")
            scores = (f"{result.mean['psnr']:.2f}" for result in (bicubic, full))
            yield [model, name, *scores, _gap(full, halved)]

    def alignment(self) -> Rows:
        yield ["trial", "result"]
        yield from alignment_trials.run([pair for n in THERMAL[:2] for pair in self._dataset(n)])

    def _cell(
        self,
        model: ModelLike,
        name: str,
        scale: int,
        stress: Stress | None = None,
        **settings: object,
    ) -> str:
        mean = self._run(model, name, scale, stress, **settings).mean
        return f"{mean['rmse']:.3f}" if name == "lu/test" else f"{mean['psnr']:.2f}"

    def _evaluate(
        self,
        model: ModelLike,
        name: str,
        scale: int,
        stress: Stress | None = None,
        protocol_name: str = "",
        **settings: object,
    ) -> Result:
        dataset = self._dataset(name)
        protocol = named(protocol_name or dataset.protocol).changed(**settings)
        return evaluate(
            [ModelMethod(model, scale, "model")], dataset, scale, protocol, stress=stress
        )[0]

    def _open(self, name: str) -> Dataset:
        kinds = {"cave": "cave", "cave_cubes": "cave_cubes", "landsat/madrid": "pansharpening"}
        kinds |= dict.fromkeys(("sentinel2/test", "worldview2"), "multiresolution")
        subset = "22" if name == "cave_cubes" else ""
        return Dataset(kinds.get(name, "pairs"), self._root / name, subset=subset)


def _gap(against: Result, result: Result) -> str:
    (found,) = compare([against, result])
    return f"{found.difference:+.2f} ± {found.high - found.difference:.2f}"


def _worst(against: Result, result: Result) -> str:
    gaps = (row["psnr"] - against.images[name]["psnr"] for name, row in result.images.items())
    return f"{min(gaps):+.2f}"


def _inconsistent(model: Model) -> Model:
    return replace(model, network=model.network.clone(consistent=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("tables", nargs="*", help="by default, all of them")
    options = parser.parse_args()
    cache_compilations()
    tables = Tables(options.data)
    for name in options.tables or pages.table_names(PAGE):
        pages.publish(PAGE, name, getattr(tables, name)())


if __name__ == "__main__":
    main()

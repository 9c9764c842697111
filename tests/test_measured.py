"""Datasets with real low-resolution inputs, and the protocols for real sensors."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from rasterio import Affine
from test_maps import FINE, write

from guided_sr import Degradation, metrics, upscale
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.evaluation.cases import Stress
from guided_sr.evaluation.protocols import named
from guided_sr.training.config import base_config, source
from guided_sr.training.run import Run


@pytest.fixture(scope="module")
def folder(pairs_folder, tmp_path_factory):
    """Measured at a ratio of 64 / 24, by a sensor that reads 3000 too high."""
    root = shutil.copytree(pairs_folder, tmp_path_factory.mktemp("real") / "pairs")
    (root / "measured").mkdir()
    for path in (root / "target").iterdir():
        reduced = Image.open(path).convert("F").resize((24, 24), Image.Resampling.BOX)
        np.save(root / f"measured/{path.stem}.npy", np.asarray(reduced) + 3000)
    return root


def test_eval_scores_the_real_inputs_unless_told_otherwise(folder, command, tmp_path):
    def scores(*options):
        common = "--dataset=pairs", "--data-dir", folder, "--json", tmp_path / "s.json"
        assert command("eval", *common, "--overwrite", *options)[0] == 0
        return json.loads((tmp_path / "s.json").read_text())["results"][0]

    truth, real = np.asarray(Image.open(folder / "target/scene0.png")), scores()
    enlarged = upscale(np.load(folder / "measured/scene0.npy"), scale=64 / 24, model="bicubic")
    assert real["protocol"] == "measured"
    assert real["images"][0]["rmse"] == pytest.approx(
        np.sqrt(np.mean((enlarged - truth) ** 2)), rel=1e-4
    )
    assert (
        scores("--protocol=standard")["protocol"] == scores("--scale=8")["protocol"] == "standard"
    )


@pytest.mark.parametrize("simulate", [False, True])
def test_the_trainer_takes_them_in_register_and_without_their_offset(simulate, folder):
    config = base_config("hybrid")
    config.data.update(root=str(folder), patch_size=32, degradation="area")
    config.data.sources.own = source("pairs", simulate=simulate)
    observation, truth, _ = next(Run(config).sampler.batches(0, 1))
    excess = observation.target - Degradation("area", 4)(truth)
    assert float(excess.mean()) == pytest.approx(0, abs=0.003)  # The sensor's is 0.046.
    assert (excess.std() < 1e-5) == simulate
    assert excess.std() < 0.3 * observation.target.std(axis=(1, 2)).mean()


def test_georeferenced_ones_are_cut_to_the_truth(tmp_path):
    def ramp(size, transform):
        rows, columns = np.indices((size, size)) + 0.5
        return np.float32(np.add(*(transform @ (columns, rows))))[..., None]

    coarse = FINE @ Affine.translation(-5, 2) @ Affine.scale(3)
    for part, size, transform in (
        ("target", 40, FINE),
        ("guide", 40, FINE),
        ("measured", 20, coarse),
    ):
        (tmp_path / part).mkdir()
        write(tmp_path / part / "a.tif", ramp(size, transform), transform)
    (pair,) = Dataset("pairs", tmp_path)
    assert pair.measured.shape == (12, 13, 1)
    np.testing.assert_allclose(Degradation("area", 3).on_host(pair.target), pair.measured, atol=0.1)


@pytest.fixture(scope="module")
def scene(pairs_folder, tmp_path_factory):
    """Three bands at a quarter of their pan's resolution."""
    root = tmp_path_factory.mktemp("scene")
    truth = 500 + 4.0 * np.asarray(Image.open(pairs_folder / "guide/scene1.png"))
    np.save(root / "bands.npy", Degradation("area", 4, 0.4).on_host(truth))
    np.save(root / "pan.npy", truth.mean(axis=-1))
    return root, truth


def test_eval_at_full_resolution_gives_hqnr(scene, command, tmp_path):
    root, truth = scene
    np.save(tmp_path / f"{root.name}.npy", truth)
    data = "--dataset=full_resolution", "--data-dir", root
    status, output = command(
        "eval", *data, "--predictions", tmp_path, "--json", tmp_path / "s.json"
    )
    assert status == 0, output
    (result,) = json.loads((tmp_path / "s.json").read_text())["results"]
    target, pan = (np.load(root / f"{name}.npy") for name in ("bands", "pan"))
    expected = metrics.hqnr(truth, target, pan, degradation=Degradation("area", 4, 0.4))
    assert result["mean"]["hqnr"] == pytest.approx(float(expected), abs=1e-3)
    assert result["mean"]["d_lambda"] == pytest.approx(0, abs=1e-4)
    assert result["bicubic"]["hqnr"] < result["mean"]["hqnr"]
    for option in ("--protocol=wald", "--sweep=noise"):
        status, output = command("eval", *data, option)
        assert (status, "truth" in output) == (2, True)


@pytest.mark.slow
def test_check_gives_the_fields_scores_for_several_bands(scene, command):
    files = (scene[0] / f"{name}.npy" for name in ("bands", "pan"))
    status, output = command("check", *files, "--model=regression", "--blur=0.4", "--align=none")
    assert status == 0, output
    reduced, full = output.split("At full resolution")
    rows = [
        [line.split() for line in part.splitlines() if "bicubic" in line or "regression " in line]
        for part in (reduced, full)
    ]
    assert {"sam", "ergas", "q2n"} <= set(reduced.split())
    assert float(rows[0][0][-1]) < float(rows[0][1][-1]) <= 1
    assert float(rows[1][0][1]) < float(rows[1][1][1]) <= 1


def test_a_missing_measurement_is_named(folder, tmp_path):
    (shutil.copytree(folder, tmp_path / "copy") / "measured/scene3.npy").unlink()
    with pytest.raises(InputError, match=r"no partner.*scene3"):
        Dataset("pairs", tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "folder", "scale", "score", "expected"),
    [
        ("pairs", "pbvs/test", 8, "psnr", 27.32),
        ("pairs", "tof/test", 3, "rmse", 52.0),
        ("pairs", "modis/test", 4, "rmse", 2.191),
        ("multiresolution", "sentinel2/test", 2, "band_rmse", 170.2),
        ("multiresolution", "worldview2", 4, "ergas", 7.76),
    ],
)
def test_bicubic_meets_the_reference_figures(dataset, folder, scale, score, expected, data):
    (result,) = evaluate(["bicubic"], Dataset(dataset, data / folder), scale)
    assert result.mean[score] == pytest.approx(expected, rel=1e-3)


def test_bicubic_meets_them_in_the_blur_sweep(data):
    images, stresses = (
        Dataset("pairs", data / "ulb17/test"),
        (Stress("blur", x) for x in (0, 0.4, 0.7, 1)),
    )
    found = [evaluate(["bicubic"], images, 4, named("sensor"), stress=s)[0] for s in stresses]
    assert [r.mean["psnr"] for r in found] == pytest.approx([35.39, 33.71, 31.46, 29.59], abs=0.02)

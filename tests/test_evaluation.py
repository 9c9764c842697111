import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio
from test_docs import python_of

import guided_sr
from guided_sr._support.table import Table
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.evaluation.cases import SWEEPS, make_case
from guided_sr.evaluation.protocols import PROTOCOLS


@pytest.fixture
def run_eval(command, pairs_folder, tmp_path):
    def run(*options, folder=pairs_folder):
        path = tmp_path / "scores.json"
        data = "--dataset", "pairs", "--data-dir", folder
        status, output = command("eval", *data, "--json", path, "--overwrite", *options)
        assert status == 0, output
        return json.loads(path.read_text()), output

    return run


def psnrs(result):
    return np.array([image["psnr"] for image in result["images"]])


def test_the_json_records_what_was_scored_and_how(run_eval, pairs_folder):
    document, output = run_eval("--model", "regression")
    (result,) = document["results"]
    assert (result["model"], result["dataset"], result["scale"]) == ("regression", "pairs", 4)
    assert (result["protocol"], result["protocol_settings"]["degradation"]) == (
        "standard",
        "bicubic",
    )
    assert result["data_fingerprint"] == Dataset("pairs", pairs_folder).fingerprint
    assert result["version"] == guided_sr.__version__
    assert result["mean"]["psnr"] == pytest.approx(psnrs(result).mean())
    assert result["mean"]["psnr"] > result["bicubic"]["psnr"] + 3
    assert f"{result['bicubic']['psnr']:.2f}" in output


def test_intervals_equal_scipys_paired_test(run_eval):
    document, _ = run_eval("--model", "bicubic", "--model", "regression")
    bicubic, regression = map(psnrs, document["results"])
    (comparison,) = document["comparisons"]
    interval = stats.ttest_rel(regression, bicubic).confidence_interval()
    assert (comparison["low"], comparison["high"]) == pytest.approx(tuple(interval))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mm", "lamar"])
def test_upscale_on_the_saved_inputs_gets_the_same_scores(model, run_eval, tmp_path, pairs_folder):
    own, _ = run_eval("--model", model, "--save-inputs", tmp_path / "inputs")
    (tmp_path / "theirs").mkdir()
    for path in (tmp_path / "inputs/target").iterdir():
        guide = np.load(tmp_path / "inputs/guide" / path.name)
        values = guided_sr.upscale(
            np.load(path), guide, model=model, degradation="bicubic", align="none"
        )
        np.save(tmp_path / "theirs" / path.name, values)
    theirs, _ = run_eval("--predictions", tmp_path / "theirs")
    np.testing.assert_allclose(psnrs(theirs["results"][0]), psnrs(own["results"][0]), atol=1e-4)
    truth = np.asarray(Image.open(pairs_folder / "target/scene0.png"), float)[4:-4, 4:-4]
    values = np.load(tmp_path / "theirs/scene0.npy")[4:-4, 4:-4, 0].astype(float)
    expected = peak_signal_noise_ratio(truth, values, data_range=65535)
    assert psnrs(own["results"][0])[0] == pytest.approx(expected, abs=1e-3)


def test_any_function_stands_in_the_table(pairs_folder):
    def repeated(target, guide):
        assert (target.shape, guide.shape) == ((16, 16, 1), (64, 64, 3))
        estimate = np.kron(target[..., 0], np.ones((4, 4)))
        target[:] = guide[:] = 0  # The methods after it must not see this.
        return estimate

    dataset = Dataset("pairs", pairs_folder)
    own, after = evaluate([repeated, "regression"], dataset, 4)
    case = make_case(dataset, 0, 4, PROTOCOLS["standard"])
    error = case.target.repeat(4, 0).repeat(4, 1) - case.truth.target
    assert own.model == "repeated"
    assert own.images["scene0"]["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)) / 257, rel=1e-4)
    (alone,) = evaluate({"ours": "regression"}, Dataset("pairs", pairs_folder), 4)
    assert (alone.model, alone.images) == ("ours", after.images)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda target, guide: target, r"mine for scene0 has shape \(16, 16, 1\), not \(64, 64, 1"),
        (lambda target, guide: guide[..., 0] * np.nan, "has missing values"),
        (lambda target, guide: {"image": guide}, "cannot be read as a NumPy array"),
    ],
)
def test_a_function_that_returns_no_estimate_is_named(function, cause, pairs_folder):
    with pytest.raises(InputError, match=cause):
        evaluate({"mine": function}, Dataset("pairs", pairs_folder), 4)


def test_the_manuals_pytorch_model_is_scored():
    pytest.importorskip("torch")
    exec(python_of("docs/evaluation.md"), names := {})
    bicubic, theirs = (result.mean["psnr"] for result in names["results"])
    assert theirs == pytest.approx(bicubic, abs=0.5)


def test_a_perfect_result_still_makes_valid_json(run_eval, pairs_folder):
    document, _ = run_eval("--predictions", pairs_folder / "target")
    assert document["results"][0]["mean"] == {"psnr": None, "ssim": 1, "rmse": 0}


def test_every_sweep_hurts_a_model_that_leans_on_the_guide(run_eval, tmp_path):
    levels = {"misalignment": "=0,4", "noise": "=0,0.04", "dark_guide": "=1,0.01"}
    levels |= {"blur": "=0,1", "degradation": "=bicubic,gaussian", "no_guide": "=own,none"}
    sweeps = [f"--sweep={name}{levels.get(name, '')}" for name in SWEEPS]
    pictures = "--sweep-plot", tmp_path / "sweeps.png", "--figure", tmp_path / "crops.png"
    document, _ = run_eval("--model", "regression", *sweeps, *pictures)
    unstressed = document["results"][0]["mean"]["psnr"]
    for name in SWEEPS:
        easy, hard = (
            result["mean"]["psnr"]
            for result in document["sweeps"]
            if result["model"] == "regression" and result["stress"]["sweep"] == name
        )
        assert easy == pytest.approx(unstressed, abs=1e-3)
        assert hard < easy - 1, name
    assert all(np.std(Image.open(path)) > 10 for path in pictures[1::2])


def test_protocols_quantise_and_misalign_repeatably(pairs_folder):
    dataset = Dataset("pairs", pairs_folder)
    levels = make_case(dataset, 0, 4, PROTOCOLS["8bit"]).target / 257
    np.testing.assert_allclose(levels, np.rint(levels), atol=1e-4)
    first, again = (make_case(dataset, 0, 4, PROTOCOLS["ulb17_vt_misaligned"]) for _ in range(2))
    np.testing.assert_array_equal(first.guide, again.guide)
    assert np.abs(first.guide - first.truth.guide).mean() > 0.01
    assert PROTOCOLS["cave"].changed(align="auto", noise=None).name == "cave+align=auto"


def test_thermal_errors_are_in_kelvin_and_holes_do_not_count(run_eval, pairs_folder, tmp_path):
    folder = shutil.copytree(pairs_folder / "guide", tmp_path / "data/guide").parent
    for part in (folder / "target", tmp_path / "warm"):
        part.mkdir()
    for pair in Dataset("pairs", pairs_folder):
        fahrenheit = 60 + pair.target / 1000
        fahrenheit[20, 20] = np.nan
        np.save(folder / f"target/{pair.name}.npy", fahrenheit)
        np.save(tmp_path / f"warm/{pair.name}.npy", fahrenheit + 9)
    document, _ = run_eval("--predictions", tmp_path / "warm", "--unit", "F", folder=folder)
    mean = document["results"][0]["mean"]
    assert (mean["rmse"], mean["mae_kelvin"], mean["hot_spot_kelvin"]) == pytest.approx((9, 5, 5))
    assert np.isfinite(list(document["results"][0]["bicubic"].values())).all()


def test_table_files_hold_every_image(run_eval, tmp_path):
    files = [f"--{form}={tmp_path / form}" for form in ("csv", "markdown", "latex")]
    document, _ = run_eval("--per-image", *files)
    expected = [*psnrs(document["results"][0]), document["results"][0]["mean"]["psnr"]]
    rows = csv.DictReader((tmp_path / "csv").read_text().splitlines())
    assert [float(row["psnr"]) for row in rows] == pytest.approx(expected)
    assert f"| scene2 | bicubic | {expected[2]:.2f} |" in (tmp_path / "markdown").read_text()
    assert f"mean & bicubic & {expected[-1]:.2f} &" in (tmp_path / "latex").read_text()


def test_names_stay_text_in_every_format():
    table = Table("", ["image", "psnr"], [["=1+1", -1.0], ["a|b\n<i>_50%", 2.0]])
    assert list(csv.reader(table.as_csv().splitlines()))[1] == ["'=1+1", "-1.0"]
    assert r"| a\|b \<i\>\_50% | 2.00 |" in table.as_markdown()
    assert r"a\textbar{}b \textless{}i\textgreater{}\_50\% & 2.00 \\" in table.as_latex()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "bicubbic"], "nor one of the models"),
        (["--model", "mm", "--scale", "3"], "x4, x8, not for x3"),
        (["--protocol", "mine"], "no protocol 'mine'"),
        (["--sweep", "noise=lots"], "takes numbers"),
        (["--json", __file__], "--overwrite"),
        (["--scale", "0"], "whole number"),
        (["--figure-image", "scene9"], "no image 'scene9'"),
        (["--predictions", "."], "no result for the image scene0"),
    ],
)
def test_bad_options_get_one_line(options, cause, command, pairs_folder):
    status, output = command("eval", "--dataset", "pairs", "--data-dir", pairs_folder, *options)
    assert status == 2
    assert cause in output.splitlines()[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "folder", "score", "expected"),
    [
        ("cave", "cave", "psnr", (30.34, 26.56)),
        ("pairs", "ulb17/test", "psnr", (35.39, 30.27)),
        ("pairs", "t650/test", "psnr", (42.89, 38.15)),
        ("pairs", "t650/mismatched", "psnr", (45.57, 42.19)),
        ("pairs", "msrs/day", "psnr", (37.32, 33.03)),
        ("pairs", "msrs/night", "psnr", (38.45, 33.66)),
        ("pairs", "nir/test", "psnr", (29.00, 25.88)),
        ("pairs", "lu/test", "rmse", (2.419, 4.541)),
    ],
)
def test_bicubic_meets_the_reference_figures(dataset, folder, score, expected, data):
    images = Dataset(dataset, data / folder)
    found = [evaluate(["bicubic"], images, scale)[0].mean[score] for scale in (4, 8)]
    assert found == pytest.approx(expected, abs=0.01 if score == "psnr" else 0.001)


@pytest.mark.slow
def test_bicubic_meets_the_reference_on_band_22_and_landsat(data):
    (cubes,) = evaluate(["bicubic"], Dataset("cave_cubes", data / "cave_cubes", subset="22"), 4)
    scores = cubes.images.values()
    assert [row["psnr"] for row in scores] == pytest.approx([28.91, 30.76, 29.25], abs=0.01)
    assert [row["ssim"] for row in scores] == pytest.approx([0.9421, 0.9559, 0.9490], abs=2e-4)
    madrid = evaluate(["bicubic"], Dataset("pansharpening", data / "landsat/madrid"), 2)[0].mean
    assert madrid["psnr"] == pytest.approx(40.52, abs=0.01)
    assert (madrid["sam"], madrid["ergas"]) == pytest.approx((0.577, 2.347), abs=0.001)

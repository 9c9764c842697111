"""Exported programs, run by their own runtimes on images that the export did not check."""

import flax.linen as nn
import jax
import numpy as np
import onnxruntime
import pytest

from guided_sr import Degradation, Observation, load_model
from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.export.onnx_graph import to_onnx

SIZE = (24, 32)


def run_file(path, target, guide):
    if path.suffix == ".onnx":
        return onnxruntime.InferenceSession(path).run(None, {"target": target, "guide": guide})[0]
    return jax.export.deserialize(bytearray(path.read_bytes())).call(target, guide)


def check(path, name, pair, scale=4, degradation="area", blur=None, noise=0.0, hole=False):
    reduction, model = Degradation(degradation, scale, blur), load_model(name, scale)
    crop = pair.cropped(64, 64, *(side * scale for side in SIZE))
    target, guide = reduction.on_host(crop.target), np.dstack([crop.guide] * 3)[..., :3]
    if hole:
        target[3:6, 8] = np.nan
    observation = Observation(target, guide, reduction, noise=noise)
    with jax.default_matmul_precision("highest"):
        expected = jax.jit(model.apply)(model.params, observation).values
    tolerance = 1e-4 * np.ptp(expected)
    np.testing.assert_allclose(
        run_file(path, target, guide.copy()), expected, atol=tolerance, rtol=0
    )


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".onnx", ".stablehlo"])
@pytest.mark.parametrize("name", ["hybrid", "mm", "lamar"])
def test_each_learned_model_on_real_images(name, suffix, data, command, tmp_path):
    path = tmp_path / f"model{suffix}"
    assert command("export", name, "-o", path, "--size", "32x24")[0] == 0
    assert b"guided_sr/models" not in path.read_bytes()
    for dataset, folder in (("cave", "cave"), ("pairs", "t650/test"), ("pairs", "lu/test")):
        check(path, name, Dataset(dataset, data / folder)[0])


@pytest.mark.slow
def test_the_options_and_holes_reach_the_program(command, tmp_path):
    path, options = tmp_path / "model.onnx", {"scale": 2, "degradation": "gaussian", "noise": 0.2}
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert command("export", "hybrid", "-o", path, "--size", "32x24", *flags)[0] == 0
    check(path, "hybrid", scenes.draw("thermal", 3), hole=True, **options)


@pytest.mark.slow
def test_a_blurred_sensor_with_several_bands_exports(command, tmp_path):
    flags = "--size", "16x12", "--bands", 2, "--blur", 0.7, "--noise", 0.05
    assert command("export", "hybrid", "-o", tmp_path / "m.onnx", *flags)[0] == 0
    scene, sensor = scenes.draw("thermal", 3).cropped(0, 0, 48, 64), Degradation("area", 4, 0.7)
    target, model = sensor.on_host(np.dstack([scene.target, -scene.target])), load_model("hybrid")
    seen = Observation(target, scene.guide, sensor, noise=0.05)
    expected = jax.jit(model.apply)(model.params, seen).values
    found = run_file(tmp_path / "m.onnx", target, scene.guide.copy())
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.ptp(expected))


def test_a_model_of_ones_own_may_pool(random):
    def pooled(image):
        return nn.max_pool(jax.lax.optimization_barrier(image), (3, 2))

    inputs = {"image": random(2, 6, 7, 1)}
    session = onnxruntime.InferenceSession(to_onnx(pooled, inputs, "values"))
    np.testing.assert_array_equal(session.run(None, inputs)[0], pooled(**inputs))


@pytest.mark.slow
def test_the_text_form_holds_plain_convolutions_and_no_paths(command, tmp_path):
    assert (
        command("export", "lamar", "-o", tmp_path / "m.mlir", "--size", "8x8", "--bands", 2)[0] == 0
    )
    text = (tmp_path / "m.mlir").read_text()
    assert "tensor<3x3x64x64xf32>) -> tensor<1x16x16x64xf32>" in text
    assert ".py" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "model.pt"], "must end in .onnx"),
        (["-o", "model.onnx", "--size", "9000x9000"], "16,777,216"),
        (["-o", "model.onnx", "--bands", "0"], "must hold 1 to"),
        (["-o", "model.onnx", "--scale", "3"], "no weights for x3"),
        (["-o", "taken.onnx"], "--overwrite"),
    ],
)
def test_bad_requests_write_nothing(arguments, cause, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.onnx").write_text("mine")
    status, output = command("export", "hybrid", *arguments)
    assert (status, cause in output) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

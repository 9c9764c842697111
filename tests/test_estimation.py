"""Sensors that are simulated with SciPy, and then estimated."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from guided_sr import load_motion, restore
from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.sensor.estimation import estimate_sensor


def measure(truth, blur, noise, rng):
    blurred = ndimage.gaussian_filter(truth, (4 * blur, 4 * blur, 0))
    means = blurred.reshape(len(truth) // 4, 4, -1, 4, truth.shape[-1]).mean(axis=(1, 3))
    return means + rng.normal(0, noise, means.shape)


@pytest.fixture(scope="module")
def scene():
    return scenes.draw("spectral", 5_000_021)


def test_each_band_gets_its_own_blur_and_noise_in_any_unit(scene, rng):
    bands = [measure(scene.target, blur, noise, rng) for blur, noise in ((0.3, 0.012), (0.9, 0.01))]
    found = estimate_sensor(np.dstack([bands[0], 1e7 + 50 * bands[1]]), scene.guide)
    assert found.blur == pytest.approx([0.3, 0.9], abs=0.15)
    assert found.noise == pytest.approx([0.012, 0.5], rel=0.3)


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize(("blur", "noise"), [(0.4, 0.005), (1.0, 0.01)])
def test_real_thermal_images_that_were_held_out(guided, blur, noise, data, rng):
    errors = []
    for pair in Dataset("pairs", data / "ulb17", "validation"):
        level = noise * np.ptp(pair.target)
        found = estimate_sensor(
            measure(pair.target, blur, level, rng), pair.guide if guided else None
        )
        errors.append([found.blur[0] - blur, found.noise[0] / level - 1])
    assert np.all(np.median(np.abs(errors), axis=0) < [0.15, 0.3])


def test_a_photo_does_not_make_a_soft_thermal_scene_pass_for_more_blur(data, rng):
    excess = []
    for pair in Dataset("pairs", data / "ulb17", "validation"):
        target = measure(pair.target, 0.7, 0.005 * np.ptp(pair.target), rng)
        excess.append(estimate_sensor(target, pair.guide).blur - estimate_sensor(target, None).blur)
    assert np.median(excess) < 0


def test_point_sampling_is_told_from_area_means(scene, rng):
    points = scene.target.reshape(64, 4, 64, 4, 1)[:, 1:3, :, 1:3].mean(axis=(1, 3))
    aliased, ideal = (
        estimate_sensor(x, scene.guide) for x in (points, measure(scene.target, 0, 0, rng))
    )
    assert (aliased.blur, ideal.blur, ideal.aliasing) == (0, 0, 0)
    assert aliased.aliasing > 0.7
    assert ideal.noise < 0.002


def test_holes_and_a_wrong_guide_do_not_mislead(scene, rng):
    target = measure(scene.target, 0.7, 0.005, rng)
    target[:20, 10:40] = np.nan
    for guide in (scene.guide, scene.guide[::-1], None):
        assert estimate_sensor(target, guide).blur == pytest.approx([0.7], abs=0.15)


def test_what_is_given_is_not_estimated(scene, rng):
    target = measure(scene.target, 0.7, 0.01, rng)
    options = [{}, {"blur": 0.2}, {"noise": 0}, {"degradation": "area"}]
    found = [restore(target, scene.guide, **given) for given in options]
    estimated = found[0].blur[0]
    assert estimated == pytest.approx(0.7, abs=0.1)
    assert [x.blur[0] for x in found[1:]] == pytest.approx([0.2, estimated, 0])
    assert [x.noise[0] for x in found] == pytest.approx([0.01, 0.01, 0, 0], rel=0.3)


def test_a_rig_keeps_its_sensor_for_other_frames(scene, rng, command, tmp_path):
    Image.fromarray(np.uint8(255 * scene.guide)).save(tmp_path / "photo.png")
    for name, blur in (("first", 0.8), ("second", 0.2)):
        np.save(tmp_path / f"{name}.npy", measure(scene.target, blur, 0.005, rng))

    def report(name, *options):
        files = tmp_path / f"{name}.npy", tmp_path / "photo.png", "-o", tmp_path / f"{name}.tif"
        return command("upscale", *files, "--model=regression", *options)[1]

    first = report("first", "--save-alignment", rig := tmp_path / "rig.json")
    (blur,) = json.loads(rig.read_text())["sensor"]["blur"]
    assert blur == pytest.approx(0.8, abs=0.1)
    assert f"blur {blur:.2f} px" in first
    assert f"blur {blur:.2f} px" in report("second", "--alignment", rig)


@pytest.mark.parametrize(("version", "blur"), [(1, None), (2, [0.6])])
def test_stored_alignments_open(version, blur, request):
    rig = load_motion(request.path.with_name("stored") / f"alignment_{version}.json")
    assert (rig.linear, rig.shift, rig.parallax.tolist()) == (0.7, 0.01 - 0.02j, [[0.001j]])
    assert (rig.sensor and rig.sensor.blur.tolist()) == blur


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_sheer_step_is_not_taken_for_blurred(noise, rng):
    step = np.where(np.arange(32) <= 16, 20.0, 100) + rng.normal(0, noise, (32, 32))
    assert estimate_sensor(step[..., None], None).blur == 0

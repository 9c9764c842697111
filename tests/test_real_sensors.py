"""The default call on what real sensors and real guides are like."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image
from scipy import interpolate
from test_upscale import SIDE, reduced, rmse, scene

from guided_sr import Degradation, load_model, restore, upscale, upscale_file
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError, WeightsError
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.evaluation.cases import Stress
from guided_sr.evaluation.protocols import named
from guided_sr.resample import resize_on_host


@pytest.fixture(scope="module")
def spectral():
    return scene("spectral")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stress", "gain"), [(Stress("blur", 0.7), 2), (Stress("degradation", "bilinear"), 0.5)]
)
@pytest.mark.usefixtures("optimised")
def test_it_beats_bicubic_on_heat_that_was_held_out(stress, gain, data):
    dataset = Dataset("pairs", data / "ulb17", "validation")
    bicubic, hybrid = evaluate(["bicubic", "hybrid"], dataset, 4, named("sensor"), stress=stress)
    assert hybrid.mean["psnr"] > bicubic.mean["psnr"] + gain


def test_the_interval_holds_most_truths_and_is_wide_where_the_error_is(rng):
    errors, widths = [], []
    for kind in ("thermal", "depth", "spectral"):
        truth, guide = scene(kind)
        target = Degradation("area", 4, 0.6).on_host(truth[..., None])[..., 0]
        found = restore(target + rng.normal(0, 0.005 * np.ptp(truth), target.shape), guide)
        errors.append(np.abs(found.values - truth) / truth.std())
        widths.append(found.uncertainty / truth.std())
    errors, widths = np.ravel(errors), np.ravel(widths)
    assert 0.8 < np.mean(errors <= widths) < 0.97
    assert np.sum(errors[widths > np.quantile(widths, 0.75)] ** 2) > 0.6 * np.sum(errors**2)
    with pytest.raises(InputError, match="no uncertainty"):
        _ = restore(target, guide, model="regression").uncertainty


def test_bounds_hold_and_zero_is_one_unless_the_unit_is_celsius(spectral, command, tmp_path):
    target = reduced(np.maximum(spectral[0] - np.median(spectral[0]), 0)) + 1e-4
    assert upscale(target, spectral[1], bounds=(None, None)).min() < 0
    assert upscale(target, spectral[1]).min() == 0
    assert upscale(target, spectral[1], bounds=(0.01, 0.1)).max() == pytest.approx(0.1)
    for unit, crosses in (("°C", True), ("mm", False)):
        np.savetxt(
            tmp_path / "a.csv", target, header=f"Unit: {unit}", comments="", encoding="utf-8"
        )
        assert (upscale_file(tmp_path / "a.csv").values.min() < 0) == crosses
    options = "--bounds", "none", 0.05, "--uncertainty", tmp_path / "u.npy"
    assert command("upscale", tmp_path / "a.csv", "-o", tmp_path / "o.npy", *options)[0] == 0
    assert np.load(tmp_path / "o.npy").max() == np.float32(0.05)
    assert np.load(tmp_path / "u.npy").min() > 0


def test_samples_of_no_confidence_are_restored_whatever_they_hold(spectral, rng):
    truth, guide = spectral
    good = rng.random((SIDE, SIDE)) > 0.1
    first, second = (
        upscale(np.where(good, reduced(truth), junk), guide, confidence=good)
        for junk in (9, np.nan)
    )
    np.testing.assert_array_equal(first, second)
    assert rmse(first, truth) < rmse(upscale(reduced(truth), model="bicubic"), truth)


def test_sparse_depth_takes_the_photos_edges(rng):
    truth, guide = scene("depth")
    known = rng.random(truth.shape) < 0.04
    result = upscale(np.where(known, truth, np.nan), guide, fill_holes=True)
    linear = interpolate.griddata(np.argwhere(known), truth[known], tuple(np.indices(truth.shape)))
    inside = np.isfinite(linear)
    assert np.abs(result - truth)[inside].mean() < 0.8 * np.abs(linear - truth)[inside].mean()
    np.testing.assert_allclose(result[known], truth[known], atol=1e-4 * np.ptp(truth))


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "side"), [(8, 192), (10, 240)])
@pytest.mark.usefixtures("plain_xla")
def test_only_tof_moves_a_depth_edge_onto_the_photos(ratio, side):
    radius = np.hypot(*np.indices((side, side)) - side // 2)
    truth, swollen = (np.where(radius < size, 1000.0, 2000) for size in (50, 54))
    guide = np.where(radius[..., None] < 50, [0.7, 0.4, 0.2], 0.3)
    target = Degradation("area", ratio, 0.3).on_host(swollen[..., None])[..., 0]
    default, moved = (upscale(target, guide, degradation=d, align="none") for d in ("auto", "tof"))
    assert rmse(default, swollen) < 0.5 * rmse(default, truth)
    assert rmse(moved, truth) < 0.6 * rmse(moved, swollen)


def test_tof_refuses_weights_that_have_not_learned_it(spectral):
    truth, guide = spectral
    with pytest.raises(WeightsError, match="needs x8 weights, not x4"):
        upscale(reduced(truth), guide, model=load_model("hybrid", 4), degradation="tof")


@pytest.mark.parametrize("pattern", ["chequerboard", "stripes"])
def test_a_fixed_pattern_comes_out_weaker_than_from_bicubic(pattern, rng):
    rows, columns = np.indices((24, 32))
    wall = 20 + 10 * np.exp(-((rows - 12) ** 2 + (columns - 9) ** 2) / 30)
    noise = (
        0.5 * (-1.0) ** (rows + columns) if pattern == "chequerboard" else rng.normal(0, 0.5, 32)
    )
    default, bicubic = (upscale(wall + noise, model=name) for name in ("hybrid", "bicubic"))
    flat = np.s_[:, 88:]
    assert default[flat].std() < 0.7 * bicubic[flat].std()


def test_a_hot_pixel_or_a_saturated_patch_does_not_ring(rng):
    wall = 20 + rng.normal(0, 0.05, (SIDE, SIDE))
    wall[15, 17] = 1000
    assert upscale(wall).min() > 18
    truth, guide = scene("thermal")
    target = reduced(truth)
    fire = np.interp(target, np.quantile(target, [0.1, 0.97]), [20, 120])
    for result in (upscale(fire, guide), upscale(fire, scale=2.5)):
        assert result.max() == pytest.approx(120)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("plain_xla")
def test_no_ratio_overshoots_a_plateau(seed):
    rng = np.random.default_rng(seed)
    ratio = [1.02, 1.05, 1.25, 64][seed] if seed < 4 else 64 ** rng.random()
    side = 8 if ratio > 8 else SIDE
    step = np.where(np.indices((side, side))[seed % 2] <= side // 2, 20.0, 100)
    for degradation in ("auto", "area")[: 1 + (seed < 3)]:
        # With no bounds, as the default ones would take the plateaus for saturated.
        result = upscale(step, scale=ratio, degradation=degradation, bounds=(None, None))
        assert 20 - 2.4 <= result.min() < result.max() <= 100 + 2.4


@pytest.mark.slow
@pytest.mark.parametrize("ratio", [3, 2.5])
@pytest.mark.usefixtures("optimised")
def test_memory_follows_the_tile(ratio, rng):
    def planned(width):
        return restore(rng.random((32, width)), scale=ratio, model="regression", tile=400)

    _ = planned(2000).values  # Compiling takes memory too.
    found, samples = planned(8000), 32 * 8000
    tracemalloc.start()
    assert sum(block.size for _, block in found.blocks()) == samples * ratio**2
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 20 * 2**20 + 40 * samples  # With a few copies of the target itself.


def test_detail_on_a_large_offset_survives_in_float64(spectral, tmp_path):
    np.save(tmp_path / "far.npy", 1e7 + reduced(spectral[0]).astype(float))
    far = upscale_file(tmp_path / "far.npy", bounds=(None, None))
    far.save(tmp_path / "out.npy", dtype="float64")
    near = upscale(reduced(spectral[0]), bounds=(None, None))
    np.testing.assert_allclose(np.load(tmp_path / "out.npy") - 1e7, near, atol=1e-3)


def spoiled(guide, how, rng):
    counts = np.rint(4000 * guide)
    counts[5, 5] = 65535
    return {
        "signed": 2 * guide - 1,
        "decibels": 10 * np.log10(guide + 0.05),
        "glint": counts.astype(np.uint16),
        "holes": np.where(rng.random(guide.shape) < 0.01, np.nan, guide),
        "kelvin": 290 + 5 * guide,
        "tiny": 1e-7 * guide,
    }[how]


@pytest.mark.parametrize("how", ["signed", "decibels", "glint", "holes", "kelvin", "tiny"])
def test_a_guide_keeps_its_use_in_any_form(how, spectral, rng):
    truth, guide = spectral
    alone, clean, found = (
        rmse(upscale(reduced(truth), photo, align="none"), truth)
        for photo in (None, guide, spoiled(guide, how, rng))
    )
    # Decibels bend the relation to the target, which a local fit follows less well.
    assert found < (2 if how == "decibels" else 1.3) * clean < alone / 2


def test_a_paletted_picture_gives_its_colours(spectral):
    picture = Image.fromarray(np.uint8(255 * spectral[1])).quantize(64)
    found = restore(reduced(spectral[0]), picture, align="none").guide
    np.testing.assert_allclose(255 * found, picture.convert("RGB"), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("bands", [2, 4, 6, 20])
@pytest.mark.usefixtures("plain_xla")
def test_a_guides_last_band_counts(bands, spectral):
    truth = spectral[0]
    others = [scene("depth", seed)[0] for seed in range(3)] * 7
    guide = np.dstack([*others[: bands - 1], truth])
    guide[..., -2] = truth if bands == 20 else guide[..., -2]  # So wide a guide is binned.
    with_it, without = (upscale(reduced(truth), x, align="none") for x in (1000 * guide, None))
    assert rmse(with_it, truth) < 0.4 * rmse(without, truth)


def test_beside_a_guides_collar_it_is_no_worse_than_no_guide(spectral):
    truth, guide = spectral
    collared = np.where(np.indices(truth.shape)[1][..., None] < 61, guide, np.nan)
    found, alone = (upscale(reduced(truth), x, align="none") for x in (collared, None))
    for part in (np.s_[:, 53:61], np.s_[:, 59:63], np.s_[:, 61:69]):
        assert rmse(found[part], truth[part]) < 1.05 * rmse(alone[part], truth[part])


def test_reusing_the_buffers_changes_nothing(spectral):
    target, guide = reduced(spectral[0]), spectral[1].copy()
    expected, found = upscale(target, guide), restore(target, guide)
    target[:], guide[:] = 0, 0
    np.testing.assert_array_equal(found.values, expected)


def test_registered_photos_of_small_arrays_are_used(data):
    for pair in Dataset("pairs", data / "tno", "validation"):
        target = resize_on_host(pair.target, (24, 32), kernel="area")
        assert (
            restore(target, resize_on_host(pair.guide, (192, 256)).clip(0, 1)).guide is not None
        ), pair.name


@pytest.mark.slow
@pytest.mark.parametrize("name", ["e40_black_photo", "ax8"])
@pytest.mark.usefixtures("optimised")
def test_a_noisy_camera_shows_no_blocks(name, data):
    result = upscale_file(data / f"camera/flir/{name}.jpg")
    scale = len(result.values) // len(result.restoration.target)
    for steps in (np.abs(np.diff(image)) for image in (result.values, result.values.T)):
        assert steps[:, scale - 1 :: scale].mean() < 1.25 * steps.mean()

"""The default call on arrays: its guarantees, and inputs that break tools of this kind."""

import jax
import numpy as np
import pytest
from scipy import ndimage

from guided_sr import Degradation, GuidedSRError, Observation, load_model, restore, upscale
from guided_sr.data import scenes
from guided_sr.errors import InputError, WeightsError
from guided_sr.models.network import PRECISIONS
from guided_sr.resample import resize_on_host

SIDE = 32  # One size for most tests, as each new one is compiled.


def reduced(image, kind="area"):
    return Degradation(kind, 4).on_host(np.atleast_3d(image))[..., 0]


def rmse(a, b):
    return np.sqrt(np.nanmean((a - b) ** 2))


def scene(kind, seed=7, size=4 * SIDE):
    pair = scenes.draw(kind, 5_000_000 + seed, size)
    return pair.target[..., 0], pair.guide


@pytest.fixture(scope="module")
def thermal():
    return scene("thermal")


@pytest.fixture(scope="module")
def spectral():
    return scene("spectral")


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("hybrid", "area"),
        ("hybrid", "pyramid"),
        ("mm", "area"),
        ("lamar", "area"),
        ("regression", "gaussian"),
    ],
)
def test_degrading_the_result_gives_back_the_measurement(model, kind, spectral):
    truth, guide = spectral
    target = reduced(truth, kind)
    result = upscale(target, guide, model=model, degradation=kind)
    assert (result.shape, result.dtype) == (truth.shape, np.float32)
    np.testing.assert_allclose(reduced(result, kind), target, atol=1e-4 * np.ptp(target))
    assert rmse(result, truth) < rmse(
        upscale(target, guide, model="bicubic", degradation=kind), truth
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["hybrid", "mm", "lamar"])
def test_bfloat16_keeps_the_measurement_and_the_quality(model, thermal):
    target = reduced(thermal[0])
    full, half = (
        upscale(target, thermal[1], model=model, degradation="area", precision=p)
        for p in PRECISIONS
    )
    np.testing.assert_allclose(reduced(half), target, atol=1e-4 * np.ptp(target))
    assert 0 < abs(rmse(half, thermal[0]) / rmse(full, thermal[0]) - 1) < 0.02


def test_block_edges_do_not_show(thermal):
    smooth = ndimage.gaussian_filter(thermal[0], 3)
    steps = np.abs(np.diff(upscale(reduced(smooth), thermal[1], degradation="area"), axis=1))
    assert steps[:, 3::4].mean() < 1.1 * np.abs(np.diff(smooth, axis=1))[:, 3::4].mean()


@pytest.mark.parametrize("model", ["hybrid", "mm", "lamar"])
@pytest.mark.parametrize(("gain", "offset"), [(1, 273.15), (1e-9, 0), (940, 51241)])
def test_units_do_not_matter(model, gain, offset, thermal):
    target = reduced(thermal[0]).astype(float)
    celsius = -20 + 370 * (target - target.min()) / np.ptp(target)
    plain, converted = (
        upscale(t, thermal[1], model=model) for t in (celsius, gain * celsius + offset)
    )
    np.testing.assert_allclose((converted.astype(float) - offset) / gain, plain, atol=1e-4 * 370)


def test_narrow_counts_are_as_good_as_floats(thermal):
    truth = 51241 + 940 * (thermal[0] - thermal[0].min()) / np.ptp(thermal[0])
    errors = [
        rmse(upscale(target, thermal[1]), truth)
        for target in (reduced(truth), np.rint(reduced(truth)).astype(np.uint16))
    ]
    assert errors[1] < 1.05 * errors[0]  # Rounding also moves the estimate of the sensor.


def test_a_guide_gives_the_same_in_any_type(spectral):
    target, photo = reduced(spectral[0]), np.rint(255 * spectral[1]).astype(np.uint8)
    photo[0, 0] = 255
    expected = upscale(target, photo)
    for guide in (photo / 255, photo * np.uint16(16), np.dstack([photo, 0 * photo[..., 0] + 255])):
        np.testing.assert_allclose(upscale(target, guide), expected, atol=1e-3)


def test_texture_is_not_copied_onto_a_constant_or_a_plane():
    rows, columns = np.indices((4 * SIDE, 4 * SIDE))
    checkers = np.dstack([(rows // 6 + columns // 6) % 2.0] * 3)
    assert (upscale(np.full((SIDE, SIDE), 21.5), checkers) == 21.5).all()
    plane = 0.3 * rows + 0.1 * columns
    assert np.abs(upscale(reduced(plane), checkers) - plane)[8:-8, 8:-8].max() < 0.01 * np.ptp(
        plane
    )


def test_a_hot_pixel_keeps_its_heat_and_gets_no_cold_ring(thermal, rng):
    wall = 20 + rng.normal(0, 0.03, (SIDE, SIDE))
    wall[15, 17] = 120
    result = upscale(wall, thermal[1], degradation="area")
    assert result[60:64, 68:72].mean() == pytest.approx(120, abs=0.01)
    assert result.min() > 20 - 3


@pytest.mark.parametrize("slant", [0, 0.4])
def test_a_depth_step_stays_a_step(slant):
    rows, columns = np.indices((4 * SIDE, 4 * SIDE))
    near = columns + slant * rows > 61.5
    result = upscale(reduced(1000 + 1000 * near), np.where(near[..., None], [0.7, 0.5, 0.2], 0.3))
    assert 970 < result.min() < result.max() < 2030
    flying = np.abs(result - 1500) < 400
    assert flying.sum(axis=1).mean() < 1


def test_holes_keep_their_size_and_do_not_leak(thermal):
    depth = np.full((SIDE, SIDE), 1000.0)
    depth[10:13, 20:23], depth[0, 0] = np.nan, np.inf
    result = upscale(depth, thermal[1])
    np.testing.assert_array_equal(np.isnan(result), np.kron(~np.isfinite(depth), np.ones((4, 4))))
    assert (result[np.isfinite(result)] == 1000).all()
    assert (upscale(depth, thermal[1], fill_holes=True) == 1000).all()


def test_valid_measurements_are_kept_around_holes(thermal, rng):
    target = np.ma.array(reduced(thermal[0]), mask=rng.random((SIDE, SIDE)) < 0.1)
    kept = reduced(upscale(target, thermal[1], degradation="area"))
    np.testing.assert_allclose(kept, target.filled(np.nan), atol=1e-4 * np.ptp(target))


@pytest.mark.parametrize("kind", ["area", "bicubic", "gaussian", "bilinear"])
def test_defaults_beat_bicubic_whatever_made_the_target(kind, thermal):
    target = reduced(thermal[0], kind)
    default, bicubic = (upscale(target, thermal[1], model=m) for m in ("hybrid", "bicubic"))
    assert rmse(default, thermal[0]) < rmse(bicubic, thermal[0])


def test_noise_is_not_sharpened_into_texture(thermal, rng):
    flat = 20 + rng.normal(0, 0.1, (SIDE, SIDE))
    assert upscale(flat, thermal[1], degradation="area").std() < 1.15 * flat.std()
    assert upscale(flat, thermal[1]).std() < 0.6 * flat.std()


def test_declaring_noise_removes_some(thermal, rng):
    deviation = 0.02 * np.ptp(thermal[0])
    noisy = reduced(thermal[0]) + rng.normal(0, deviation, (SIDE, SIDE))
    exact, relaxed = (
        upscale(noisy, thermal[1], degradation="area", noise=level) for level in (0, deviation)
    )
    assert rmse(relaxed, thermal[0]) < 0.97 * rmse(exact, thermal[0])


def test_a_wrong_or_dark_guide_is_ignored_region_by_region(spectral):
    truth, guide = spectral
    target, half = reduced(truth), 2 * SIDE
    unguided = upscale(target, scale=4, degradation="area")
    for spoiled in (scene("spectral", seed=8)[1], np.zeros_like(guide)):
        mixed = np.concatenate([guide[:, :half], spoiled[:, half:]], axis=1)
        found = restore(target, mixed, degradation="area", align="none")
        good, bad = np.s_[:, : half - 8], np.s_[:, half + 8 :]
        assert rmse(found.values[good], truth[good]) < 0.5 * rmse(unguided[good], truth[good])
        assert rmse(found.values[bad], truth[bad]) < 1.1 * rmse(unguided[bad], truth[bad])
        np.testing.assert_allclose(found.contribution, found.values - unguided, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "output"),
    [
        ((21, 34), (85, 135)),
        ((32, 32), (48, 48)),
        ((32, 32), (80, 80)),
        ((16, 16), (96, 96)),
        ((16, 16), (256, 256)),
        ((8, 8), (512, 512)),
        ((32, 32), (32, 32)),
    ],
)
@pytest.mark.usefixtures("plain_xla")
def test_any_ratio_gives_the_guides_size_with_no_shift(size, output):
    rows, columns = (np.indices(output) + 0.5) / np.reshape(output, (2, 1, 1))
    blob = np.exp(-((rows - 0.4) ** 2 + (columns - 0.6) ** 2) / 0.02)[..., None]
    target = resize_on_host(blob, size, kernel="area")
    result = upscale(target, blob, degradation="area")
    assert result.shape == blob.shape
    assert np.abs(result - blob).max() < 0.03
    np.testing.assert_allclose(resize_on_host(result, size, kernel="area"), target, atol=1e-4)


def test_bands_keep_their_order_and_ignore_one_another(spectral):
    constants = np.broadcast_to(np.arange(10.0) ** 3, (SIDE, SIDE, 10)).copy()
    constants[..., 6] = reduced(spectral[0])
    result = upscale(constants, spectral[1], align="none")
    assert (np.delete(result, 6, -1) == np.delete(constants, 6, -1)[0, 0]).all()
    alone = upscale(constants[..., 6], spectral[1], align="none")
    np.testing.assert_allclose(result[..., 6], alone, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "scale"), [("hybrid", 4), ("hybrid", 2), ("mm", 4), ("lamar", 4), ("regression", 4)]
)
def test_tiles_equal_the_pure_function(model, scale):
    truth, guide = (
        np.concatenate([x, x[::-1, ::-1]] * 3)[: 151 * scale, : 12 * scale]
        for x in scene("spectral")
    )
    degradation = Degradation("bicubic", scale)
    ramp = np.linspace(0, 3, len(truth), dtype=np.float32)[:, None]
    target = degradation.on_host((truth + ramp)[..., None])
    tiled = upscale(
        target, guide, model=model, degradation="bicubic", align="none", bounds=(None, None), tile=1
    )
    loaded = load_model(model, scale)
    whole = jax.jit(loaded.apply)(loaded.params, Observation(target, guide, degradation)).values
    np.testing.assert_allclose(tiled, whole, atol=1e-4 * np.ptp(target))


def test_under_jit_the_host_function_names_the_pure_one():
    with pytest.raises(InputError, match=r"model\.apply"):
        jax.jit(upscale)(np.ones((8, 8)), np.ones((32, 32, 3)))


def test_a_tensor_that_requires_a_gradient_is_refused_with_its_own_remedy():
    class Tensor:
        """It refuses NumPy as PyTorch's does."""

        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad. Use detach().")

    plain = {"target": np.ones((8, 8)), "guide": np.ones((32, 32)), "confidence": None}
    for role in plain:
        with pytest.raises(GuidedSRError, match=rf"The {role} cannot be read.*detach"):
            upscale(**plain | {role: Tensor()}, model="bicubic")
    for option in ("blur", "noise", "shift"):
        with pytest.raises(GuidedSRError, match=f"{option} must be"):
            upscale(**plain, **{option: Tensor()})


def test_only_a_band_in_celsius_may_fall_below_zero(spectral):
    band = reduced(spectral[0])
    band = np.maximum(band - np.median(band), 0)
    options = {"model": "regression", "blur": 0.5, "noise": 0, "align": "none"}
    result = upscale(np.dstack([band, band]), spectral[1], unit=["W/m2", "°C"], **options)
    assert result[..., 0].min() >= 0
    assert result[..., 1].min() < -0.01 * band.max()


@pytest.mark.parametrize(
    ("target", "guide", "options", "cause"),
    [
        ((64, 64), (16, 16), {}, "swapped"),
        ((3, 16, 16), (64, 64, 3), {}, "channels-first"),
        ((16, 16), (3, 64, 64), {}, "channels-first"),
        ((288, 384), (1080, 1920), {}, "field-of-view"),
        ((16,), (64, 64), {}, "must be .height, width."),
        ((0, 4), (64, 64), {}, "not empty"),
        ((4, 4), (400, 400), {}, "between 1 and 64"),
        ((16, 16), (64, 64), {"scale": 0}, "between 1 and 64"),
        ((16, 16), (64, 64), {"noise": -1}, "noise must be"),
        ((16, 16), (64, 64), {"scale": "4"}, "scale cannot be '4'"),
        ((16, 16), (64, 64), {"fill_hole": True}, "Did you mean 'fill_holes'"),
        ((16, 16), (64, 64), {"blur": 9}, "blur must be"),
        ((16, 16), (64, 64), {"blur": np.ones((4, 4))}, "odd sides"),
        ((16, 16), (64, 64), {"blur": [0.3, 0.4]}, "2 values, for 1 band"),
        ((16, 16), (64, 64), {"bounds": (1, 0)}, "in that order"),
        ((16, 16), (64, 64), {"confidence": np.ones((8, 8))}, "has shape"),
        ((16, 16), (64, 64), {"confidence": np.full((16, 16), 2)}, "must lie in"),
        ((16, 16), (64, 64), {"precision": "half"}, "precision must be"),
        ((16, 16), (64, 64), {"align": "yes"}, "align must be"),
        ((16, 16), (64, 64), {"degradation": "box"}, "Unknown degradation"),
        ((16, 16), (48, 48), {"degradation": "pyramid"}, "no ratio 3"),
    ],
)
def test_bad_input_is_named(target, guide, options, cause):
    with pytest.raises(InputError, match=cause):
        upscale(np.ones(target), np.ones(guide), **options)


def test_bad_values_and_missing_weights_are_named():
    with pytest.raises(InputError, match="no valid pixel"):
        upscale(np.full((4, 4), np.nan))
    with pytest.raises(InputError, match="channels-first"):
        upscale(np.ones((3, 41, 41)))
    with pytest.raises(InputError, match="cannot be read as an array"):
        upscale([[1, 2], [3]])
    with pytest.raises(InputError, match="real numbers"):
        upscale(np.ones((4, 4), complex))
    with pytest.raises(WeightsError, match="x4, x8, not for x2"):
        upscale(np.ones((4, 4)), scale=2, model="mm")


def test_texture_where_the_guide_is_missing_is_not_taken_for_noise(rng):
    truth = rng.normal(size=(384, 384))
    guide = np.full_like(truth, np.nan)
    guide[:72, :72] = truth[:72, :72]
    target = reduced(truth)
    assert restore(target, guide, align="none").noise < 0.1 * target.std()

"""Several files as one target or guide, and bands that were stored on finer pixels."""

import numpy as np
import pytest
from rasterio import Affine
from rasters import field, opened, write

from guided_sr import Degradation, load_motion, restore, upscale, upscale_file
from guided_sr.data import scenes
from guided_sr.errors import InputError
from guided_sr.resample import resize_on_host

QUICK = {"model": "regression", "align": "none"}


def place(metres, left=0):
    return {"crs": "EPSG:32632", "transform": Affine(metres, 0, 5e5 + left, 0, -metres, 5e6)}


@pytest.fixture(scope="module")
def scene():
    """A band of 96x96, and three that resemble it."""
    pair = scenes.draw("spectral", 5_000_011, 96)
    return 5000 * pair.target + 100, 3000 * pair.guide + 6000 * pair.target + 100


def reduced(image, ratio, blur=None):
    return Degradation("area", ratio, blur).on_host(image)


def test_each_band_keeps_its_name_unit_scale_and_holes(command, tmp_path):
    def described(name, unit, scale, offset):
        def describe(file):
            file.descriptions, file.units = [name], [unit]
            file.scales, file.offsets = [scale], [offset]
            file.update_tags(SITE="here", PRODUCT=unit)

        return describe

    heat, damp = np.full((12, 12), 300, np.uint16), np.full((24, 24), 70, np.int16)
    heat[2, 3], damp[20, 5] = 0, -9999
    files = [
        write(
            tmp_path / "a.tif",
            heat,
            describe=described("heat", "K", 0.5, 149),
            nodata=0,
            **place(40),
        ),
        write(
            tmp_path / "b.tif", damp, describe=described("", "%", 0.1, 0), nodata=-9999, **place(20)
        ),
    ]
    guide = write(tmp_path / "guide.tif", field(48, 48), **place(10))
    options = "-o", tmp_path / "out.tif", "--model", "bicubic", "--dtype", "input"
    assert command("upscale", *files, "--guide", guide, *options)[0] == 0
    with opened(tmp_path / "out.tif") as file:
        assert (file.descriptions, file.units) == (("heat", "b"), ("K", "%"))
        assert (file.scales, file.offsets) == ((0.5, 0.1), (149, 0))
        assert (file.tags()["SITE"], file.tags(2)["PRODUCT"]) == ("here", "%")
        for band, stored, ratio in ((1, heat, 4), (2, damp, 2)):
            expected = np.kron(stored.clip(0), np.ones((ratio, ratio)))
            np.testing.assert_array_equal(file.read(band, masked=True).filled(0), expected)


def test_each_band_has_its_own_sensor_and_its_share_of_the_options(scene, tmp_path):
    truth, guide = scene
    bands = [(2, 0.3), (4, 0.8), (2, 0.7)]
    files = [
        write(tmp_path / f"{n}.tif", reduced(truth, ratio, blur), **place(10 * ratio))
        for n, (ratio, blur) in enumerate(bands)
    ]
    photo = write(tmp_path / "guide.tif", guide, **place(10))
    found = upscale_file(files, photo, model="regression")
    np.testing.assert_allclose(found.blur, [0.3, 0.8, 0.7], atol=0.12)
    found.save_alignment(tmp_path / "rig.json")
    reused = upscale_file(files, photo, motion=load_motion(tmp_path / "rig.json"), **QUICK)
    told = upscale_file(files, photo, blur=[0.1, 0.2, 0.3], noise=[1, 2, 3], **QUICK)
    assert reused.blur.tolist() == found.blur.tolist()
    assert (told.blur.tolist(), told.noise.tolist()) == ([0.1, 0.2, 0.3], [1, 2, 3])
    with pytest.raises(InputError, match="2 values, for 3 band"):
        upscale_file(files, photo, blur=[0.1, 0.2])


@pytest.mark.slow
def test_a_guides_files_may_differ_in_resolution(scene, tmp_path):
    truth, guide = scene
    target = write(tmp_path / "band.tif", reduced(truth, 4), **place(40))
    fine = write(tmp_path / "fine.tif", field(96, 96), **place(10))
    coarse = write(tmp_path / "coarse.tif", reduced(guide, 2), **place(20))
    alone, both = (upscale_file(target, g, **QUICK).values for g in (fine, [coarse, fine]))
    assert np.std(both - truth[..., 0]) < 0.8 * np.std(alone - truth[..., 0])


def test_a_guide_band_that_is_no_finer_than_the_target_is_left_out(scene, tmp_path):
    truth, guide = scene
    target = write(tmp_path / "band.tif", samples := reduced(truth, 4), **place(40))
    stack = np.dstack([guide, samples.repeat(4, 0).repeat(4, 1)])
    found = upscale_file(target, write(tmp_path / "stack.tif", stack, **place(10)), **QUICK)
    np.testing.assert_allclose(found.values, upscale(samples, guide, **QUICK)[..., 0], atol=0.05)
    assert "not guided by band 4" in found.notes[0]


def test_a_unit_is_given_where_the_file_has_none_and_never_against_it(tmp_path):
    source = write(tmp_path / "a.tif", field(), **place(10))
    upscale_file(source, unit="K", model="bicubic").save(tmp_path / "out.tif")
    assert upscale_file(tmp_path / "out.tif", unit="kelvin", model="bicubic").unit == "K"
    with pytest.raises(InputError, match="as K, and not °C"):
        upscale_file(tmp_path / "out.tif", unit="°C")


def test_files_on_no_map_are_bands_of_one_view(scene, tmp_path):
    truth, guide = scene[0], scene[1].copy()
    guide[:30, :40] = np.nan
    arrays = {
        "a": reduced(truth, 4),
        "b": reduced(truth, 2),
        "c": guide[..., :2],
        "d": guide[..., 2],
    }
    for name, values in arrays.items():
        np.save(tmp_path / f"{name}.npy", values)
    a, b, c, d = (tmp_path / f"{name}.npy" for name in arrays)
    expected = np.dstack([upscale(arrays[name], guide, **QUICK) for name in "ab"])
    np.testing.assert_allclose(upscale_file([a, b], [c, d], **QUICK).values, expected, atol=0.05)
    assert upscale_file([a, b], scale=2, model="bicubic").values.shape == (96, 96, 2)


@pytest.mark.slow
def test_1_km_over_30_m_keeps_its_means_and_gains_the_guides_detail(tmp_path):
    pair = scenes.draw("spectral", 5_000_011, 400)
    truth, guide = 280 + 40 * pair.target, pair.guide + 2 * pair.target
    coarse = resize_on_host(truth, (12, 12), kernel="area")
    files = (
        write(tmp_path / "t.tif", coarse, **place(1000)),
        write(tmp_path / "g.tif", guide, **place(30)),
    )
    found, bicubic = (
        upscale_file(*files, model=name, degradation="area", align="none").values[..., None]
        for name in ("regression", "bicubic")
    )
    np.testing.assert_allclose(resize_on_host(found, (12, 12), kernel="area"), coarse, atol=0.05)
    assert np.std(found - truth) < 0.5 * np.std(bicubic - truth)


@pytest.mark.parametrize(("ratio", "cut"), [(2, 0), (4, 0), (4, 3), (3.2, 0)])
def test_repeated_pixels_are_restored_from_their_own_size(ratio, cut, scene, tmp_path):
    truth, guide = scene
    samples = resize_on_host(truth, (round(96 / ratio),) * 2, kernel="area")
    nearest = ((np.arange(96) + 0.5) / ratio).astype(int)
    stored = samples[nearest][:, nearest].copy()
    stored[50, 50] = np.nan
    stored = write(tmp_path / "a.tif", stored[:, cut:], nodata=np.nan, **place(10, 10 * cut))
    photo = write(tmp_path / "guide.tif", guide, **place(10))
    found = upscale_file(stored, photo, **QUICK)
    np.testing.assert_allclose(found.restoration.target, samples, rtol=1e-6)
    assert np.argwhere(np.isnan(found.values)).tolist() == [[50, 50 - cut]]
    assert f"restored from {10 * ratio:g}" in found.notes[0]
    if ratio % 1 == 0:
        expected = restore(samples, guide, **QUICK).values[:, cut:, 0]
        assert np.nanmax(np.abs(found.values - expected)) < 0.5
    as_stored = upscale_file(stored, photo, native_resolution=0, model="bicubic")
    assert as_stored.restoration.target.shape == (96, 96 - cut, 1)


def test_a_chequerboard_and_flat_areas_are_not_repeated_pixels(tmp_path):
    board = np.kron(np.indices((12, 12)).sum(axis=0) % 2 + 1.0, np.ones((4, 4)))
    for values in (board, np.rint(field(48, 48) / 2)):
        path = write(tmp_path / "a.tif", values, **place(10))
        assert not upscale_file(path, model="bicubic").notes


def test_an_interpolated_band_is_better_restored_from_its_declared_size(scene, tmp_path):
    truth, guide = scene
    stored = resize_on_host(reduced(truth, 4), (96, 96))
    files = (
        write(tmp_path / "a.tif", stored, **place(25)),
        write(tmp_path / "g.tif", guide, **place(25)),
    )
    found = upscale_file(*files, native_resolution=100, **QUICK)
    assert np.std(found.values - truth[..., 0]) < 0.6 * np.std(stored - truth)


def test_a_real_stack_of_repeated_bands_is_sorted_by_resolution(data):
    found = upscale_file(data / "sentinel2/train/chip_0.tif", scale=1, model="bicubic")
    labels = [each.label for each in found.by_resolution()]
    assert labels == ["B1, B9", "B2, B3, B4, B8", "B5, B6, B7, B8A, B11, B12"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("20 --guide 10 far", "20.tif and far.tif do not overlap"),
        ("20 far --guide 10", "far.tif and 20.tif do not overlap"),
        ("20 absent --guide 10", "absent.tif is not a file"),
        ("20 --guide 10 absent", "absent.tif is not a file"),
        ("20 --guide 60", "guide is coarser than the target: its pixels are 3 times"),
        ("60 10 --guide 20", "guide is coarser than the target"),
        ("20 plain --guide 10", "plain.tif is not"),
        ("60 20 10", "Name them after --guide"),
        ("plain --grid=guide", "georeferenced"),
        ("20 10 --grid=guide --scale=2", "no --scale"),
        ("20 10 --window 0 0 9 9", "are 500000 4999640 500360 5000000"),
        ("20 10 --window 9 0 0 9", "left, bottom, right and top"),
        ("20 10 --native-resolution=1,2", "2 values, for 1 band"),
    ],
)
def test_a_bad_set_gets_one_line(arguments, cause, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for metres in (10, 20, 60):
        write(tmp_path / f"{metres}.tif", field(360 // metres, 360 // metres), **place(metres))
    write(tmp_path / "far.tif", field(), **place(10, 9000))
    write(tmp_path / "plain.tif", field())
    words = (
        f"{word}.tif" if word.isalnum() and len(word) > 1 else word for word in arguments.split()
    )
    status, said = command("upscale", *words, "-o", "out.tif")
    assert (status, cause in said, len(said.splitlines())) == (2, True, 1), said
    assert not list(tmp_path.glob("*out*"))

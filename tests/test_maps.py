"""Georeferenced rasters."""

import numpy as np
import pytest
import rasterio
from rasterio import Affine, warp
from rasterio.crs import CRS

from guided_sr import Degradation, load_motion, metrics, restore, upscale_file
from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError

LOCAL = CRS.from_proj4("+proj=tmerc +lat_0=12.5 +lon_0=7.25 +k=0.9999 +x_0=1000 +ellps=GRS80")
FINE = Affine(10, 0, 5000, 0, -10, 9000)


def write(path, values, transform, crs=LOCAL, describe=lambda file: None, **more):
    height, width, count = values.shape
    shape = {"height": height, "width": width, "count": count, "dtype": values.dtype}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **shape, **more) as file:
        describe(file)
        file.write(np.moveaxis(values, -1, 0))
    return path


@pytest.fixture(scope="module")
def scene():
    """A band, and a panchromatic image that resembles it."""
    pair = scenes.draw("spectral", 5_000_011, 160)
    pan = 0.8 * pair.target + 0.2 * pair.guide[..., 1:2] ** 2.2
    return 5000 * pair.target, (3000 + 9000 * pan).astype(np.uint16)


@pytest.fixture
def files(scene, tmp_path):
    """The band covers 128 of the pan's pixels a side, starting at row 12 and column 20."""
    band = Degradation("area", 4).on_host(scene[0][12:140, 20:148])
    coarse = FINE @ Affine.translation(20, 12) @ Affine.scale(4)
    return write(tmp_path / "band.tif", band, coarse), write(tmp_path / "pan.tif", scene[1], FINE)


def test_one_band_is_sharpened_on_the_pans_lattice(scene, files, command, tmp_path):
    assert command("upscale", *files, "-o", tmp_path / "out.tif")[0] == 0
    with rasterio.open(tmp_path / "out.tif") as file:
        assert (file.transform, file.crs) == (FINE @ Affine.translation(20, 12), LOCAL)
        assert (file.profile["tiled"], file.profile["compress"]) == (True, "deflate")
        result = file.read(1)
    truth, bicubic = scene[0][12:140, 20:148, 0], upscale_file(*files, model="bicubic").values
    assert np.std(result - truth) < 0.35 * np.std(bicubic - truth)


@pytest.mark.parametrize("dtype", ["input", "float32"])
def test_everything_that_describes_a_raster_survives(dtype, files, tmp_path):
    def describe(file):
        file.scales, file.offsets, file.units = (0.5, 2), (10, -3), ("K", "K")
        file.descriptions = ("day", "night")
        file.update_tags(AREA_OR_POINT="Point", SOURCE="survey")

    stored = np.full((32, 32, 2), (400, 700), np.int16)
    stored[3, 4] = -9999
    with rasterio.open(files[0]) as file:
        write(tmp_path / "in.tif", stored, file.transform, describe=describe, nodata=-9999)
    result = upscale_file(tmp_path / "in.tif", files[1])
    assert (result.unit, result.values[0, 0].tolist()) == ("K", [210, 1397])
    result.save(tmp_path / "out.tif", dtype=dtype)
    with rasterio.open(tmp_path / "in.tif") as before, rasterio.open(tmp_path / "out.tif") as after:
        for name in ("crs", "bounds", "nodata", "scales", "offsets", "units", "descriptions"):
            assert getattr(after, name) == getattr(before, name), name
        assert after.tags() == before.tags()
        np.testing.assert_array_equal(after.read(), before.read().repeat(4, 1).repeat(4, 2))


def test_a_lattice_that_is_half_a_pixel_off_is_kept_and_so_is_the_measurement(scene, tmp_path):
    # As on Landsat: each band pixel covers one pan pixel and half of each neighbour.
    truth = scene[0][:129, :129, 0]
    weights = sum(np.eye(129)[k : 127 + k : 2] * w for k, w in enumerate([0.25, 0.5, 0.25]))
    band = (weights @ truth @ weights.T)[..., None]
    coarse = FINE @ Affine.translation(0.5, 0.5) @ Affine.scale(2)
    files = write(tmp_path / "band.tif", band, coarse), write(tmp_path / "pan.tif", scene[1], FINE)
    result, bicubic = (
        upscale_file(*files, model=name, degradation="area", bounds=(None, None)).values
        for name in ("hybrid", "bicubic")
    )
    assert result.shape == (128, 128)
    kept = weights[:-1, :-1] @ result @ weights[:-1, :-1].T
    np.testing.assert_allclose(kept, band[:-1, :-1, 0], atol=1e-4 * np.ptp(band))
    assert np.std(result - truth[:-1, :-1]) < 0.6 * np.std(bicubic - truth[:-1, :-1])


def test_a_guide_in_another_crs_is_reprojected(scene, files, tmp_path):
    utm = CRS.from_epsg(32632)
    source = {"src_transform": FINE, "src_crs": LOCAL, "resampling": warp.Resampling.cubic}
    pan, transform = warp.reproject(scene[1][..., 0], dst_crs=utm, **source)
    result = upscale_file(files[0], write(tmp_path / "utm.tif", pan[0, ..., None], transform, utm))
    truth, bicubic = scene[0][12:140, 20:148, 0], upscale_file(*files, model="bicubic").values
    assert np.std(result.values - truth) < 0.7 * np.std(bicubic - truth)


def test_no_overlap_is_an_error_and_a_partial_one_is_not(scene, files, tmp_path):
    far = write(tmp_path / "far.tif", scene[1], FINE @ Affine.translation(900, 0))
    with pytest.raises(InputError, match=r"far\.tif.*do not overlap"):
        upscale_file(files[0], far)
    half = upscale_file(files[0], write(tmp_path / "half.tif", scene[1][:, :80], FINE))
    added = np.abs(half.restoration.contribution)
    assert half.values.shape == (128, 128)
    assert added[:, 90:].mean() < 0.2 * added[:, :50].mean()


@pytest.mark.parametrize(
    ("model", "ratio"),
    [
        ("hybrid", 4),
        pytest.param("lamar", 4, marks=pytest.mark.slow),
        ("regression", 4),
        ("regression", 2.5),
    ],
)
def test_a_streamed_map_equals_the_whole_image(model, ratio, scene, rng, tmp_path, monkeypatch):
    band, pan = (np.concatenate([x, x[::-1]] * 2)[:, :80] for x in scene)
    band = Degradation("area", ratio, 0.5).on_host(band + np.arange(640)[:, None, None])
    band += rng.normal(0, 20, band.shape)
    band[30:110, :7], band[70:90], band[rng.random(band.shape) < 0.002] = np.nan, np.nan, np.nan
    files = (
        write(tmp_path / "b.tif", band, FINE @ Affine.scale(ratio), nodata=np.nan),
        write(tmp_path / "p.tif", pan, FINE),
    )
    options = {"model": model, "align": "none", "fill_holes": model == "hybrid"}
    whole = restore(band[..., 0], pan, tile=2000, **options)
    assert whole.noise > 10
    monkeypatch.setattr("guided_sr.inference.survey.HELD_VALUES", 1000)
    upscale_file(*files, tile=1, **options).save(tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as file:
        tolerance = 1e-4 * np.ptp(band[np.isfinite(band)])
        np.testing.assert_allclose(file.read(1), whole.values, atol=tolerance, rtol=0)


def test_a_shift_or_a_saved_alignment_applies_on_top_of_the_georeferencing(scene, files, tmp_path):
    off = write(tmp_path / "off.tif", scene[1], FINE @ Affine.translation(5, -3))
    options = {"model": "regression", "degradation": "area"}
    right = upscale_file(*files, align="none", **options).values
    shifted = upscale_file(files[0], off, shift=(5, -3), align="metadata", **options).values
    inner = np.s_[32:-32, 32:-32]
    np.testing.assert_allclose(shifted[inner], right[inner], atol=2e-3 * np.ptp(right))
    (found := upscale_file(files[0], off, **options)).save_alignment(tmp_path / "rig.json")
    assert "aligned, moved" in found.verdict
    reused = upscale_file(files[0], off, motion=load_motion(tmp_path / "rig.json"), **options)
    np.testing.assert_allclose(reused.values, found.values, atol=1e-4 * np.ptp(right))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bicubic", "area"])
@pytest.mark.usefixtures("optimised")
def test_real_landsat_reduced_and_restored_through_the_command(kind, data, command, tmp_path):
    pair = Dataset("pansharpening", data / "landsat/madrid")[0].cropped(0, 0, 598, 750)
    bands = write(
        tmp_path / "bands.tif",
        Degradation(kind, 2).on_host(pair.target),
        FINE @ Affine.scale(2),
    )
    pan = write(tmp_path / "pan.tif", pair.guide, FINE)
    assert command("upscale", bands, pan, "-o", tmp_path / "out.tif", "--degradation", kind)[0] == 0
    with rasterio.open(tmp_path / "out.tif") as file:
        ergas = metrics.ergas(np.moveaxis(file.read(), 0, -1), pair.target, scale=2, border=4)
    assert ergas < 1.5  # Bicubic has 2.3.

"""Values that mean "no reading" in a file that does not say so."""

import numpy as np
import pytest
from PIL import Image
from rasters import COLLAR, UTM, doubled, field, write

from guided_sr import upscale_file
from guided_sr.errors import InputError
from guided_sr.io import reading
from guided_sr.io.maps import Map

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize("place", [{}, UTM])
@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (-9999, "int16"),
        (-3.4e38, "float32"),
        (-1.797e308, "float64"),
        (4294967295, "float32"),
        (9.96921e36, "float32"),
    ],
)
def test_unmistakable_fill_is_missing(fill, dtype, place, tmp_path):
    values = field()[..., 0].astype(dtype)
    path = write(tmp_path / "a.tif", np.where(COLLAR, fill, values).astype(dtype), **place)
    with doubled(path, dtype="input") as file:
        result = file.read(1, masked=True)
    np.testing.assert_array_equal(result.mask[::2, ::2], COLLAR)
    assert 19 <= result.min() < result.max() <= 81


def test_dead_pixels_and_zero_kelvin_are_missing(tmp_path):
    dead = np.zeros_like(COLLAR)
    dead[5, 7] = dead[20, 3] = True
    for zeros, unit in ((dead, ""), (COLLAR, "K")):
        values = (250 + field()[..., 0]) * ~zeros
        write(tmp_path / "a.tif", values, describe=lambda f, unit=unit: f.set_band_unit(1, unit))
        result = upscale_file(tmp_path / "a.tif", scale=1, model="bicubic")
        np.testing.assert_array_equal(np.isnan(result.values), zeros)
        assert "--nodata nan" in result.notes[0]


@pytest.mark.parametrize("place", [{}, UTM])
@pytest.mark.parametrize(("fill", "offset"), [(0, 0), (0, -35), (65535, 0), (-999, -700)])
def test_doubtful_fill_is_refused_until_the_user_says(fill, offset, place, tmp_path):
    patch = np.roll(COLLAR, (3, 3), (0, 1)) if place else COLLAR
    values = np.where(patch, fill, field()[..., 0] + offset)
    path, options = write(tmp_path / "a.tif", values, **place), {"scale": 1, "model": "bicubic"}
    with pytest.raises(InputError, match=f"--nodata {fill};.*--nodata nan"):
        upscale_file(path, **options)
    np.testing.assert_array_equal(
        np.isnan(upscale_file(path, nodata=fill, **options).values), patch
    )
    np.testing.assert_allclose(
        upscale_file(path, nodata=np.nan, **options).values, values, atol=1e-2
    )


@pytest.mark.parametrize(
    "values",
    [
        (field() - 50).clip(0),
        np.rint(field() / 10 - 5).clip(0),
        np.rint(field() - 50),
        COLLAR[..., None] * 1.0,
        np.rint(field()) - 10_050,
        field() * 1e20,
    ],
    ids=["rain", "counts", "frost", "mask", "trench", "photons"],
)
def test_real_zeros_and_extremes_are_left_alone(values, tmp_path):
    result = upscale_file(write(tmp_path / "a.tif", values), scale=1, model="bicubic")
    np.testing.assert_allclose(result.values, values[..., 0], rtol=1e-5, atol=1e-4)


def speckled(rng, low=1):
    """Counts with texture, a dark end at `low`, and a cloud that is far brighter."""
    values = np.rint(20 * field(48, 64)[..., 0] + rng.normal(0, 30, (48, 64)))
    values[30, 30:40], values[40:44, 50:54] = low + np.arange(10), 20_000
    return values.astype(np.uint16)


def test_a_maps_collar_of_zeros_is_missing_in_a_target_and_in_a_guide(rng, tmp_path):
    collar = COLLAR.repeat(2, 0).repeat(2, 1)
    path = write(tmp_path / "a.tif", speckled(rng) * ~collar, **UTM)
    for file in (Map.open(path), Map.open(path, guide=True)):
        np.testing.assert_array_equal(np.isnan(file.read(file.grid.whole))[..., 0], collar)


def test_a_collar_beside_real_zeros_is_refused(rng, tmp_path):
    path = write(tmp_path / "a.tif", speckled(rng, 0) * ~COLLAR.repeat(2, 0).repeat(2, 1), **UTM)
    with pytest.raises(InputError, match="--nodata 0"):
        upscale_file(path)


def test_rain_that_fades_out_in_a_maps_corner_is_data(tmp_path):
    rain = (np.add.outer(np.arange(24.0), 1.01 * np.arange(32)) - 12).clip(0)
    assert np.isfinite(reading.read_target(write(tmp_path / "a.tif", rain, **UTM)).values).all()


def test_a_few_clipped_zeros_beside_a_highlight_are_data(rng, tmp_path):
    values = speckled(rng)
    values[41, 51] = values[42, 53] = 0
    raster = reading.read_target(write(tmp_path / "a.tif", values))
    np.testing.assert_array_equal(raster.values[..., 0], values)


def test_the_holes_of_a_depth_frame_are_missing(rng, tmp_path):
    holes = np.roll(COLLAR, (5, 9), (0, 1))
    Image.fromarray((40 * field()[..., 0] * ~holes).astype(np.uint16)).save(tmp_path / "a.png")
    raster = reading.read_target(tmp_path / "a.png")
    np.testing.assert_array_equal(np.isnan(raster.values[..., 0]), holes)


def test_the_black_of_real_pictures_is_not_taken_for_fill(data):
    for path in [
        *data.glob("ulb17/test/target/*"),
        data / "cave/beads_ms/beads_ms_25.png",
        data / "cave_cubes/sponges.mat",
    ]:
        assert np.isfinite(reading.read_target(path).values).all()


def test_windows_follow_what_was_decided_for_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr("guided_sr.io.gdal._CHUNK_VALUES", 512)
    values = field(bands=4).astype(np.float32)
    values[:8, :8] = -9999, 9, 9, 255  # Seen alone, this corner is opaque and has no range.
    values[0, 0, 3] = 0
    path = write(tmp_path / "a.tif", values, photometric="rgb", alpha="yes", **UTM)
    expected = np.where(values == -9999, np.nan, values)
    for window in (np.s_[0:8, 0:8], np.s_[4:20, 6:32]):
        np.testing.assert_array_equal(Map.open(path, nodata=-1).read(window), expected[window])

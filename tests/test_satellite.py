"""Band files as Sentinel-2 and Landsat deliver them."""

import numpy as np
import pytest
from deliveries import SCENE, landsat_8, sentinel_2
from rasterio import Affine
from rasters import opened, write

from guided_sr import upscale
from guided_sr.resample import resize_on_host

MODELS = ["regression", pytest.param("hybrid", marks=pytest.mark.slow)]


def as_array(*paths):
    bands = []
    for path in paths:
        with opened(path) as file:
            bands.append(np.where((values := file.read(1)) == 0, np.nan, values))
    return np.dstack(bands)


def assert_holds(file, indexes, expected):
    values = np.moveaxis(file.read(indexes, masked=True).filled(np.nan), 0, -1)
    spread = np.nanmax(expected) - np.nanmin(expected)
    np.testing.assert_allclose(values, expected, atol=1e-4 * spread, rtol=0)
    assert 0.03 < np.isnan(values).mean() < 0.2


@pytest.fixture
def sentinel(data, tmp_path):
    paths = sentinel_2(data, tmp_path, "T33UUP_20170613T101031_")
    return lambda names: [paths[name] for name in names.split()]


@pytest.fixture
def landsat(data, tmp_path):
    paths = landsat_8(data, tmp_path, SCENE)
    return lambda *bands: [paths[band] for band in bands]


@pytest.mark.parametrize("model", MODELS)
def test_sentinel_2s_20_and_60_m_bands_equal_the_array_calls(model, sentinel, command, tmp_path):
    targets, guides = sentinel("B1 B5 B6 B7 B8A B9 B11 B12"), sentinel("B2 B3 B4 B8")
    output = tmp_path / "out.tif"
    status, said = command("upscale", *targets, "--guide", *guides, "-o", output, "--model", model)
    assert (status, "B01, B09: " in said) == (0, True), said
    with opened(output) as file, opened(guides[0]) as guide:
        assert file.descriptions == ("B01", "B05", "B06", "B07", "B8A", "B09", "B11", "B12")
        assert (file.transform, file.crs, file.nodata) == (guide.transform, guide.crs, 0)
        for indexes in ([1, 6], [2, 3, 4, 5, 7, 8]):
            bands = as_array(*(targets[index - 1] for index in indexes))
            assert_holds(file, indexes, upscale(bands, as_array(*guides), model=model))


@pytest.mark.parametrize("model", MODELS)
def test_landsats_bands_with_b8_equal_the_array_call(model, landsat, command, tmp_path):
    targets, (pan,) = landsat(2, 3, 4, 5, 6, 7), landsat(8)
    with opened(targets[0]) as file:  # An array cannot say that it lies half a pixel off.
        place = {"crs": file.crs, "transform": file.transform @ Affine.scale(0.5)}
    write(pan, np.nan_to_num(as_array(pan)).astype(np.uint16), **place)
    output = tmp_path / "out.tif"
    assert command("upscale", *targets, "--guide", pan, "-o", output, "--model", model)[0] == 0
    with opened(output) as file:
        assert file.descriptions == ("B2", "B3", "B4", "B5", "B6", "B7")
        assert_holds(file, file.indexes, upscale(as_array(*targets), as_array(pan), model=model))


def test_landsats_bands_on_b8s_own_grid_equal_those_of_one_stacked_file(landsat, command, tmp_path):
    targets, (pan,) = landsat(2, 3, 4), landsat(8)
    with opened(targets[0]) as file:
        place = {"crs": file.crs, "transform": file.transform}
    stack = write(tmp_path / "stack.tif", as_array(*targets), nodata=np.nan, **place)
    options = "--guide", pan, "--model", "regression", "-o"
    command("upscale", *targets, "--grid", "guide", *options, tmp_path / "set.tif")
    command("upscale", stack, *options, tmp_path / "one.tif")
    with (
        opened(tmp_path / "set.tif") as file,
        opened(tmp_path / "one.tif") as one,
        opened(pan) as b8,
    ):
        assert (file.shape, file.transform) == (b8.shape, b8.transform)
        assert one.transform == b8.transform @ Affine.translation(0, -1)
        expected = np.pad(
            np.moveaxis(one.read(), 0, -1)[1:], [(0, 1), (0, 0), (0, 0)], constant_values=np.nan
        )
        assert_holds(file, file.indexes, expected)


@pytest.mark.parametrize("model", MODELS)
def test_landsats_thermal_band_equals_the_array_call_from_100_m(model, landsat, command, tmp_path):
    (thermal,), guides = landsat(10), landsat(2, 3, 4, 5, 6, 7)
    output = tmp_path / "out.tif"
    status, said = command("upscale", thermal, "--guide", *guides, "-o", output, "--model", model)
    assert (status, "stored at a pixel size of 30" in said) == (0, True), said
    stored = as_array(thermal)
    sums, weights = (
        resize_on_host(each, (12, 12), kernel="area")
        for each in (np.nan_to_num(stored), 1.0 * ~np.isnan(stored))
    )
    expected = upscale(
        sums / np.where(weights > 0, weights, np.nan), as_array(*guides), model=model
    )
    with opened(output) as file:
        assert_holds(file, [1], np.where(np.isnan(stored), np.nan, expected))

"""What GIS tools expect of a result: a COG, the guide's own grid, and a part by coordinates."""

import os

import numpy as np
import pytest
from rasterio import Affine, warp
from rasters import UTM, field, opened, write
from rio_cogeo import cog_validate

from guided_sr import upscale_file
from guided_sr.errors import InputError
from guided_sr.io import cog, provenance

FINE = UTM["transform"] @ Affine.scale(0.25)
QUICK = {"model": "regression", "align": "none"}


def test_a_map_is_a_valid_cog_whose_overviews_are_means_of_valid_pixels(tmp_path):
    values = field(150, 140, 2).astype(np.float32)
    values[:9, :9] = np.nan
    source = write(tmp_path / "in.tif", values, nodata=np.nan, **UTM)
    (result := upscale_file(source, model="bicubic")).save(output := tmp_path / "out.tif")
    assert cog_validate(output, strict=True, quiet=True) == (True, [], [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tif", "out.tif"]
    assert provenance.read(output)["model"] == "bicubic"
    with opened(output) as file, opened(output, overview_level=0) as halved:
        assert (file.overviews(1), file.tags()) == ([2, 4], {"AREA_OR_POINT": "Area"})
        means = result.values.reshape(300, 2, 280, 2, 2).mean(axis=(1, 3))
        np.testing.assert_allclose(np.moveaxis(halved.read(), 0, -1), means, rtol=1e-5)


@pytest.mark.parametrize("lost", [1, 4, 5, 3000])
def test_a_cog_that_was_cut_short_is_an_error(lost, tmp_path, monkeypatch):
    def cut_short(source, path, copy=cog.copy):
        copy(source, path)
        os.truncate(path, path.stat().st_size - lost)

    monkeypatch.setattr(cog, "copy", cut_short)
    result = upscale_file(write(tmp_path / "in.tif", field(), **UTM), model="bicubic")
    with pytest.raises(InputError, match="cannot be written"):
        result.save(tmp_path / "out.tif")
    assert [path.name for path in tmp_path.iterdir()] == ["in.tif"]


@pytest.fixture
def files(tmp_path):
    """The guide starts 12 pixels before the target's first row, and 20 after its first column."""
    target = write(tmp_path / "target.tif", field(), **UTM)
    place = UTM | {"transform": FINE @ Affine.translation(20, -12)}
    return target, write(tmp_path / "guide.tif", field(90, 120), **place)


def test_the_guides_grid_is_cut_from_the_result_and_missing_beyond_it(files, tmp_path):
    whole = upscale_file(*files, model="bicubic").values
    upscale_file(*files, grid="guide", model="bicubic").save(tmp_path / "out.tif")
    expected = np.pad(whole[:78, 20:], [(12, 0), (0, 12)], constant_values=np.nan)
    with opened(tmp_path / "out.tif") as file, opened(files[1]) as guide:
        assert (file.transform, file.crs) == (guide.transform, guide.crs)
        np.testing.assert_allclose(file.read(1, masked=True).filled(np.nan), expected, atol=1e-4)


def test_a_window_is_that_part_of_the_whole(files, command, tmp_path):
    (left, top), (right, bottom) = FINE @ (30.5, 10), FINE @ (70, 200)
    options = "--model=regression", "--align=none", "--window", left, bottom, right, top
    assert command("upscale", *files, "-o", tmp_path / "out.tif", *options)[0] == 0
    with opened(tmp_path / "out.tif") as file:
        assert file.transform == FINE @ Affine.translation(30, 10)
        np.testing.assert_array_equal(
            file.read(1), upscale_file(*files, **QUICK).values[10:, 30:70]
        )


def test_a_window_of_a_large_map_reads_only_its_surroundings(tmp_path):
    values = field(24, 3000).astype(np.float32)
    path = write(tmp_path / "wide.tif", values, **UTM)
    (left, top), (right, bottom) = FINE @ (6000, 0), FINE @ (6100, 96)
    part = upscale_file(path, window=(left, bottom, right, top), model="bicubic")
    assert part.restoration.target.shape[1] < 600
    whole = upscale_file(path, model="bicubic").values
    np.testing.assert_allclose(part.values, whole[:, 6000:6100], atol=1e-3)


def test_the_guides_grid_may_be_in_another_system(tmp_path, monkeypatch):
    monkeypatch.setattr("guided_sr.inference.parts._BLOCK", (64, 64))
    sinusoidal = "+proj=sinu +R=6371007.181"
    (x,), (y,) = warp.transform(UTM["crs"], sinusoidal, [500_000], [5_000_000])
    coarse = Affine(100, 0, x - 1500, 0, -100, y + 900)

    def scene(across, down):
        return (np.array(across) - x) / 100 + 2 * (np.array(down) - y) / 100 + 300

    target = scene(*coarse @ (np.mgrid[:40, :40][::-1] + 0.5))
    files = (
        write(tmp_path / "target.tif", target, crs=sinusoidal, transform=coarse),
        write(tmp_path / "guide.tif", field(90, 120), **UTM | {"transform": FINE}),
    )
    done = []
    result = upscale_file(*files, grid="guide", model="bicubic", tile=100)
    result.save(tmp_path / "out.tif", progress=done.append)
    centres = FINE @ (np.mgrid[:90, :120][::-1].reshape(2, -1) + 0.5)
    expected = scene(*warp.transform(UTM["crs"], sinusoidal, *centres)).reshape(90, 120)
    with opened(tmp_path / "out.tif") as file:
        assert (file.transform, file.crs) == (FINE, UTM["crs"])
        np.testing.assert_allclose(file.read(1), expected, atol=0.02)
    assert (len(done), done[-1], sorted(done)) == (4, 1, done)


def test_a_terminal_shows_progress(files, command, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    status, said = command("upscale", *files, "-o", tmp_path / "out.tif", "--model=bicubic")
    assert (status, "upscaling" in said, "%" in said) == (0, True, True)

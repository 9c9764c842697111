"""Labelled arrays, in memory, lazy, and on a cluster."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import dask.callbacks
import numpy as np
import pytest
import rioxarray
import xarray as xr
from rasterio import Affine
from rasters import write

from guided_sr import Degradation, restore, upscale, upscale_file
from guided_sr.data import scenes
from guided_sr.errors import InputError
from guided_sr.inference import restoration, survey

FAST = {"model": "regression", "align": "none"}
FINE = Affine(10, 0, 500_000, 0, -10, 5_000_000)


def placed(values, transform, **attrs):
    """As `rioxarray.open_rasterio` gives it."""
    height, width, bands = values.shape
    coords = {
        "band": np.arange(bands) + 1,
        "y": transform.f + transform.e * (np.arange(height) + 0.5),
        "x": transform.c + transform.a * (np.arange(width) + 0.5),
    }
    array = xr.DataArray(np.moveaxis(values, -1, 0), coords, name="radiance", attrs=attrs)
    return array.rio.write_crs("EPSG:32632")


def plain(array):
    return array.transpose("y", "x", ...).values


def assert_close(actual, expected, of):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * float(of.max() - of.min()))


def never(*_, **__):
    raise AssertionError("something was computed")


@pytest.fixture(scope="module")
def scene():
    pair = scenes.draw("spectral", 5_000_011, 160)
    return 5000 * np.dstack([pair.target, pair.guide[..., :1]]), pair.guide


@pytest.fixture(scope="module")
def pair(scene):
    """The bands cover 128 of the guide's pixels a side, starting at row 12 and column 20."""
    bands = Degradation("area", 4).on_host(scene[0][12:140, 20:148])
    coarse = FINE @ Affine.translation(20, 12) @ Affine.scale(4)
    return placed(bands, coarse, units="W", source="survey"), placed(scene[1], FINE)


def strip(scene, ratio=4, repeats=4):
    """A tall map with noise and holes, and a guide with a hole of its own."""
    rng = np.random.default_rng(0)
    truth, guide = (np.concatenate([x, x[::-1]] * repeats)[:, :80] for x in scene)
    band = Degradation("area", ratio, 0.5).on_host(truth[..., :1])
    band += rng.normal(0, 20, band.shape)
    band[30:50, :3], band[len(band) * 2 // 3 :], guide[100:130, 20:50] = np.nan, np.nan, np.nan
    return placed(band, FINE @ Affine.scale(ratio)), placed(guide, FINE)


def uneven(array):
    """Chunks of many sizes, of which some are one pixel long."""
    rng, chunks = np.random.default_rng(1), {}
    for dim, count in (("y", 5), ("x", 1)):
        cuts = {0, 1, *rng.integers(2, array.sizes[dim], count).tolist(), array.sizes[dim]}
        chunks[dim] = tuple(np.diff(sorted(cuts)).tolist())
    return array.chunk(chunks | {"band": 2})


@pytest.fixture
def streamed(monkeypatch):
    """Call it to treat small maps as large ones are treated."""
    return lambda: monkeypatch.setattr(survey, "HELD_VALUES", 2000)


def test_the_result_lies_on_the_guides_pixels_and_is_described_like_the_target(pair):
    target, guide = pair
    result, under = upscale(target, guide, **FAST), guide[:, 12:140, 20:148]
    assert (result.dims, result.name, result.dtype) == (target.dims, "radiance", np.float32)
    assert (result.units, result.source) == ("W", "survey")
    assert (result.rio.crs, result.rio.transform()) == (guide.rio.crs, under.rio.transform())
    xr.align(result, under, join="exact", exclude="band")
    xr.testing.assert_equal(
        result.band.drop_vars("spatial_ref"), target.band.drop_vars("spatial_ref")
    )
    assert_close(plain(result), upscale(plain(target), plain(under), **FAST), target)


def test_dimensions_go_by_name_whatever_their_order_and_direction(pair):
    target, guide = pair
    other = target.rename(y="lat", x="lon").transpose("lon", "band", "lat")
    result = upscale(
        other, guide[:, ::-1].rename(band="colour").transpose("y", "colour", "x"), **FAST
    )
    assert result.dims == other.dims
    expected = upscale(target, guide, **FAST).rename(y="lat", x="lon").transpose(*other.dims)
    xr.testing.assert_allclose(result, expected)


def test_opened_files_give_what_the_files_give(pair, scene, tmp_path):
    stored = np.rint(plain(pair[0])).astype(np.int16)
    stored[3:6, 4] = -9999
    places = pair[0].rio.transform(), FINE @ Affine.translation(0.5, 0.25)
    paths = (
        write(tmp_path / "a.tif", stored, crs="EPSG:32632", transform=places[0], nodata=-9999),
        write(tmp_path / "b.tif", np.uint8(255 * scene[1]), crs="EPSG:32632", transform=places[1]),
    )
    upscale_file(*paths, model="regression").save(tmp_path / "file.tif")
    opened = [rioxarray.open_rasterio(path, chunks=20) for path in paths]
    upscale(*opened, model="regression").rio.to_raster(tmp_path / "lazy.tif")
    ours, expected = (
        rioxarray.open_rasterio(tmp_path / name, masked=True) for name in ("lazy.tif", "file.tif")
    )
    assert (ours.rio.crs, ours.rio.transform()) == (expected.rio.crs, expected.rio.transform())
    assert expected.isnull().sum() == 2 * 3 * 16
    assert_close(ours, expected, pair[0])


@pytest.mark.parametrize("labels", ["none", "counts", "target", "guide"])
def test_images_that_are_not_both_placed_show_one_view(labels, pair):
    target, guide = pair[0], pair[1][:, 12:140, 20:148]
    bare = [xr.DataArray(x.values, dims=x.dims) for x in (target, guide)]
    inputs = {
        "none": bare,
        "counts": [x.assign_coords(y=range(x.shape[1]), x=range(x.shape[2])) for x in bare],
        "target": (target, plain(guide)),
        "guide": (plain(target), guide),
    }[labels]
    result = upscale(*inputs, **FAST)
    assert_close(plain(result), upscale(plain(target), plain(guide), **FAST), target)
    np.testing.assert_array_equal(
        result.x, guide.x if labels in ("target", "guide") else range(128)
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_frames_are_restored_one_by_one_and_an_empty_one_stays_empty(lazy, pair, rng):
    target, guide = pair
    days = xr.Variable("time", np.arange("2024-06-01", "2024-06-04", dtype="datetime64[D]"))
    frames = [target, target * np.nan, target + rng.normal(0, 100, target.shape)]
    stack, guides = (xr.concat(x, days) for x in (frames, [guide, guide, guide**2]))
    found = restore(stack.chunk(time=2) if lazy else stack, guides, **FAST)
    assert found.values.dims == ("time", "band", "y", "x")
    assert found.blur.dims == found.noise.dims == ("time", "band")
    np.testing.assert_array_equal(found.values.time, days)
    assert found.values[1].isnull().all()
    for index in (0, 2):
        alone = restore(frames[index], guides[index], **FAST)
        assert_close(found.values[index], alone.values, target)
        np.testing.assert_allclose(found.noise[index], alone.noise)
        assert found.verdict[index] == alone.verdict == "placed by the georeferencing"


def test_each_band_has_its_own_unit_and_blur(pair, scene):
    truth = np.maximum(scene[0] - np.median(scene[0], (0, 1)), 0)[12:140, 20:148]
    bands = Degradation("area", 4, np.array([0.3, 0.9])).on_host(truth)
    target = placed(bands, pair[0].rio.transform(), units=("W", "degC"))
    found = restore(target, pair[1], **FAST)
    assert found.values[0].min() >= 0 > found.values[1].min() + 1
    assert found.blur.sel(band=2) > found.blur.sel(band=1) + 0.3


@pytest.mark.parametrize(
    ("ratio", "options"),
    [
        (4, {}),
        (4, {"align": "auto"}),
        (2.5, {}),
        (4, {"confidence": True}),
        pytest.param(4, {"model": "lamar"}, marks=pytest.mark.slow),
        pytest.param(4, {"model": "hybrid", "degradation": "tof"}, marks=pytest.mark.slow),
        pytest.param(16, {"model": "hybrid"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.usefixtures("optimised")
def test_lazy_equals_eager_with_uneven_chunks(ratio, options, scene, streamed, monkeypatch):
    target, guide = strip(scene, ratio, repeats=4 if ratio < 8 else 12)
    if "confidence" in options:
        options = {"confidence": (target[0].drop_vars("band") > 1200) * 0.8}
    monkeypatch.setattr(restoration, "_EXCERPT_SIDES", (48, 96))
    streamed()
    eager = restore(target, guide, tile=1, **FAST | options)
    fields = ["values", "uncertainty"] if options.get("model") == "hybrid" else ["values"]
    with dask.config.set(scheduler=never):
        lazy = restore(uneven(target), uneven(guide), tile=1, **FAST | options)
        arrays = [getattr(lazy, field) for field in fields]
    assert len(arrays[0].chunksizes["y"]) > 2
    for field, array in zip(fields, arrays, strict=True):
        assert_close(array.compute(), getattr(eager, field), target)


def test_a_lazy_guide_in_another_crs_is_reprojected(pair, scene, streamed):
    target, turned = pair[0], pair[1].rio.write_nodata(np.nan).rio.reproject("EPSG:32633")
    streamed()
    result = upscale(target, uneven(turned), **FAST).compute()
    assert result.rio.crs == target.rio.crs
    bicubic, truth = upscale(target, model="bicubic"), scene[0][12:140, 20:148]
    assert np.std(plain(result) - truth) < 0.7 * np.std(plain(bicubic) - truth)
    assert_close(result, upscale(target, turned, **FAST), target)


def test_a_large_map_is_never_held_whole(scene, monkeypatch):
    target, guide = strip(scene, repeats=12)
    monkeypatch.setattr(restoration, "_EXCERPT_SIDES", (48, 96))
    monkeypatch.setattr(survey, "HELD_VALUES", 20_000)
    held = []

    def weigh(key, result, graph, state, worker):
        results = (x for name, x in state["cache"].items() if name in state["finished"])
        held.append(sum(len(cloudpickle.dumps(x)) for x in results))

    lazy = upscale(target.chunk(y=30), guide.chunk(y=96), tile=1, **FAST)
    with dask.callbacks.Callback(posttask=weigh):
        lazy.max().compute(scheduler="threads", num_workers=2)
    assert 0 < max(held) < guide.nbytes / 2


def test_what_all_chunks_share_is_computed_once(scene, streamed):
    (target, guide), calls = strip(scene), []
    streamed()
    peak = guide.chunk(y=64).max().data.map_blocks(lambda x: calls.append(x) or x, meta=np.ones(()))
    result = upscale(target, guide.chunk(y=64) / xr.DataArray(peak), tile=1, **FAST).compute()
    assert len(calls) == 1
    assert_close(result, upscale(target, guide / guide.max(), tile=1, **FAST), target)


def test_one_frame_of_a_lazy_stack_reads_no_other(pair):
    stack = xr.concat([pair[0]] * 3, "time").chunk(time=1)

    def only_the_second(block, block_id=None):
        assert block_id[0] == 1
        return block

    guarded = stack.copy(data=stack.data.map_blocks(only_the_second, meta=stack.data._meta))
    assert upscale(guarded, pair[1], **FAST)[1].notnull().all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, g: (t.to_dataset(), g), "is a Dataset"),
        (lambda t, g: (t.assign_coords(x=t.x + 1e5), g), "do not overlap"),
        (lambda t, g: (g, t), "coarser than the target"),
        (lambda t, g: (t.isel(x=[0, 1, 2, 5]), g), "evenly spaced"),
        (lambda t, g: (t.drop_vars("x"), g), "regular grid"),
        (lambda t, g: (t.rename(x="a", y="b").expand_dims(time=1), g), "must be named"),
        (lambda t, g: (t.expand_dims(time=[1, 2]), g.expand_dims(time=[1, 3])), "differ along"),
        (lambda t, g: (t, g.rename(band="a").expand_dims(b=2)), "may be its bands"),
        (lambda t, g: (t * 1j, g), "real numbers"),
        (lambda t, g: (t * np.nan, g), "no valid pixel"),
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_bad_input_is_named(change, cause, lazy, pair):
    target, guide = change(*pair)
    with pytest.raises(InputError, match=cause):
        upscale(target.chunk() if lazy else target, guide, **FAST).compute()


@pytest.mark.manual
def test_the_manuals_page_runs_up_to_its_cluster(pair, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/xarray.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for array, name in zip(pair, ("bands.tif", "pan.tif"), strict=True):
        array.rio.to_raster(name)
    exec("".join(re.findall(r"```python\n(.*?)```", page.split("## On a cluster")[0], re.S)), {})
    assert_close(rioxarray.open_rasterio("sharp.tif"), upscale(*pair), pair[0])


def test_plain_arrays_need_none_of_the_extra():
    program = (
        "import sys, numpy, guided_sr; guided_sr.upscale(numpy.eye(4), model='bicubic');"
        "assert not {'xarray', 'dask', 'rioxarray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_two_workers_give_the_eager_result_also_when_one_is_killed(scene, monkeypatch):
    from dask.distributed import Client, LocalCluster, as_completed, futures_of

    target, guide = strip(scene, repeats=12)
    monkeypatch.setattr(survey, "HELD_VALUES", 15_000)
    expected = upscale(target, guide, **FAST)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        before = client.run(os.getpid)
        assert len({os.getpid(), *before.values()}) == 3
        persisted = (2 * uneven(target) / 2).persist()
        assert_close(upscale(persisted, uneven(guide), tile=1, **FAST).compute(), expected, target)

        def slowly(block):
            time.sleep(0.5)
            return block

        lazy = upscale(uneven(target), uneven(guide), tile=1, **FAST)
        running = lazy.copy(data=lazy.data.map_blocks(slowly, meta=lazy.data._meta)).persist()
        chunks = futures_of(running.data)
        first = next(as_completed(chunks))
        victim = before[client.who_has(first)[first.key][0]]
        assert not all(chunk.done() for chunk in chunks)
        os.kill(victim, signal.SIGKILL)
        assert_close(running.compute(), expected, target)
        assert victim not in client.run(os.getpid).values()

"""An output is whole or absent, says what made it, and harms nothing else."""

import csv
import json
import os
import shutil
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from processes import finish, start
from rasters import UTM, field, opened, write

import guided_sr
from guided_sr.cli import main
from guided_sr.io import Raster
from guided_sr.io.writing import write_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

QUICK = "--model", "bicubic"
POLE = UTM | {"crs": "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371229"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((f"a.{suffix}", "plain") for suffix in ("tif", "png", "npy", "csv")),
        *(("a.tif", kind) for kind in ("holes", "exif", "sidecar", "map")),
        ("a.png", "sidecar"),
    ],
)
def test_a_write_that_fails_at_any_byte_is_an_error_and_spares_the_old_file(
    name, kind, command, tmp_path
):
    resource = pytest.importorskip("resource")
    source, output = tmp_path / "in.tif", tmp_path / "out" / name
    values = (500 * field(4, 4)[..., 0] if kind == "sidecar" else 500 * field()[..., 0]).astype(
        "u2"
    )
    if kind == "exif":
        Image.fromarray(values).save(source, tiffinfo={0x010F: "A maker"})
    else:
        values = np.where(values > 30_000, np.nan, values) if kind == "holes" else values
        write(source, values, **{"sidecar": POLE, "map": UTM}.get(kind, {}))
    arguments = "upscale", source, "-o", output, "--overwrite", *QUICK, "--scale"
    assert command(*arguments, 3)[0] == 0
    size = max(map(len, contents(output.parent).values()))
    assert command(*arguments, 2)[0] == 0
    before, limits = contents(output.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    for offset in {*range(0, size, size // 8), *(size - back for back in (1, 2, 5, 13, 60, 300))}:
        resource.setrlimit(resource.RLIMIT_FSIZE, (offset, limits[1]))
        try:
            status, message = command(*arguments, 3)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (status, f"{name} cannot be written" in message) == (2, True), offset
        assert contents(output.parent) == before, offset


def test_an_overwritten_file_leaves_no_stale_sidecar(command, tmp_path):
    source, output = write(tmp_path / "in.tif", field()), tmp_path / "out/a.tif"
    command("upscale", source, "-o", output, *QUICK)
    write(tmp_path / "out/a.tif.ovr", np.zeros((48, 64), np.float32))
    output.with_suffix(".tfw").write_text("2\n0\n0\n-2\n100\n100\n")
    with opened(output) as file:
        file.stats()
    assert len(contents(output.parent)) == 4
    assert command("upscale", source, "-o", output, "--overwrite", *QUICK)[0] == 0
    assert list(contents(output.parent)) == ["a.tif"]


def test_an_inputs_header_and_sources_are_never_overwritten(command, tmp_path):
    source = write(tmp_path / "in.img", field(), "ENVI")
    write(tmp_path / "part.tif", field())
    (tmp_path / "all.vrt").write_text(
        '<VRTDataset rasterXSize="32" rasterYSize="24"><VRTRasterBand dataType="Float32" band="1">'
        '<SimpleSource><SourceFilename relativeToVRT="1">part.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    before = contents(tmp_path)
    for arguments in (
        (source, "-o", tmp_path / "out.tif", "--save-alignment", tmp_path / "in.hdr"),
        (tmp_path / "all.vrt", "-o", tmp_path / "part.tif"),
    ):
        status, message = command("upscale", *arguments, "--overwrite", *QUICK)
        assert (status, "never overwritten" in message) == (2, True)
    assert contents(tmp_path) == before


def test_unaligned_blocks_give_a_compact_file_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("guided_sr.io.tiles._MEMORY_BYTES", 2**18)
    values = np.rint(field(300, 9000)).astype(np.float32)
    values[:256, :256], values[-1, -1] = 0, np.nan
    like = Raster(values, values.dtype)
    write_image(tmp_path / "whole.tif", like, [(np.s_[0:300, 0:9000], values)])
    windows = [np.s_[y : y + 100, x : x + 360] for y in (0, 100, 200) for x in range(0, 9000, 360)]
    tracemalloc.start()
    write_image(tmp_path / "parts.tif", like, ((window, values[window]) for window in windows))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with opened(tmp_path / "parts.tif") as file:
        np.testing.assert_array_equal(file.read(1), values[..., 0])
    assert len({len(data) for data in contents(tmp_path).values()}) == 1
    assert peak < values.nbytes / 3


@pytest.mark.parametrize("name", ["a.tif", "a.npy", "a.csv"])
def test_float64_keeps_its_detail(name, tmp_path):
    values = 1e7 + field() / 100
    write_image(
        tmp_path / name, Raster(values, values.dtype), [(np.s_[0:24, 0:32], values)], "float64"
    )
    np.testing.assert_array_equal(guided_sr.io.read_measurement(tmp_path / name).values, values)


def test_an_output_records_what_made_it_and_no_path(tmp_path):
    def record(target, **options):
        guided_sr.upscale_file(target, model="bicubic", **options).save(
            tmp_path / "out.tif", overwrite=True
        )
        with opened(tmp_path / "out.tif") as file:
            return json.loads(file.tags(ns="GUIDED_SR")["record"])

    first = record(source := write(tmp_path / "private.tif", field()), scale=2)
    assert (first["version"], first["options"]) == (guided_sr.__version__, {"scale": 2})
    assert not any(
        word.encode() in contents(tmp_path)["out.tif"] for word in ("private", tmp_path.name)
    )
    assert record(shutil.copy(source, tmp_path / "moved.tif"), scale=2) == first
    assert record(write(source, field() + 1), scale=2)["inputs"] != first["inputs"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        write(tmp_path / f"in/{name}.tif", (500 * field()).astype(np.uint16))
    return tmp_path / "in"


def statuses(report):
    return [row["status"] for row in csv.DictReader(report.read_text("utf-8").splitlines())]


@pytest.fixture
def rerun(folder, command, tmp_path):
    def run(*options):
        report = tmp_path / "report.csv"
        report.unlink(missing_ok=True)
        status, _ = command(
            "upscale", folder, "-o", tmp_path / "out", "--report", report, *QUICK, *options
        )
        assert status == ("failed" in statuses(report))
        return " ".join(statuses(report))

    return run


@pytest.mark.parametrize("suffix", ["tif", "png", "npy", "csv"])
def test_a_folder_is_redone_where_anything_has_changed(suffix, rerun, folder, tmp_path):
    kind = "--format", suffix
    assert [rerun(*kind), rerun(*kind)] == ["done done", "skipped skipped"]
    for option in (("--scale", 2), ("--fill-holes",), ("--dtype", "uint16")):
        kind += option
        assert rerun(*kind) == "done done"
    write(folder / "b.tif", np.full((24, 32), 7, np.uint16))
    assert rerun(*kind) == "skipped done"
    redone = guided_sr.io.read_measurement(tmp_path / f"out/b.{suffix}").values
    np.testing.assert_array_equal(redone, np.full((48, 64, 1), 7))
    (tmp_path / f"out/a.{suffix}").write_text("mine")
    assert rerun(*kind) == "failed skipped"
    assert (tmp_path / f"out/a.{suffix}").read_text() == "mine"


def test_other_weights_under_the_same_name_make_another_record(folder, tmp_path):
    from guided_sr.io import provenance
    from guided_sr.models.weights import SHIPPED

    records = []
    for scale in (4, 8):
        model = shutil.copy(SHIPPED / f"mm_x{scale}.safetensors", tmp_path / "mine.safetensors")
        records.append(provenance.describe([folder / "a.tif"], {"model": str(model)}))
    assert records[0]["weights"] != records[1]["weights"]
    assert "mine" not in json.dumps(records)


def test_a_preview_that_is_added_or_out_of_date_is_drawn(rerun, folder, tmp_path):
    (folder / "b.tif").unlink()
    preview = "--preview", tmp_path / "looks"
    assert [rerun(), rerun(*preview), rerun(*preview)] == ["done", "done", "skipped"]
    first = contents(tmp_path / "looks")
    assert [rerun("--scale", 2), rerun("--scale", 2, *preview)] == ["done", "done"]
    assert contents(tmp_path / "looks").keys() == first.keys() == {"a.preview.png"}
    assert contents(tmp_path / "looks") != first


def test_inputs_that_are_links_into_the_output_folder_are_spared(rerun, folder, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copy(folder / "a.tif", tmp_path / "out/a.tif")
    (folder / "c.tif").symlink_to(tmp_path / "out/a.tif")
    assert rerun("--overwrite") == "failed done done"
    assert contents(tmp_path / "out")["a.tif"] == (folder / "a.tif").read_bytes()


def test_no_bad_file_ends_a_folder(rerun, folder):
    lowest = np.finfo(float).min
    write(folder / "c.tif", np.where(field() > 70, lowest, field()), nodata=lowest)
    (folder / "d.tif").symlink_to("d.tif")
    shutil.copy(folder / "a.tif", folder / os.fsdecode(b"e\xe4.tif"))
    np.save(folder / os.fsdecode(b"f\xe4.npy"), field())
    shutil.copy(folder / "a.tif", folder / "g.unheard-of")
    for name in ("a.tif.aux.xml", "b.tfw", "notes.md"):
        (folder / name).write_text("<PAMDataset/>")
    assert rerun() == "done done done failed failed done done"


def test_two_commands_on_one_folder_give_true_rows(folder, tmp_path):
    for name in "cdef":
        shutil.copy(folder / "a.tif", folder / f"{name}.tif")
    arguments = "upscale", folder, "-o", tmp_path / "out", "--report", tmp_path / "report.csv"
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(main, [[*map(str, arguments), *QUICK]] * 2)) == [0, 0]
    assert sorted(statuses(tmp_path / "report.csv")) == ["done"] * 6 + ["skipped"] * 6
    assert sorted(contents(tmp_path / "out")) == [f"{name}.tif" for name in "abcdef"]


KILLED = """
import os, pathlib, signal, sys
from guided_sr.cli import main
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


def test_what_a_killed_command_left_is_removed(rerun, folder, tmp_path):
    killed = start("upscale", folder, "-o", tmp_path / "out", *QUICK, program=("-c", KILLED))
    finish(killed, status=-signal.SIGKILL)
    assert any("partial" in name for name in contents(tmp_path / "out"))
    (folder / "a.tif").unlink()
    assert rerun() == "done"
    assert list(contents(tmp_path / "out")) == ["b.tif"]

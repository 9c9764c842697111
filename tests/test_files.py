"""`guided-sr upscale`, `check` and `info` on camera files and folders."""

import csv
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from guided_sr import Degradation, upscale, upscale_file
from guided_sr.data import scenes
from guided_sr.errors import InputError
from guided_sr.io import Raster, read_measurement
from guided_sr.io.writing import write_image
from guided_sr.models.weights import SHIPPED
from guided_sr.resample import resize_on_host

AREA = Degradation("area", 4)


def save_photo(path, guide):
    Image.fromarray(np.rint(255 * guide).astype(np.uint8)).save(path)
    return path


@pytest.fixture
def pair(tmp_path):
    """16-bit counts of 32x32, and a photo."""
    scene = scenes.draw("thermal", 5_000_007, 128)
    counts = np.rint(AREA.on_host(scene.target)[..., 0] * 100 + 50000).astype(np.uint16)
    Image.fromarray(counts).save(tmp_path / "wärme 1.PNG", "PNG")
    return tmp_path / "wärme 1.PNG", save_photo(tmp_path / "photo.png", scene.guide)


@pytest.mark.parametrize(
    ("name", "read", "tolerance"),
    [
        ("out.tif", tifffile.imread, 0),
        ("out.NPY", np.load, 0),
        ("out.csv", lambda path: np.loadtxt(path, np.float32, delimiter=","), 0),
        ("out.png", Image.open, 0.5),
    ],
)
def test_each_format_holds_what_upscale_gives(name, read, tolerance, pair, command, tmp_path):
    status, output = command("upscale", *pair, "-o", tmp_path / name)
    assert (status, "128x128" in output) == (0, True)
    expected = upscale(*(np.asarray(Image.open(path)) for path in pair))
    np.testing.assert_allclose(read(tmp_path / name), expected, atol=tolerance + 0.01, rtol=0)


@pytest.mark.slow
def test_the_preview_of_narrow_counts_is_not_black(pair, command, tmp_path):
    command("upscale", *pair, "-o", tmp_path / "out.tif", "--preview", tmp_path / "look.png")
    picture = np.asarray(Image.open(tmp_path / "look.png").convert("L"))
    assert picture[100:400, 1000:1200].std() > 20


def test_depth_holes_keep_their_size_and_unflagged_zeros_are_pointed_at(pair, command, tmp_path):
    depth = np.full((32, 32), 1000, np.uint16)
    depth[5:8, 9:12] = 0
    Image.fromarray(depth).save(tmp_path / "depth.png")
    inputs = "upscale", tmp_path / "depth.png", pair[1], "-o", tmp_path / "out.png", "--overwrite"
    assert "--nodata 0" in command(*inputs)[1]
    assert "--nodata" not in command(*inputs, "--nodata", 0)[1]
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), np.kron(depth, np.ones((4, 4))))


@pytest.mark.parametrize(
    ("nodata", "expected"),
    [(0, [1, 1, 100, 255, 0]), (255, [0, 0, 100, 254, 255]), (100, [0, 0, 99, 255, 100])],
)
def test_integers_are_rounded_clipped_and_never_nodata_by_accident(nodata, expected, tmp_path):
    values = np.array([-7, 0.3, 99.6, 300, np.nan]).reshape(1, 5, 1)
    like = Raster(values, np.dtype(np.uint8), nodata=nodata)
    write_image(tmp_path / "a.tif", like, [((slice(0, 1), slice(0, 5)), values)], "input")
    assert tifffile.imread(tmp_path / "a.tif").ravel().tolist() == expected


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_an_interrupted_write_leaves_what_was_there(name, tmp_path):
    def blocks():
        yield (slice(0, 2), slice(0, 4)), np.ones((2, 4, 1))
        raise KeyboardInterrupt

    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_image(tmp_path / name, Raster(np.ones((4, 4, 1)), np.dtype("f")), blocks())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "photo.png", "--overwrite"], "never overwritten"),
        (["-o", "taken.tif"], "--overwrite"),
        (["-o", "out.jpg"], "cannot hold measurements"),
        (["-o", "out.png", "--dtype", "float32"], "PNG holds"),
        (["-o", "out.tif", "--dtype", "int16"], "cannot hold the measured values"),
        (["-o", "out.tif", "--preview", "out.tif"], "two outputs"),
        (["-o", "out.tif", "--emissivity", "0.9"], "no FLIR"),
        (["-o", "out.tif", "--field-of-view", "70"], "such as 0.7"),
        (["-o", "out.tif", "--alignment", "taken.tif"], "not a saved alignment"),
        (["-o", "taken.tif/out.tif"], "cannot be written"),
    ],
)
def test_bad_options_get_one_line_and_change_nothing(options, cause, pair, command, monkeypatch):
    monkeypatch.chdir(folder := pair[0].parent)
    (folder / "taken.tif").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, output = command("upscale", *pair, *options)
    assert (status, cause in output, len(output.splitlines())) == (2, True, 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_gps_and_time_reach_the_tiff_and_not_the_preview(pair, tmp_path):
    exif = Image.Exif()
    exif[0x8825] = {1: "S", 2: (10.0, 30.0, 0.0), 6: 100.0}
    exif[0x8769] = {0x9003: "2024:05:06 07:08:09", 0xA20E: 588.0}
    Image.open(pair[0]).save(tmp_path / "drone.tif", exif=exif.tobytes())
    result = upscale_file(tmp_path / "drone.tif", pair[1])
    result.save(tmp_path / "out.tif")
    result.preview(tmp_path / "look.png")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        gps, details = (file.pages[0].tags[name].value for name in ("GPSTag", "ExifTag"))
        np.testing.assert_array_equal(file.asarray(), result.values)
    assert (gps["GPSLatitudeRef"], gps["GPSLatitude"]) == ("S", (10, 1, 30, 1, 0, 1))
    assert details["DateTimeOriginal"] == "2024:05:06 07:08:09"
    assert np.divide(*details["FocalPlaneXResolution"]) == 4 * 588
    assert not Image.open(tmp_path / "look.png").getexif()
    assert read_measurement(tmp_path / "out.tif").exif[0x8825][1] == "S"


def test_a_target_that_was_stored_enlarged(pair, tmp_path):
    native = np.asarray(Image.open(pair[0]))
    np.save(tmp_path / "large.npy", np.kron(native, np.ones((2, 2))))
    told = upscale_file(tmp_path / "large.npy", pair[1], native_size=(32, 32))
    np.testing.assert_allclose(told.values, upscale_file(*pair).values, atol=0.01)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A photo, and a target that sees its central 70%."""
    folder, scene = tmp_path_factory.mktemp("wide"), scenes.draw("spectral", 5_000_003, 366)
    truth = scene.target[55:311, 55:311]
    np.save(folder / "target.npy", AREA.on_host(truth))
    return folder / "target.npy", save_photo(folder / "photo.png", scene.guide), truth[..., 0]


def test_a_narrower_view_is_found_and_can_be_reused(wide, command, tmp_path):
    target, photo, truth = wide
    common = "upscale", target, photo, "--scale", 4, "--model", "regression", "-o"
    output = command(*common, tmp_path / "found.npy", "--save-alignment", tmp_path / "rig.json")[1]
    assert "aligned, moved" in output
    command(*common, tmp_path / "reused.npy", "--alignment", tmp_path / "rig.json")
    command(*common, tmp_path / "stretched.npy", "--align", "none")
    found, reused, stretched = (
        np.load(tmp_path / f"{n}.npy") for n in ("found", "reused", "stretched")
    )
    np.testing.assert_allclose(reused, found, atol=1e-5)
    assert np.std(found - truth) < 0.5 * np.std(stretched - truth)


def test_another_aspect_needs_a_field_of_view_and_a_shift_places_it(wide, tmp_path):
    target, photo, truth = wide
    Image.open(photo).crop((20, 45, 366, 311)).save(tmp_path / "strip.png")
    with pytest.raises(InputError, match=r"strip\.png.*--field-of-view"):
        upscale_file(target, tmp_path / "strip.png")
    known = {
        "field_of_view": 256 / 346,
        "shift": (-10, 5),
        "align": "metadata",
        "model": "regression",
    }
    placed = upscale_file(target, tmp_path / "strip.png", **known)
    np.testing.assert_allclose(
        placed.restoration.guide * 255, np.asarray(Image.open(photo))[55:311, 55:311], atol=0.1
    )
    assert placed.values.shape == truth.shape


def test_a_folder_carries_on_past_bad_files_and_skips_finished_ones(pair, command, tmp_path):
    targets, guides, out = (tmp_path / name for name in ("in", "photos", "out"))
    for folder, source in zip((targets, guides), pair, strict=True):
        folder.mkdir()
        for name in ("=SUM(A1)", "cut", "empty", "Good"):
            shutil.copy(source, folder / f"{name if folder == targets else name.lower()}.png")
        (folder / ".DS_Store").touch()
        (folder / "Thumbs.db").touch()
    (targets / "cut.png").write_bytes(pair[0].read_bytes()[:200])
    (targets / "empty.png").write_bytes(b"")
    shutil.copy(pair[0], targets / "lonely.png")
    arguments = "upscale", targets, guides, "-o", out, "--report", tmp_path / "report.csv"
    assert [command(*arguments)[0] for _ in range(2)] == [1, 1]
    rows = list(csv.DictReader((tmp_path / "report.csv").read_text().splitlines()))
    assert [row["file"] for row in rows[:5]] == [
        "'=SUM(A1).png",
        "Good.png",
        "cut.png",
        "empty.png",
        "lonely.png",
    ]
    assert [row["status"] for row in rows] == ["done"] * 2 + ["failed"] * 3 + ["skipped"] * 2 + [
        "failed"
    ] * 3
    assert "it is empty" in rows[3]["message"]
    assert sorted(path.name for path in out.iterdir()) == ["=SUM(A1).tif", "Good.tif"]
    assert command("upscale", targets, "-o", targets)[0] == 2


def test_check_reports_errors_in_the_targets_unit(wide, command, tmp_path):
    np.save(tmp_path / "truth.npy", truth := 1000 * wide[2][:128, :128])
    Image.open(wide[1]).crop((55, 55, 183, 183)).save(tmp_path / "photo.png")
    status, output = command(
        "check", tmp_path / "truth.npy", tmp_path / "photo.png", "--blur=0.5", "--noise=0"
    )
    assert "blur 0.50 px" in output
    bicubic, unguided, guided = (
        float(line.split()[-3]) for line in output.strip().splitlines()[-3:]
    )
    enlarged = resize_on_host(Degradation("area", 4, 0.5).on_host(truth[..., None]), (128, 128))[
        ..., 0
    ]
    assert (status, bicubic) == (
        0,
        pytest.approx(np.sqrt(np.mean((enlarged - truth) ** 2)), rel=1e-3),
    )
    assert guided < unguided < bicubic


def test_info_describes_images_and_weights(pair, command):
    assert "32x32, 1 band(s) of uint16" in command("info", pair[0])[1]
    assert "ulb17" in command("info", SHIPPED / "lamar_x4.safetensors")[1]


@pytest.mark.parametrize(
    ("verdict", "names"),
    [
        (
            "aligned, moved",
            "FLIR0801 FLIR0802 FLIR0808 FLIR0810 FLIR0811 ax8 commons_04 commons_18",
        ),
        ("aligned", "FLIR0807 commons_05"),
        ("not used", "FLIR0800 FLIR0803 FLIR0804 FLIR0805 FLIR0809 FLIR0812 FLIR0813"),
        ("not moved", "FLIR0806"),
        ("blank", "e40_black_photo"),
        ("without a guide", "zenmuse_xtr"),
    ],
)
def test_real_photos_are_aligned_or_rejected(verdict, names, data):
    for name in names.split():
        assert verdict in upscale_file(data / f"camera/flir/{name}.jpg").verdict, name


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ax8", "FLIR0812", "FLIR0805"])
@pytest.mark.usefixtures("optimised")
def test_real_results_keep_the_measurement_and_take_nothing_from_a_misleading_photo(
    name, data, tmp_path
):
    path = data / f"camera/flir/{name}.jpg"
    measured, result = read_measurement(path).values, upscale_file(path)
    result.save(tmp_path / "out.tif")
    saved = read_measurement(tmp_path / "out.tif")
    kept = resize_on_host(saved.values, measured.shape[:2], kernel="area")
    seen = result.sensor.at(len(saved.values) // len(measured)).on_host(saved.values)
    assert np.std(seen - measured) < 2 * result.noise[0] + 0.01 * measured.std()
    assert kept.mean() == pytest.approx(measured.mean(), abs=0.01)
    assert (saved.unit, result.restoration.contribution.any()) == ("°C", name == "ax8")

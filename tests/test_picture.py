"""The picture for a report, the folder's report, and the preview of a rejected photo."""

import csv
import re

import numpy as np
import pytest
import rasterio
from PIL import Image, ImageDraw
from rasterio import Affine
from test_docs import python_of

from guided_sr import Degradation, restore, upscale_file
from guided_sr.data import scenes
from guided_sr.errors import InputError

PLAIN = {"model": "bicubic", "scale": 8}
QUICK = ("--model", "bicubic", "--scale", 8)


@pytest.fixture
def written(monkeypatch):
    """All the text that is drawn."""
    texts, draw = [], ImageDraw.ImageDraw.text

    def record(self, place, text, *arguments, **keywords):
        texts.append(text.replace("\N{MINUS SIGN}", "-").strip())
        draw(self, place, text, *arguments, **keywords)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    return texts


@pytest.fixture
def wall():
    """48x64 pixels that warm from 18 to 22 degrees across, with a hot spot and a cold one."""
    values = np.tile(np.linspace(18, 22, 64), (48, 1))
    values[10:12, 50:52], values[10, 50], values[40, 8] = 300, 400, -5
    return values


@pytest.fixture
def draw(tmp_path):
    def run(result, **style):
        result.picture(tmp_path / "picture.png", overwrite=True, **style)
        return np.asarray(Image.open(tmp_path / "picture.png"), int)

    return run


def write(path, values, unit="", metres=20, left=0, names=None):
    values = np.atleast_3d(values).astype(np.float32)
    height, width, count = values.shape
    place = {"crs": "EPSG:32631", "transform": Affine(metres, 0, 4e5 + left, 0, -metres, 5e6)}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="float32", **place) as file:
        file.write(np.moveaxis(values, -1, 0))
        file.units, file.descriptions = [unit] * count, names or [None] * count
    return path


def test_a_fixed_span_is_linear_and_the_image_lies_pixel_for_pixel(wall, draw):
    result = restore(wall, unit="°C", **PLAIN)
    pixels = draw(result, palette="gray", span=(60, 80), degrees="F", extremes=False)
    expected = 255 * ((result.values * 1.8 + 32 - 60) / 20).clip(0, 1)
    np.testing.assert_allclose(pixels[:384, :512, 1], expected, atol=2)


def test_by_default_a_hot_spot_is_not_clipped_and_hides_no_wall(wall, draw):
    result = restore(wall, unit="°C", **PLAIN)
    grey = draw(result, palette="gray", extremes=False)[:384, :512, 0]
    assert (np.diff(grey.ravel()[np.argsort(result.values, None)]) >= 0).all()
    assert grey[84, 404] > grey[92, 412] + 5  # 400 and 300 degrees.
    assert grey[200, 500] - grey[200, 10] > 60  # A linear scale would give 2.


def test_every_number_is_measured_though_the_estimate_peaks_higher(wall, draw, written):
    result = restore(wall, unit="Celsius", **PLAIN)
    markers = {"spots": {"Wall": (7, 200), "Fuse": (407, 87)}, "boxes": {"Box": (392, 72, 416, 96)}}
    pixels = draw(result, **markers)
    assert result.values.max() > 405
    assert max(float(x) for t in written for x in re.findall(r"(-?\d+\.\d)", t)) == 405
    assert "|".join(
        ["Max", "400.0 °C", "▼", "Min", "-5.0 °C", "", "Difference", "405.0 °C"]
    ) in "|".join(written)
    box = wall[9:12, 49:52]
    rows = [
        "Wall|18.0 °C|||reference",
        "Fuse|400.0 °C|||+382.0 °C",
        f"Box|400.0 °C|{box.mean():.1f} °C|{box.min():.1f} °C|+382.0 °C",
    ]
    assert "|".join(rows) in "|".join(written)
    plain = draw(result, **markers, extremes=False)
    blue = np.argwhere(((pixels != plain).any(-1) & (pixels == (90, 190, 255)).all(-1))[:384, :84])
    assert blue.mean(axis=0) + 0.5 == pytest.approx((40.5 * 8, 8.5 * 8), abs=1)


@pytest.mark.parametrize(
    ("unit", "degrees", "highest", "difference"),
    [
        ("°C", "F", "752.0 °F", "729.0 °F"),
        ("K", "C", "126.9 °C", "405.1 °C"),
        ("degF", "K", "477.6 K", "225.0 K"),
    ],
)
def test_temperatures_are_converted(unit, degrees, highest, difference, wall, draw, written):
    wall[10, 50] += 0.04 * (unit == "K")  # Off the halfway point between two tenths.
    wall[40, 8] -= 0.04 * (unit == "K")
    draw(restore(wall, unit=unit, **PLAIN), degrees=degrees)
    assert {highest, difference} <= set(written)


def test_edges_are_drawn_and_labelled_and_leave_the_values_alone(wall, draw, written):
    photo = np.full((384, 512), 0.3)
    photo[200:] = 0.8
    result = restore(wall, photo, model="bicubic", unit="°C")
    values, plain = result.values.copy(), draw(result)[:384, :512]
    assert "drawn" not in " ".join(written)
    changed = np.flatnonzero((draw(result, edges=True)[:384, :512] != plain).any((1, 2)))
    assert 190 < changed.min() < 200 <= changed.max() < 210
    assert "drawn from the photo" in " ".join(written)
    np.testing.assert_array_equal(result.values, values)


def test_depth_is_red_where_near_and_its_holes_read_as_no_data(draw, written):
    depth = np.tile(np.arange(1000.0, 1640, 10), (48, 1))
    depth[20:30, 20:30] = np.nan
    pixels = draw(restore(depth, unit="mm", **PLAIN), spots={"Glass": (200, 200)}, extremes=False)
    assert (pixels[10, 60].argmax(), pixels[10, 450].argmax()) == (0, 2)
    assert np.ptp(pixels[165, 165]) == 0
    assert {"1630 mm", "Glass  no data"} <= set(written)


def test_a_satellites_bands_come_out_in_true_colour(draw, written, tmp_path):
    bands = np.full((48, 64, 4), 500.0)
    for index in range(4):
        bands[:, 16 * index : 16 * index + 16, index] = 3000
    path = write(tmp_path / "bands.tif", bands, names=["B02", "B03", "B04", "B08"])
    result = upscale_file(path, **PLAIN)
    colours = draw(result, spots={"Roof": (320, 20)})[300, 64:512:128]
    np.testing.assert_allclose(
        colours / 255, [[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]], atol=0.2
    )
    assert "Roof|3000|500|500" in "|".join(written)
    assert draw(result, bands=["B08", 3, 2])[300, 448].argmax() == 0


def test_readings_follow_the_map_where_the_guide_covers_a_part(wall, draw, written, tmp_path, rng):
    target = write(tmp_path / "heat.tif", wall + 273, "K", metres=80)
    guide = write(tmp_path / "guide.tif", rng.random((384, 256)), metres=10, left=32 * 80)
    result = upscale_file(target, guide, model="bicubic", grid="guide")
    draw(result, spots={"Fuse": (8 * 18, 8 * 10)})
    assert {"Fuse  673.0 K", f"{273 + wall[0, 32]:.1f} K"} <= set(written)
    assert "268.0 K" not in written


@pytest.mark.parametrize("shape", [(48, 64), (4, 5), (300, 6), (6, 300)])
@pytest.mark.parametrize("value", [0, 1e-9, 3e12])
def test_any_even_image_and_any_text_can_be_drawn(shape, value, draw, written):
    name = "$\\frac{ \udce4\n" + "long " * 200
    result = restore(np.full(shape, value), model="bicubic", scale=2)
    pixels = draw(result, title=name, spots={name: (0, 0)}, boxes={"b": (1, 1, 2, 2)})
    assert max(pixels.shape) > 480
    assert any(text.startswith("$\\frac{ long") and text.endswith("…") for text in written)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--picture", "p.gif"], "must end in .png"),
        (["--palette", "gray"], "need --picture"),
        (["--picture", "p.png", "--palette", "irn"], "no palette 'irn'"),
        (["--picture", "p.png", "--span", 30, 20], "low and a higher"),
        (["--picture", "p.png", "--span", 900, "none"], "span misses"),
        (["--picture", "p.png", "--degrees", "F"], "Give theirs with --unit"),
        (["--picture", "p.png", "--spot", "a", 512, 0], "within the result's 512x384"),
        (["--picture", "p.png", "--spot", "a", "left", 0], "needs numbers"),
        (["--picture", "p.png", "--spot", "a", "nan", 0], "needs x and y"),
        (["--picture", "p.png", "--box", "a", 9, 9, 5, 20], "is empty"),
        (["--picture", "p.png", "--picture-bands", "B4"], "no band B4"),
        (["--picture", "p.png", "--scale", 64, "--picture-bands", 1, 1], "one band or three"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(
    options, cause, wall, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    np.save("wall.npy", wall)
    status, output = command("upscale", "wall.npy", "-o", "out.tif", *QUICK, *options)
    assert (status, cause in output) == (2, True), output
    assert [path.name for path in tmp_path.iterdir()] == ["wall.npy"]


def test_a_result_past_the_limit_and_a_misspelt_keyword_are_refused(wall, draw):
    with pytest.raises(InputError, match="up to 40,000,000 pixels"):
        draw(restore(np.ones((120, 120)), model="bicubic", scale=64))
    with pytest.raises(InputError, match="no option pallete"):
        draw(restore(wall, **PLAIN), pallete="gray")


@pytest.mark.parametrize("form", ["png", "jpg"])
def test_a_folder_gets_comparable_pictures_and_a_report(form, wall, command, tmp_path):
    (tmp_path / "in").mkdir()
    write(tmp_path / "in/a.tif", wall, "°C")
    write(tmp_path / "in/b.tif", np.clip(wall, 18, 25), "°C")
    (report := tmp_path / "r.csv").write_bytes(b"file,status,output,message\r\nold.tif,done,,\r\n")

    def run(*options):
        outputs = "-o", tmp_path / "out", "--report", report, "--picture", tmp_path / "pictures"
        status, output = command(
            "upscale", tmp_path / "in", *outputs, "--picture-format", form, *QUICK, *options
        )
        assert status == 0, output
        return list(csv.DictReader(report.read_text("utf-8").splitlines()))

    run("--span", 15, 25, "--spot", "Wall", 9, 9, "--no-extremes")
    a, b = (Image.open(tmp_path / f"pictures/{name}.picture.{form}") for name in "ab")
    np.testing.assert_array_equal(*(np.asarray(image)[160:256, 16:480] for image in (a, b)))
    run("--span", 15, 25, "--spot", "Wall", 9, 9, "--no-extremes")
    old, *rows = run("--span", 15, 30)
    assert old["file"] == "old.tif"
    assert [row["status"] for row in rows[::2]] == ["done", "skipped", "done"]
    for row in rows[::2]:
        found = [float(row[name]) for name in ("minimum", "mean", "maximum", "blur", "noise")]
        assert (found, row["unit"]) == (pytest.approx([-5, wall.mean(), 400, 0, 0]), "°C")


def test_the_report_gives_each_bands_sensor(wall, command, tmp_path):
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in/a.npy", np.dstack([wall, 2 * wall])[:16, 48:])
    sensor = "--model=regression", "--blur=0.3,0.5", "--noise=0.25"
    command(
        "upscale", tmp_path / "in", "-o", tmp_path / "out", "--report", tmp_path / "r.csv", *sensor
    )
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert [row[name] for name in ("maximum", "blur", "noise")] == [
        "[400, 800]",
        "[0.3, 0.5]",
        "[0.25, 0.25]",
    ]


def test_the_preview_shows_a_photo_that_was_rejected(tmp_path):
    scene, other = (scenes.draw("thermal", seed, 160) for seed in (1, 2))
    np.save(tmp_path / "heat.npy", Degradation("area", 4).on_host(scene.target))
    green = np.rint(other.guide.mean(-1, keepdims=True) * [0, 100, 0] + [0, 150, 120])
    Image.fromarray(green.astype(np.uint8)).save(tmp_path / "photo.png")
    result = upscale_file(tmp_path / "heat.npy", tmp_path / "photo.png", model="regression")
    assert "does not match" in result.verdict
    result.preview(tmp_path / "look.png")
    pixels = np.asarray(Image.open(tmp_path / "look.png"))
    assert ((pixels[..., 0] == 0) & (pixels[..., 2] == 120)).mean() > 0.1


@pytest.mark.parametrize("name", ["ax8.jpg", "commons_04.jpg"])
def test_a_cameras_picture_quotes_exiftools_readings_and_no_position(name, data, written, tmp_path):
    table = csv.DictReader((data / "camera/flir/expected.csv").read_text().splitlines())
    (row,) = (row for row in table if row["file"] == name)
    upscale_file(data / "camera/flir" / name, model="bicubic").picture(
        tmp_path / "p.jpg", edges=True
    )
    assert {f"{float(row[key]):.1f} °C" for key in ("min_c", "max_c", "mean_c")} <= set(written)
    assert any(text.startswith(f"{row['camera']} · emissivity") for text in written)
    assert not Image.open(tmp_path / "p.jpg").getexif()


@pytest.mark.manual
@pytest.mark.usefixtures("optimised")
def test_the_thermal_pages_python_runs(data, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "FLIR0807.jpg").symlink_to(data / "camera/flir/FLIR0807.jpg")
    exec(python_of("docs/thermal.md"), {})
    assert "Lamp  max 56.3 °C" in written

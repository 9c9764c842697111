import csv
import struct
import zlib

import cv2
import h5py
import matplotlib
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image, ImageOps

from guided_sr.alignment import Motion
from guided_sr.data import scenes
from guided_sr.errors import InputError
from guided_sr.inference.inputs import read_guide
from guided_sr.io import read_image, read_measurement
from guided_sr.io.alignment_file import load_motion, save_motion
from guided_sr.io.radiometry import Calibration

GRID = np.array([[21.5, -3.25, 100.0], [22.75, 0.5, 7.0], [23.0, 1.5, 8.25], [24.5, 2.0, 9.75]])


def as_text(separator=",", decimal=".", ending="\n", cell="{}"):
    rows = (separator.join(cell.format(v).replace(".", decimal) for v in row) for row in GRID)
    return ending.join(rows) + ending


def indexed(text, separator, start):
    header = separator.join(["", *(str(start + i) for i in range(3))])
    rows = (f"{start + i}{separator}{row}{separator}" for i, row in enumerate(text.splitlines()))
    return "\n".join([header, *rows])


def read_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "grid.CSV").write_bytes(text.encode(encoding))
    return read_measurement(tmp_path / "grid.CSV")


@pytest.mark.parametrize(
    "text",
    [
        as_text(),
        as_text("\t", ending="\r\n"),
        as_text(";", ","),
        as_text("\t", ","),
        as_text(" ", ","),
        as_text("  ", cell="{:.4e}"),
        as_text(", ", ending="\n\n"),
        as_text(",", ",", cell='"{}"'),
        "\ufeffCamera 7, 2024\nEmissivity,0.95\n\n" + indexed(as_text(), ",", 1),
        "sep=;\nSite 2;;\n" + indexed(as_text(";", ","), ";", 0) + "\n;;\nMean;18,2;",
        "0,1,2\n" + as_text(),
        "left,middle,right\n" + as_text(),
        "Frame 1," + as_text().strip().replace("\n", "\n,"),
    ],
)
def test_a_text_grid_as_people_save_it(text, tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, text).values[..., 0], GRID)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_text_grids_unit_and_missing_cells(encoding, tmp_path):
    raster = read_text(tmp_path, "All temperatures in °F.\n1.5,,3\n,,\nNaN,5,6\n7,8,9", encoding)
    assert raster.unit == "°F"
    expected = [[1.5, np.nan, 3], [np.nan] * 3, [np.nan, 5, 6], [7, 8, 9]]
    np.testing.assert_array_equal(raster.values[..., 0], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text()[:-6], "line 4 has 2 cells"),
        (as_text().replace("0.5", "hot"), "line 2 holds 'hot'"),
        (as_text() + "Frame two,,\n" + as_text(), "line 5 holds 'Frame two'"),
        ("1,234\t5,678\n2,345\t6,789\n", "decimals or thousands"),
        ("0,1,2,3\n500,600,700,800\n510,620,730,840\n", "index or data"),
        ("name,colour\nwall,grey\n", "no grid of numbers"),
    ],
)
def test_a_doubtful_text_grid_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_the_real_fluke_export_in_three_spellings(data, tmp_path):
    text = (data / "camera/exports/fluke_ti400.csv").read_text("utf-8-sig")
    expected = np.array([row[1:321] for row in csv.reader(text.splitlines()[5:])], float)
    assert expected.shape == (240, 320)
    for variant in (text, text.replace(",", "\t"), text.replace(",", ";").replace(".", ",")):
        raster = read_text(tmp_path, variant, "utf-8-sig")
        np.testing.assert_array_equal(raster.values[..., 0], expected)
        assert raster.unit == "°C"


def write_envi(path, bands):
    bands.transpose(0, 2, 1).astype(">u2").tofile(path.with_suffix(".img"))
    header = "ENVI\nsamples=7\nlines=6\nbands=3\ndata type=12\ninterleave=bil\nbyte order=1\n"
    path.write_text(header)


def write_new_mat(path, bands):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["cube"] = bands.T


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.png", lambda path, x: cv2.imencode(".png", x[..., ::-1])[1].tofile(path)),
        ("é b.TIF", lambda path, x: tifffile.imwrite(path, x, compression="zlib", byteorder=">")),
        (
            "a.tiff",
            lambda path, x: tifffile.imwrite(
                path, x.astype(float), photometric="minisblack", planarconfig="contig", bigtiff=True
            ),
        ),
        ("a.npy", lambda path, x: np.save(path, np.asfortranarray(x))),
        ("a.mat", lambda path, x: scipy.io.savemat(path, {"cube": x, "wavelengths": [1, 2, 3]})),
        ("new.mat", write_new_mat),
        ("a.hdr", write_envi),
    ],
)
def test_deep_bands_are_read_without_loss(name, write, tmp_path, rng):
    bands = rng.integers(0, 65536, (6, 7, 3), np.uint16)
    write(tmp_path / name, bands)
    np.testing.assert_array_equal(read_measurement(tmp_path / name).values, bands)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_is_one_band_however_it_is_stored(mode, suffix, tmp_path, rng):
    grey = rng.integers(0, 256, (6, 7), np.uint8)
    Image.fromarray(grey).convert(mode).save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read_measurement(tmp_path / f"a{suffix}").values, grey[..., None])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_palette_guide_has_its_colours(suffix, tmp_path, rng):
    image = Image.fromarray(rng.integers(0, 256, (6, 7, 3), np.uint8)).quantize(16)
    image.save(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(
        255 * read_guide(tmp_path / f"a{suffix}"), image.convert("RGB"), atol=1e-4
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(orientation, tmp_path, rng):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(rng.integers(0, 256, (8, 16, 3), np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg"))
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg").values, expected)


@pytest.mark.parametrize("name", ["inferno.png", "jet.bmp", "viridis.jpg"])
def test_false_colour_is_refused_and_true_colour_is_not(name, tmp_path):
    scene = scenes.draw("thermal", 1)
    shares = (scene.target[..., 0] - scene.target.min()) / np.ptp(scene.target)
    picture = matplotlib.colormaps[name.split(".")[0]](shares, bytes=True)[..., :3].copy()
    picture[:12, :80] = 255  # A label.
    Image.fromarray(picture).save(tmp_path / name)
    with pytest.raises(InputError, match=r"no readable measurements.*Export"):
        read_measurement(tmp_path / name)
    Image.fromarray((255 * scene.guide).astype(np.uint8)).save(tmp_path / "photo.png")
    assert read_measurement(tmp_path / "photo.png").values.shape[-1] == 3


def test_a_grey_dji_picture_is_refused(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "DJI"
    Image.new("RGB", (16, 16), "grey").save(tmp_path / "DJI_0001_T.JPG", exif=exif)
    with pytest.raises(InputError, match="Thermal SDK"):
        read_measurement(tmp_path / "DJI_0001_T.JPG")


def test_a_billion_pixels_a_side_are_refused_by_the_header(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "a.png")
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 10**9, 10**9)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 4), np.uint8))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(10**9)
    for name in ("a.png", "a.tif"):
        with pytest.raises(InputError, match="limit"):
            read_measurement(tmp_path / name)


def test_a_window_and_air_that_match_the_object_change_nothing():
    planck = (21106.77, 1501.0, 1.0, -7340, 0.012545258)
    air = (0.006569, 0.01262, -0.002276, -0.00667, 1.9)
    raw = np.array([planck[0] / (planck[4] * (np.exp(1501 / 300) - 1)) + 7340])
    for emissivity, transmission in ((1, 1), (0.6, 0.8)):
        calibration = Calibration(emissivity, 50, 300, 300, 300, transmission, 0.5, *planck, *air)
        assert calibration.celsius(raw) == pytest.approx(26.85)
    # Behind a cold window that passes half, an object must send twice the signal.
    behind = Calibration(1, 0, 300, 300, 3, 0.5, 0.5, *planck, *air).celsius(raw)
    assert behind == pytest.approx(1501 / np.log((np.exp(1501 / 300) + 1) / 2) - 273.15)


def test_real_flir_files_give_their_temperatures(data):
    rows = list(csv.DictReader((data / "camera/flir/expected.csv").read_text().splitlines()))
    assert len(rows) == 31
    for row in rows:
        raster = read_measurement(data / "camera/flir" / row["file"])
        found = raster.values.min(), raster.values.max(), raster.values.mean()
        assert found == pytest.approx(
            [float(row[k]) for k in ("min_c", "max_c", "mean_c")], abs=0.01
        )
        photo = raster.embedded and "{}x{}".format(*raster.embedded.photo.values.shape)
        assert (photo or "") == row["photo_hw"]


@pytest.mark.filterwarnings("error")
def test_a_flir_file_whose_position_points_at_other_tags_has_none(data):
    tags = read_measurement(data / "camera/flir/ax8.jpg").exif
    assert (0x8825 in tags, tags[0x8769][0x9003]) == (False, "2000:01:01 06:54:26")


def test_flir_conditions_can_be_changed_and_a_png_photo_has_true_colours(data):
    path = data / "camera/flir/FLIR0799.jpg"
    own, shiny = (read_measurement(path, emissivity=e, reflected=0).values for e in (1, 0.5))
    assert (shiny > own + 5).all()
    photo = read_measurement(data / "camera/flir/commons_05.jpg").embedded.photo.values
    # Read as RGB, the chroma planes would leave green and blue nearly flat.
    assert np.corrcoef(photo.reshape(-1, 3).T).min() > 0.8


def damaged(original, rng, within):
    """Cut a file short, or overwrite a few bytes of it, mostly where its structure is."""
    if rng.random() < 0.25:
        return original[: rng.integers(len(original))]
    changed = bytearray(original)
    for place in rng.choice(within, rng.integers(1, 6)):
        changed[place] = rng.choice([0, 255, rng.integers(256), *b',;"\n-e'])
    return bytes(changed)


def survives(read, path, original, rng, within=None, rounds=300):
    outcomes = set()
    for _ in range(rounds):
        path.write_bytes(damaged(original, rng, len(original) if within is None else within))
        try:
            read(path)
            outcomes.add("read")
        except InputError as error:
            assert path.name in str(error)
            outcomes.add("refused")
    return outcomes == {"read", "refused"}


def test_damaged_text_grids_and_alignments_give_a_result_or_a_message(tmp_path, rng):
    grid = ("Title °C\n" + indexed(as_text(), ",", 1)).encode()
    assert survives(read_measurement, tmp_path / "a.csv", grid, rng, rounds=2000)
    save_motion(Motion(0.9 + 0.01j, 0.02j, rng.random((2, 3)) / 99 + 0j), tmp_path / "rig.json")
    assert survives(load_motion, tmp_path / "a.json", (tmp_path / "rig.json").read_bytes(), rng)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".png", ".tif", ".npy", ".mat"])
def test_other_damaged_files_give_a_result_or_a_message(suffix, tmp_path, rng):
    path, image = tmp_path / f"a{suffix}", rng.integers(0, 65536, (6, 7), np.uint16)
    writers = {
        ".npy": np.save,
        ".mat": lambda path, x: scipy.io.savemat(path, {"x": x}, do_compression=True),
    }
    writers.get(suffix, lambda path, x: Image.fromarray(x).save(path))(path, image)
    assert survives(read_measurement, path, path.read_bytes(), rng)


@pytest.mark.filterwarnings("ignore")
def test_damaged_flir_files_give_a_result_or_a_message(data, tmp_path, rng):
    original = (data / "camera/flir/ax8.jpg").read_bytes()
    starts = [
        original.index(b"FFF\0"),
        original.index(b"\x89PNG") - 32,
        original.rindex(b"FLIR AX8") - 0xD4,
    ]
    within = np.concatenate([np.arange(start, start + 500) for start in starts])
    assert survives(read_measurement, tmp_path / "a.jpg", original, rng, within)

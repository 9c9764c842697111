import csv
import io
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

from guided_sr import upscale_file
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


def table(values, spelling="nan"):
    return "\n".join(",".join(str(v).replace("nan", spelling) for v in row) for row in values)


@pytest.mark.parametrize("spelling", ["", "NA"])
@pytest.mark.parametrize("edge", [np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]])
def test_a_text_grids_missing_edge_keeps_its_place(edge, spelling, tmp_path, rng):
    values = rng.normal(size=(5, 3))
    values[edge] = np.nan
    if edge == np.s_[:, -1] and not spelling:
        with pytest.raises(InputError, match="ends in a separator"):
            read_text(tmp_path, table(values, spelling))
    else:
        found = read_text(tmp_path, table(values, spelling)).values[..., 0]
        np.testing.assert_array_equal(found, values)


def numbered(text, start):
    return "".join(f"{start + i},{line}\n" for i, line in enumerate(text.splitlines()))


ESRI = "ncols 3\nnrows 4\nxllcorner 10\nyllcorner 20\ncellsize 2\nNODATA_value 7\n"
POINTS = "".join(f"{x},{y},{GRID[y, x]}\n" for y in range(4) for x in range(3))


@pytest.mark.parametrize("text", [indexed(as_text(), ",", 120), numbered(as_text(), 120)])
def test_a_text_grids_index_may_start_anywhere(text, tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, text).values[..., 0], GRID)


@pytest.mark.parametrize("step", [1, 0.25])
def test_a_ramp_is_no_index(step, tmp_path):
    ramp = np.arange(30).reshape(5, 6) * step
    np.testing.assert_array_equal(read_text(tmp_path, table(ramp)).values[..., 0], ramp)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text() + "\n" + as_text(), "line 6 may start a second frame"),
        (2 * (indexed(as_text(), ",", 0) + "\n"), "frame|index"),
        (
            "".join(f"Frame {n}," + as_text().strip().replace("\n", "\n,") + "\n" for n in "12"),
            "frames",
        ),
        ("x,y,T\n" + POINTS, "list of points"),
        (POINTS, "list of points"),
        (numbered(table((9 * GRID).astype(int)), 120), "index or data"),
        ("Site 2,,\n,,\n" + as_text(), "line 2 has only empty cells"),
        ("In °C\nor in °F\n" + as_text(), "two units"),
        (ESRI.replace(" ", ",") + as_text(), "ESRI"),
        ("1.234;5,5\n7,25;8,5\n", "decimals or thousands"),
    ],
)
def test_a_text_grid_with_two_readings_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_an_esri_grid_has_its_nodata_and_its_place(tmp_path):
    raster = read_text(tmp_path, ESRI + as_text(" "))
    np.testing.assert_array_equal(raster.values[..., 0], np.where(GRID == 7, np.nan, GRID))
    assert raster.grid.transform == (2, 0, 10, 0, -2, 28)


@pytest.mark.parametrize(
    ("title", "unit"),
    [
        ("Ambient 20 °C / Unit: °F", "°F"),
        ("Ambient 20 °C\nUnit,K", "K"),
        ("Ambient (°C): 20", ""),
        ("Camera 7 temperatures [°C]", "°C"),
    ],
)
def test_a_text_grids_unit_is_not_that_of_another_number(title, unit, tmp_path):
    assert read_text(tmp_path, f"{title}\n{as_text()}").unit == unit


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


def encoded(values, kind="JPEG", **options):
    Image.fromarray(values).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def write_flir(path, counts, photo, shown, orientation=1, order="<"):
    camera = bytearray(b"\2\0"[:: 1 if order == "<" else -1] + bytes(0x310))
    struct.pack_into(f"{order}6f4xf", camera, 0x20, 1, 0, 293, 293, 293, 1, 0.5)
    struct.pack_into(f"{order}3f", camera, 0x58, 21106.77, 1501, 1)
    struct.pack_into(f"{order}if", camera, 0x308, -7340, 0.012545258)
    header = struct.pack(f"{order}3H26x", 2, *counts.shape[::-1])
    records = {
        0x01: header + counts.astype(f"{order}u2").tobytes(),
        0x20: bytes(camera),
        0x0E: header + photo,
        0x2A: struct.pack("<fhh", 1.25, 7, -3),
    }
    payload, offset = b"FFF\0" + struct.pack(">16x3I", 100, 32, 4), 32 + 4 * 32
    for kind, record in records.items():
        payload += struct.pack(">H10xII12x", kind, offset, len(record))
        offset += len(record)
    segment = b"FLIR\0\1\0\0" + payload + b"".join(records.values())
    exif = Image.Exif()
    exif[0x0112] = orientation
    jpeg = encoded(shown, exif=exif)
    path.write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:]
    )
    return path


@pytest.fixture
def frame():
    """Raw counts of 32x24, the picture that a camera would show, and a photo of 128x72."""
    scene = scenes.draw("thermal", 1, 128)
    heat = scene.target[:96:4, ::4, 0]
    shown = (255 * (heat - heat.min()) / np.ptp(heat)).astype(np.uint8)
    return 17000 + 4 * shown.astype(int), shown, (255 * scene.guide[:72]).astype(np.uint8)


@pytest.mark.parametrize("by_tag", [True, False])
@pytest.mark.parametrize(("turns", "tag", "shift"), [(1, 8, (-3, -7)), (-1, 6, (3, 7))])
def test_a_flir_file_in_portrait_is_upright(turns, tag, shift, by_tag, frame, tmp_path):
    counts, shown, photo = frame
    flat = read_measurement(write_flir(tmp_path / "flat.jpg", counts, encoded(photo), shown))
    turn = (shown, tag) if by_tag else (np.rot90(shown, turns), 1)
    tall = read_measurement(write_flir(tmp_path / "tall.jpg", counts, encoded(photo), *turn))
    np.testing.assert_array_equal(tall.values, np.rot90(flat.values, turns))
    turned = np.rot90(flat.embedded.photo.values, turns)
    np.testing.assert_array_equal(tall.embedded.photo.values, turned)
    assert tall.embedded[1:] == (pytest.approx(0.8 * 96 / 72), shift)


def test_a_real_flir_file_in_portrait_has_its_bucket_at_the_bottom(data):
    photo = read_measurement(data / "camera/flir/commons_04.jpg").embedded.photo.values
    rows, _ = np.nonzero(photo[..., 1] - photo[..., 0] > 30)
    assert (photo.shape[:2], np.median(rows) > 500) == ((640, 480), True)


def test_a_flir_photo_is_placed_in_either_byte_order(frame, tmp_path):
    path = write_flir(tmp_path / "a.jpg", frame[0], encoded(frame[2]), frame[1], order=">")
    assert read_measurement(path).embedded[1:] == (0.8, (7, -3))


@pytest.mark.parametrize("length", [0, 900])
def test_a_flir_file_is_upscaled_without_a_photo_that_is_damaged(length, frame, tmp_path):
    path = write_flir(tmp_path / "a.jpg", frame[0], encoded(frame[2])[:length], frame[1])
    result = upscale_file(path, model="bicubic")
    kelvin = 1501 / np.log(21106.77 / (0.012545258 * (frame[0] - 7340)) + 1)
    assert result.values.mean() == pytest.approx(kelvin.mean() - 273.15, abs=0.02)
    assert "photo is damaged" in result.notes[0]


def test_real_flir_files_give_their_temperatures(data):
    rows = list(csv.DictReader((data / "camera/flir/expected.csv").read_text().splitlines()))
    assert len(rows) == 31
    for row in rows:
        raster = read_measurement(data / "camera/flir" / row["file"])
        found = raster.values.min(), raster.values.max(), raster.values.mean()
        assert found == pytest.approx(
            [float(row[k]) for k in ("min_c", "max_c", "mean_c")], abs=0.01
        )
        stored = raster.embedded and sorted(raster.embedded.photo.values.shape[:2])
        photo = stored and "{}x{}".format(*stored)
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
    assert survives(read_measurement, tmp_path / "a.csv", grid, rng, rounds=1000)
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

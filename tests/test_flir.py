"""Radiometric JPEGs: their temperatures and their photos."""

import csv
import io
import struct

import numpy as np
import pytest
from damage import survives
from PIL import Image

from guided_sr import upscale_file
from guided_sr.data import scenes
from guided_sr.io import read_measurement
from guided_sr.io.radiometry import Calibration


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


def test_a_reflected_temperature_that_rounds_to_zero_has_no_sign(data):
    tags = read_measurement(data / "camera/flir/FLIR0799.jpg").tags
    assert tags["reflected_celsius"] == "0.0"


def test_flir_conditions_can_be_changed_and_a_png_photo_has_true_colours(data):
    path = data / "camera/flir/FLIR0799.jpg"
    own, shiny = (read_measurement(path, emissivity=e, reflected=0).values for e in (1, 0.5))
    assert (shiny > own + 5).all()
    photo = read_measurement(data / "camera/flir/commons_05.jpg").embedded.photo.values
    # Read as RGB, the chroma planes would leave green and blue nearly flat.
    assert np.corrcoef(photo.reshape(-1, 3).T).min() > 0.8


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


def test_a_black_frame_about_the_photo_is_missing(data):
    photo = read_measurement(data / "camera/flir/ax8.jpg").embedded.photo.values
    assert np.isnan(photo[:70]).all() and np.isnan(photo[:, 574:]).all()
    assert np.isfinite(photo[72:408, 68:572]).all()

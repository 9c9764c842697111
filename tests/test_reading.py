"""Pictures and arrays are read without loss, or refused."""

import struct
import zlib

import cv2
import h5py
import matplotlib
import numpy as np
import pytest
import scipy.io
import tifffile
from damage import survives
from PIL import Image, ImageOps

from guided_sr.alignment import Motion
from guided_sr.data import scenes
from guided_sr.errors import InputError
from guided_sr.inference.inputs import read_guide
from guided_sr.io import read_image, read_measurement
from guided_sr.io.alignment_file import load_motion, save_motion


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


def test_damaged_alignments_give_a_result_or_a_message(tmp_path, rng):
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

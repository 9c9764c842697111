"""Everything in a raster file is used, or the file is refused."""

import numpy as np
import pytest
import rasterio.shutil
import tifffile
from PIL import Image
from rasterio.enums import ColorInterp
from rasters import COLLAR, PLACES, UTM, assert_same_place, doubled, field, opened, write

from guided_sr import upscale_file
from guided_sr.errors import InputError
from guided_sr.io import read_image, read_measurement
from guided_sr.io.maps import Map

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def with_rasterio(path, values, rng):
    dtype, bands, missing = values.dtype, values.shape[-1], COLLAR
    options = {"interleave": rng.choice(["pixel", "band"]), "tiled": bool(rng.integers(2))}
    options |= PLACES[rng.choice(list(PLACES))]
    if photometric := rng.choice(["", "minisblack", "rgb" if bands >= 3 else "miniswhite"]):
        options["photometric"] = photometric
    describe, mask = lambda file: None, rng.choice(["none", "nodata", "mask", "alpha"])
    if mask == "none":
        missing = np.zeros_like(COLLAR)
    elif mask == "nodata":
        limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(dtype)
        options["nodata"] = rng.choice([0, limits.min, limits.max, *[np.nan] * (dtype.kind == "f")])
        values = np.where(COLLAR[..., None], options["nodata"], values).astype(dtype)
    elif mask == "mask":
        describe = lambda file: file.write_mask(~COLLAR)  # noqa: E731
    else:
        values = np.dstack([values, 255 + 0 * COLLAR]) * ~COLLAR[..., None]
        values, roles = values.astype(dtype), [ColorInterp.undefined] * bands + [ColorInterp.alpha]
        describe = lambda file: setattr(file, "colorinterp", roles)  # noqa: E731
    write(path, values, describe=describe, **options)
    return missing


def with_tifffile(path, values, rng):
    layout = rng.choice(["default", "contig", "separate", "pages"])
    options = {"bigtiff": bool(rng.integers(2)), "byteorder": rng.choice(["<", ">"])}
    if values.shape[-1] == 1 or layout == "default":
        stored = values.squeeze()
    else:
        stored = values if layout == "contig" else np.moveaxis(values, -1, 0)
        options["photometric"] = rng.choice(["minisblack", "miniswhite"])
        options["planarconfig"] = None if layout == "pages" else layout
    tifffile.imwrite(path, stored, **options)
    return np.zeros_like(COLLAR)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(90))
def test_a_raster_is_refused_or_keeps_its_bands_mask_place_and_means(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "in.tif"
    dtype = rng.choice(["uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"])
    bands = rng.choice([1, 2, 3, 4, 4, 5, 8])
    values = (
        field(bands=bands) + rng.uniform(0, 20, (24, 32, bands)) + 9 * np.arange(bands)
    ).astype(dtype)
    missing = (with_rasterio if seed % 3 else with_tifffile)(path, values, rng)
    with tifffile.TiffFile(path) as file:
        pages = sum(not page.is_mask for page in file.pages)
    if pages > 1:
        with pytest.raises(InputError, match=f"{pages} pages"):
            doubled(path)
        return
    with opened(path) as before, doubled(path) as after:
        result = np.moveaxis(after.read(masked=True), 0, -1)
        assert_same_place(before, after)
    assert result.shape == (48, 64, bands)
    assert (np.ma.getmaskarray(result) == missing.repeat(2, 0).repeat(2, 1)[..., None]).all()
    np.testing.assert_allclose(result.mean(axis=(0, 1)), values[~missing].mean(axis=0), rtol=0.005)


@pytest.mark.parametrize(("bands", "opaque"), [(1, 255), (3, 1), (3, 255), (5, 65535)])
def test_alpha_masks_an_orthophoto_of_any_type(bands, opaque, tmp_path):
    values = np.where(COLLAR[..., None], 4294967295, field(bands=bands) / 100)
    roles = [ColorInterp.undefined] * bands + [ColorInterp.alpha]
    stored = np.dstack([values, opaque * ~COLLAR]).astype(np.float32)
    path = write(
        tmp_path / "a.tif", stored, describe=lambda f: setattr(f, "colorinterp", roles), **UTM
    )
    result = np.atleast_3d(upscale_file(path, scale=1, model="bicubic").values)
    np.testing.assert_allclose(result, np.where(COLLAR[..., None], np.nan, values), atol=1e-3)


@pytest.mark.parametrize("save", [write, tifffile.imwrite])
def test_a_fourth_band_that_was_tagged_alpha_by_default_is_data(save, tmp_path):
    values = (6 * field(bands=4) - 180).clip(0, 255).astype(np.uint8)
    save(tmp_path / "a.tif", values)
    np.testing.assert_array_equal(read_measurement(tmp_path / "a.tif").values, values)


def test_premultiplied_alpha_is_divided_out(tmp_path):
    alpha = np.ones((24, 32, 1))
    alpha[:, 0], alpha[:, 1] = 0, 0.25
    stored = np.dstack([field(bands=3) * alpha, alpha])
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    expected = np.where(alpha > 0, field(bands=3), np.nan)
    np.testing.assert_allclose(read_measurement(tmp_path / "a.tif").values, expected)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((64, 64, 8), {}),
        ((5, 16, 16), {"truncate": True}),
        ((5, 16, 16), {"truncate": True, "imagej": True}),
        ((5, 16, 16), {"volumetric": True, "tile": (16, 16)}),
    ],
)
def test_a_stack_of_pages_is_refused(shape, options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones(shape, np.uint16), **options)
    with pytest.raises(InputError, match=f"{shape[0]} pages.*planarconfig"):
        read_measurement(tmp_path / "a.tif")


def test_an_animation_is_refused(tmp_path):
    first, second = (Image.new("L", (8, 8), grey) for grey in (9, 99))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    with pytest.raises(InputError, match="2 frames"):
        read_measurement(tmp_path / "a.png")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero_gives_a_targets_stored_values_and_a_guides_look(dtype, tmp_path):
    tifffile.imwrite(
        path := tmp_path / "a.tif", values := field().astype(dtype), photometric="miniswhite"
    )
    np.testing.assert_array_equal(read_measurement(path).values, values)
    np.testing.assert_array_equal(read_image(path).values, np.iinfo(dtype).max - values)


@pytest.mark.parametrize(("driver", "place"), [("GTiff", {}), ("GTiff", UTM), ("PNG", {})])
def test_a_colour_table_is_for_a_guide_and_not_for_a_target(driver, place, tmp_path):
    values, table = field().astype(np.uint8), {i: (i, 255 - i, i // 2, 255) for i in range(256)}
    path = tmp_path / ("a.png" if driver == "PNG" else "a.tif")
    write(path, values, driver, lambda file: file.write_colormap(1, table), **place)
    np.testing.assert_allclose(upscale_file(path, scale=1, model="bicubic").values, values[..., 0])
    colours = np.dstack([values, 255 - values, values // 2])
    np.testing.assert_array_equal(read_image(path).values, colours)
    if place:
        np.testing.assert_allclose(Map.open(path, guide=True).onto(read_image(path).grid), colours)


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint16", 1), ("uint16", 3)])
def test_a_pngs_transparent_value_is_missing_in_and_out(dtype, bands, tmp_path):
    values = np.where(COLLAR[..., None], 7, field(bands=bands)).astype(dtype)
    with doubled(write(tmp_path / "a.png", values, "PNG", nodata=7), "out.png") as file:
        np.testing.assert_array_equal(file.read_masks(1)[::2, ::2] == 0, COLLAR)


def test_a_nodata_value_beyond_float32_still_masks_the_output(tmp_path):
    lowest = np.finfo(float).min
    path = write(tmp_path / "a.tif", np.where(COLLAR, lowest, field()[..., 0]), nodata=lowest)
    with doubled(path) as file:
        np.testing.assert_array_equal(file.read_masks(1)[::2, ::2] == 0, COLLAR)


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.jp2", "JP2OpenJPEG", {"reversible": True, "quality": 100}),
        ("a.vrt", "VRT", {}),
        ("a.nc", "netCDF", {}),
        ("a.img", "HFA", {}),
        ("a.unheard-of", "GTiff", {}),
    ],
)
def test_whatever_gdal_reads_is_read(name, driver, options, tmp_path):
    source = write(tmp_path / "source.tif", values := (50 * field()).astype(np.uint16), **UTM)
    rasterio.shutil.copy(source, tmp_path / name, driver, **options)
    np.testing.assert_array_equal(read_measurement(tmp_path / name).values, values)
    with opened(source) as before, doubled(tmp_path / name) as after:
        assert_same_place(before, after)


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.pfm", "float32"), ("a.webp", "uint8"), ("a.pcx", "uint8")]
)
def test_whatever_pillow_reads_is_read(name, dtype, tmp_path):
    Image.fromarray((values := field().astype(dtype))[..., 0]).save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(read_measurement(tmp_path / name).values, values)


@pytest.mark.parametrize("pgm", [b"P2 2 2 4095\n1 2\n3 4\n", b"P5 2 2 4095\n\0\1\0\2\0\3\0\4"])
def test_a_pgm_is_not_stretched_to_its_type(pgm, tmp_path):
    (tmp_path / "a.pgm").write_bytes(pgm)
    raster = read_measurement(tmp_path / "a.pgm")
    assert (raster.values.ravel().tolist(), raster.grid) == ([1, 2, 3, 4], None)


def test_each_bands_unit_wavelength_and_colour_are_kept(tmp_path):
    roles = ColorInterp.blue, ColorInterp.green, ColorInterp.red, ColorInterp.undefined

    def describe(file):
        file.units, file.colorinterp = ("K", "m", "%", "dB"), roles
        for band in file.indexes:
            file.update_tags(band, wavelength=400 + band, STATISTICS_MAXIMUM=80)
            file.update_tags(band, "IMAGERY", CENTRAL_WAVELENGTH_UM=band)

    with doubled(write(tmp_path / "a.tif", field(bands=4), describe=describe)) as file:
        assert (file.units, file.colorinterp) == (("K", "m", "%", "dB"), roles)
        assert file.tags(2) == {"wavelength": "402"}
        assert file.tags(3, "IMAGERY") == {"CENTRAL_WAVELENGTH_UM": "3"}


def test_a_map_keeps_its_time_beside_its_place(tmp_path):
    time = {"TIFFTAG_DATETIME": "2024:05:06 07:08:09", "SITE": "Müritz"}
    path = write(tmp_path / "a.tif", field(), describe=lambda f: f.update_tags(**time), **UTM)
    with opened(path) as before, doubled(path) as after:
        assert_same_place(before, after)
        assert after.tags() == before.tags()


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}, {}])
def test_no_description_of_the_old_shape_is_copied(options, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", field()[..., 0].astype(np.float32), **options)
    doubled(tmp_path / "a.tif").close()
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.pages[0].description, file.asarray().shape) == ("", (48, 64))

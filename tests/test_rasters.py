"""Everything in a raster file is used, or the file is refused."""

import socket

import numpy as np
import pytest
import rasterio.shutil
import tifffile
from PIL import Image
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer
from rasters import UTM, doubled, field, opened, write

from guided_sr import upscale_file
from guided_sr.errors import InputError
from guided_sr.io import read_image, read_measurement, reading

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

COLLAR = np.add.outer(np.arange(24), np.arange(32)) < 12
GCPS = [
    GroundControlPoint(row, column, 9 + column / 1e3, 45 - row / 1e3 + column / 1e4, 0)
    for row, column in ((0, 0), (0, 32), (24, 0), (24, 32))
]
TERMS = np.eye(20).tolist()
RPCS = RPC(
    height_off=0, height_scale=100, lat_off=45, lat_scale=0.01, long_off=9, long_scale=0.01,
    line_off=12, line_scale=12, line_num_coeff=(-np.eye(20)[2]).tolist(), line_den_coeff=TERMS[0],
    samp_off=16, samp_scale=16, samp_num_coeff=TERMS[1], samp_den_coeff=TERMS[0],
)  # fmt: skip
PLACES = {
    "none": {},
    "projected": UTM,
    "rotated": UTM | {"transform": UTM["transform"] @ Affine.rotation(30)},
    "no crs": {"transform": UTM["transform"]},
    "sidecar": UTM | {"crs": "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371229"},
    "gcps": {"crs": "EPSG:4326", "gcps": GCPS},
    "curved gcps": {"crs": "EPSG:4326", "gcps": [*GCPS, GroundControlPoint(9, 9, 9.02, 44.99)]},
    "rpcs": {"rpcs": RPCS},
}


def place_of(file):
    """The coordinate system, and where three corners of the image lie in it."""
    rows, columns = [0, 0, file.height], [0, file.width, 0]
    if file.rpcs:
        with RPCTransformer(file.rpcs) as transformer:
            return "RPC", np.array(transformer.xy(rows, columns, offset="ul"))
    if file.gcps[0]:
        with GCPTransformer(file.gcps[0]) as transformer:
            return file.gcps[1], np.array(transformer.xy(rows, columns, offset="ul"))
    if file.transform.is_identity:
        return None, np.zeros(1)
    return file.crs, np.array(file.transform @ (np.array(columns), np.array(rows)))


def assert_same_place(before, after):
    (crs, corners), (new_crs, new_corners) = place_of(before), place_of(after)
    assert new_crs == crs
    np.testing.assert_allclose(new_corners, corners, rtol=0, atol=1e-6)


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


@pytest.mark.parametrize("name", ["out.tif", "out.png"])
@pytest.mark.parametrize("place", [name for name in PLACES if name != "none"])
def test_each_kind_of_georeferencing_is_kept_and_scaled(place, name, tmp_path):
    path = write(tmp_path / "in.tif", field().astype(np.uint16), **PLACES[place])
    with opened(path) as before, doubled(path, name) as after:
        assert_same_place(before, after)
    assert not list(tmp_path.glob(".*"))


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
        np.testing.assert_allclose(reading.read_onto(path, read_image(path).grid).values, colours)


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 1), ("uint16", 1), ("uint16", 3)])
def test_a_pngs_transparent_value_is_missing_in_and_out(dtype, bands, tmp_path):
    values = np.where(COLLAR[..., None], 7, field(bands=bands)).astype(dtype)
    with doubled(write(tmp_path / "a.png", values, "PNG", nodata=7), "out.png") as file:
        np.testing.assert_array_equal(file.read_masks(1)[::2, ::2] == 0, COLLAR)


@pytest.mark.parametrize("place", [{}, UTM])
@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (-9999, "int16"),
        (-3.4e38, "float32"),
        (-1.797e308, "float64"),
        (4294967295, "float32"),
        (9.96921e36, "float32"),
    ],
)
def test_unmistakable_fill_is_missing(fill, dtype, place, tmp_path):
    values = field()[..., 0].astype(dtype)
    path = write(tmp_path / "a.tif", np.where(COLLAR, fill, values).astype(dtype), **place)
    with doubled(path, dtype="input") as file:
        result = file.read(1, masked=True)
    np.testing.assert_array_equal(result.mask[::2, ::2], COLLAR)
    assert 19 <= result.min() < result.max() <= 81


def test_dead_pixels_and_zero_kelvin_are_missing(tmp_path):
    dead = np.zeros_like(COLLAR)
    dead[5, 7] = dead[20, 3] = True
    for zeros, unit in ((dead, ""), (COLLAR, "K")):
        values = (250 + field()[..., 0]) * ~zeros
        write(tmp_path / "a.tif", values, describe=lambda f, unit=unit: f.set_band_unit(1, unit))
        result = upscale_file(tmp_path / "a.tif", scale=1, model="bicubic")
        np.testing.assert_array_equal(np.isnan(result.values), zeros)
        assert "--nodata nan" in result.notes[0]


@pytest.mark.parametrize("place", [{}, UTM])
@pytest.mark.parametrize(("fill", "offset"), [(0, 0), (0, -35), (65535, 0), (-999, -700)])
def test_doubtful_fill_is_refused_until_the_user_says(fill, offset, place, tmp_path):
    values = np.where(COLLAR, fill, field()[..., 0] + offset)
    path, options = write(tmp_path / "a.tif", values, **place), {"scale": 1, "model": "bicubic"}
    with pytest.raises(InputError, match=f"--nodata {fill};.*--nodata nan"):
        upscale_file(path, **options)
    np.testing.assert_array_equal(
        np.isnan(upscale_file(path, nodata=fill, **options).values), COLLAR
    )
    np.testing.assert_allclose(
        upscale_file(path, nodata=np.nan, **options).values, values, atol=1e-2
    )


@pytest.mark.parametrize(
    "values",
    [
        (field() - 50).clip(0),
        np.rint(field() / 10 - 5).clip(0),
        np.rint(field() - 50),
        COLLAR[..., None] * 1.0,
        np.rint(field()) - 10_050,
        field() * 1e20,
    ],
    ids=["rain", "counts", "frost", "mask", "trench", "photons"],
)
def test_real_zeros_and_extremes_are_left_alone(values, tmp_path):
    result = upscale_file(write(tmp_path / "a.tif", values), scale=1, model="bicubic")
    np.testing.assert_allclose(result.values, values[..., 0], rtol=1e-5, atol=1e-4)


def test_the_black_of_real_pictures_is_not_taken_for_fill(data):
    for path in [*data.glob("ulb17/test/target/*"), data / "cave_cubes/sponges.mat"]:
        assert np.isfinite(reading.read_target(path).values).all()


def test_windows_follow_what_was_decided_for_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr("guided_sr.io.gdal._CHUNK_VALUES", 512)
    values = field(bands=4).astype(np.float32)
    values[:8, :8] = -9999, 9, 9, 255  # Seen alone, this corner is opaque and has no range.
    values[0, 0, 3] = 0
    path = write(tmp_path / "a.tif", values, photometric="rgb", alpha="yes", **UTM)
    expected = np.where(values == -9999, np.nan, values)
    for window in (np.s_[0:8, 0:8], np.s_[4:20, 6:32]):
        np.testing.assert_array_equal(
            reading.read_window(path, window, nodata=-1).values, expected[window]
        )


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


def vrt(source):
    return (
        '<VRTDataset rasterXSize="32" rasterYSize="24"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )


SERVICE = "<GDAL_WMTS><GetCapabilitiesUrl>URL</GetCapabilitiesUrl></GDAL_WMTS>"
OVERVIEWS = '<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">URL</MDI></Metadata></PAMDataset>'  # noqa: E501


@pytest.mark.parametrize(
    "files",
    [
        {"a.tif": SERVICE},
        {"a.tif": vrt("/vsicurl/URL")},
        {"a.tif": vrt('NETCDF:"URL":band')},
        {"a.tif": vrt("FOLDER/b.vrt"), "b.vrt": vrt("URL")},
        {"a.tif": vrt("FOLDER/b.tif"), "b.tif": SERVICE},
        {"a.tif": vrt("FOLDER/a.tif")},
        {"a.tif.msk": SERVICE},
        {"a.tif.ovr": vrt("URL")},
        {"a.tif.aux.xml": OVERVIEWS},
    ],
)
def test_no_file_leads_to_the_network(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    path = write(tmp_path / "a.tif", field().astype(np.uint8))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace("URL", url).replace("FOLDER", str(tmp_path)))
        with pytest.raises(InputError, match=r"a\.tif"):
            upscale_file(path, model="bicubic")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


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


DEGREES = {"crs": "EPSG:4326", "transform": Affine(0.4, 0, -20, 0, -0.4, 50)}


@pytest.mark.parametrize("kind", ["no crs", "world file", "gcps", "0..360"])
def test_a_guide_is_placed_by_each_kind_of_georeferencing(kind, tmp_path):
    place = {"no crs": PLACES["no crs"], "0..360": DEGREES}.get(kind, UTM)
    fine = place["transform"] @ Affine.scale(0.25) @ Affine.translation(-20, -12)
    photo, guide = (3 * field(120, 160)).astype(np.uint8), tmp_path / "guide.tif"
    if kind == "world file":
        Image.fromarray(photo[..., 0]).save(guide := tmp_path / "guide.png")
        centre = fine @ (0.5, 0.5)
        guide.with_suffix(".pgw").write_text("\n".join(map(str, (fine.a, 0, 0, fine.e, *centre))))
    elif kind == "gcps":
        corners = [GroundControlPoint(r, c, *fine @ (c, r)) for r in (0, 120) for c in (0, 160)]
        write(guide, photo, crs=place["crs"], gcps=corners)
    else:
        write(
            guide,
            photo,
            **place | {"transform": Affine.translation(360 * (kind == "0..360"), 0) @ fine},
        )
    target = write(tmp_path / "target.tif", field(), **place)
    upscale_file(target, guide, model="bicubic").save(tmp_path / "out.tif")
    with opened(target) as before, opened(tmp_path / "out.tif") as after:
        assert after.shape == (96, 128)
        assert_same_place(before, after)
    placed = reading.read_onto(guide, read_image(tmp_path / "out.tif").grid)
    np.testing.assert_allclose(placed.values, photo[12:108, 20:148], atol=0.01)


def test_a_world_map_is_read_across_its_seam(tmp_path):
    world = field(18, 36).astype(np.float32)
    path = write(tmp_path / "a.tif", world, crs="EPSG:4326", transform=Affine(10, 0, 0, 0, -10, 90))
    grid = read_image(path).grid.window(np.s_[2:9, -5:4])
    expected = np.roll(world, 5, axis=1)[2:9, :9]
    np.testing.assert_allclose(reading.read_onto(path, grid).values, expected, atol=1e-3)


@pytest.mark.parametrize("ratio", [0.4, 1.5, 12])
def test_a_resampled_guide_keeps_all_bands_and_its_windows_agree(ratio, tmp_path):
    y, x = np.mgrid[:240, :240] + 0.5
    planes = np.dstack([x + band * y for band in range(5)]).astype(np.float32)
    planes[:60, :60, 1] = -9999
    path = write(tmp_path / "a.tif", planes, **UTM)
    side = round(240 / ratio)
    grid = read_image(path).grid.resized((side, side))
    whole = reading.read_onto(path, grid).values
    assert np.isnan(whole[2, 2]).tolist() == [False, True, False, False, False]
    inner, centres = (
        np.s_[side // 2 : side - 5, side // 2 : side - 5],
        (np.arange(side) + 0.5) * ratio,
    )
    expected = np.add.outer(4 * centres, centres)[inner]
    np.testing.assert_allclose(whole[inner][..., 4], expected, atol=0.1 * ratio)
    np.testing.assert_allclose(
        reading.read_onto(path, grid.window(inner)).values, whole[inner], rtol=1e-5
    )

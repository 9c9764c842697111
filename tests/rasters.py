"""Small rasters, written and read by rasterio."""

import warnings

import numpy as np
import rasterio
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer

from guided_sr import upscale_file

UTM = {"crs": "EPSG:32632", "transform": Affine(40, 0, 500_000, 0, -40, 5_000_000)}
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


def opened(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return rasterio.open(*arguments, **options)


def write(path, values, driver="GTiff", describe=lambda file: None, **options):
    height, width, count = (values := np.atleast_3d(values)).shape
    with opened(path, "w", driver, width, height, count, dtype=values.dtype, **options) as file:
        describe(file)
        file.write(np.moveaxis(values, -1, 0))
    return path


def corner(source, path):
    """The top left fifth of each side of a raster, in its place."""
    with opened(source) as file:
        values = file.read()[:, : file.height // 5, : file.width // 5]
        return write(path, np.moveaxis(values, 0, -1), crs=file.crs, transform=file.transform)


def field(height=24, width=32, bands=1):
    """Smooth values from 20 to 80."""
    y, x, band = np.ogrid[:height, :width, :bands]
    return 50 + 20 * np.sin(x / 5 + band) + 10 * np.cos(y / 4 + 2 * band)


def doubled(path, name="out.tif", dtype=None, **options):
    """Upscale a file, and open the result."""
    output = path.with_name(name)
    upscale_file(path, scale=2, model="bicubic", **options).save(
        output, dtype=dtype, overwrite=True
    )
    return opened(output)

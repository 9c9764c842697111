"""A file's place on the map is kept, and puts a guide on its target."""

import numpy as np
import pytest
from PIL import Image
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasters import PLACES, UTM, assert_same_place, doubled, field, opened, write

from guided_sr import upscale_file
from guided_sr.io import read_image
from guided_sr.io.maps import Map

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize("name", ["out.tif", "out.png"])
@pytest.mark.parametrize("place", [name for name in PLACES if name != "none"])
def test_each_kind_of_georeferencing_is_kept_and_scaled(place, name, tmp_path):
    path = write(tmp_path / "in.tif", field().astype(np.uint16), **PLACES[place])
    with opened(path) as before, doubled(path, name) as after:
        assert_same_place(before, after)
    assert not list(tmp_path.glob(".*"))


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
    placed = Map.open(guide, guide=True).onto(read_image(tmp_path / "out.tif").grid)
    np.testing.assert_allclose(placed, photo[12:108, 20:148], atol=0.01)


def test_a_world_map_is_read_across_its_seam(tmp_path):
    world = field(18, 36).astype(np.float32)
    path = write(tmp_path / "a.tif", world, crs="EPSG:4326", transform=Affine(10, 0, 0, 0, -10, 90))
    grid = read_image(path).grid.window(np.s_[2:9, -5:4])
    expected = np.roll(world, 5, axis=1)[2:9, :9]
    np.testing.assert_allclose(Map.open(path, guide=True).onto(grid), expected, atol=1e-3)


@pytest.mark.parametrize("ratio", [0.4, 1.5, 12])
def test_a_resampled_guide_keeps_all_bands_and_its_windows_agree(ratio, tmp_path):
    y, x = np.mgrid[:240, :240] + 0.5
    planes = np.dstack([x + band * y for band in range(5)]).astype(np.float32)
    planes[:60, :60, 1] = -9999
    path = write(tmp_path / "a.tif", planes, **UTM)
    side = round(240 / ratio)
    grid = read_image(path).grid.resized((side, side))
    whole = Map.open(path, guide=True).onto(grid)
    assert np.isnan(whole[2, 2]).tolist() == [False, True, False, False, False]
    inner, centres = (
        np.s_[side // 2 : side - 5, side // 2 : side - 5],
        (np.arange(side) + 0.5) * ratio,
    )
    expected = np.add.outer(4 * centres, centres)[inner]
    np.testing.assert_allclose(whole[inner][..., 4], expected, atol=0.1 * ratio)
    np.testing.assert_allclose(
        Map.open(path, guide=True).onto(grid.window(inner)), whole[inner], rtol=1e-5
    )

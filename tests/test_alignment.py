import cv2
import jax
import numpy as np
import pytest

from guided_sr import Degradation, restore
from guided_sr.alignment import Motion, align, warp
from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError

SIZE = 320


def reduced(image):
    return Degradation("area", 4).on_host(image)


@pytest.fixture(scope="module")
def pair():
    return scenes.draw("thermal", 5_000_001, SIZE)


def moved(guide, shift, zoom=1.0, degrees=0.0):
    """Return the moved guide, and where each of its pixels went, as rows and columns."""
    height, width = guide.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    matrix[:, 2] += shift
    rows, columns = np.indices((height, width))
    places = np.tensordot(matrix, [columns, rows, np.ones_like(rows)], 1)[::-1]
    return cv2.warpAffine(guide, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE), places


def miss(found, places):
    """In target pixels."""
    return np.hypot(*(found.motion.pixels(places.shape[1:]) - places)).mean() / 4


@pytest.mark.parametrize(
    "motion", [((6, 0), 1.03, 0), ((-30, 25), 0.91, 0), ((3, -2), 1, 2), ((20, 31), 1.1, -1)]
)
def test_shift_zoom_and_rotation_are_recovered(motion, pair):
    guide, places = moved(pair.guide, *motion)
    found = align(reduced(pair.target), guide)
    assert found.verdict == "moved"
    assert miss(found, places) < 0.25


def test_parallax_is_followed(pair):
    rows, columns = np.indices((SIZE, SIZE), np.float32)
    bulge = 4 + 5 * np.exp(-((rows - 200) ** 2 + (columns - 120) ** 2) / (2 * 60**2))
    target = cv2.remap(
        pair.target, columns + bulge, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    found, places = align(reduced(target[..., None]), pair.guide), np.stack([rows, columns + bulge])
    rigid = found._replace(motion=Motion(found.motion.linear, found.motion.shift))
    assert miss(found, places) < 0.7 * miss(rigid, places)


def test_a_registered_pair_stays_and_a_foreign_or_blank_guide_is_not_trusted(pair):
    target = reduced(pair.target)
    assert align(target, pair.guide).verdict == "in place"
    for guide in (scenes.draw("thermal", 5_000_002, SIZE).guide, np.zeros_like(pair.guide)):
        found = align(target, guide)
        assert (found.verdict, found.distance) == ("no match", 0)
    assert align(np.ones_like(target), pair.guide).verdict == "no match"


@pytest.mark.slow
def test_a_foreign_guide_costs_nothing_unless_it_is_forced(pair):
    target, foreign = reduced(pair.target), scenes.draw("thermal", 5_000_002, SIZE).guide
    assert not restore(target, foreign).contribution.any()
    assert restore(target, foreign, align="metadata").contribution.any()


@pytest.mark.slow
@pytest.mark.parametrize("side", [8, 16, 20, 28])
@pytest.mark.usefixtures("plain_xla")
def test_small_images_and_single_edges_keep_their_guide(side):
    step = np.dstack([np.indices((4 * side, 4 * side))[1] > 2 * side + 1] * 3).astype(np.float32)
    drawn = [
        scenes.draw("spectral", seed).cropped(50, 50, 4 * side, 4 * side) for seed in range(12)
    ]
    for truth, guide in [(step[..., :1], step), *((each.target, each.guide) for each in drawn)]:
        assert restore(reduced(truth), guide).guide is not None


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: align(x, x), "aligned beforehand"),
        (lambda x: warp(x, Motion()), "map_coordinates"),
        (reduced, "`Degradation` itself"),
    ],
)
def test_under_jit_a_host_function_says_what_to_do(call, advice, pair):
    with pytest.raises(InputError, match=advice):
        jax.jit(call)(pair.target)


def test_warp_equals_opencv_inside_and_is_flat_far_outside(pair):
    motion = Motion(1.02 * np.exp(0.02j), 0.1 - 0.02j)
    rows, columns = motion.pixels((SIZE, SIZE))
    warped = warp(pair.guide, motion)
    expected = cv2.remap(pair.guide, columns, rows, cv2.INTER_LINEAR)
    np.testing.assert_allclose(warped[20:-20, :260], expected[20:-20, :260], atol=0.02)
    assert np.ptp(warped[:, -10:], axis=(0, 1)).max() < 1e-5


def test_upscale_moves_the_guide_and_never_the_measurement(pair):
    target, guide = reduced(pair.target), moved(pair.guide, (9, -6), 1.03)[0]
    results = {
        mode: restore(target, guide, degradation="area", align=mode).values
        for mode in ("auto", "none")
    }
    assert np.std(results["auto"] - pair.target) < 0.95 * np.std(results["none"] - pair.target)
    np.testing.assert_allclose(reduced(results["auto"]), target, atol=1e-4 * np.ptp(target))


def test_real_registered_pairs_stay_in_place(data):
    for pair in Dataset("cave", data / "cave", "validation"):
        assert align(reduced(pair.target), pair.guide).verdict == "in place"

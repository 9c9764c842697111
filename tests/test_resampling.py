import cv2
import jax
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from guided_sr import resample
from guided_sr.errors import InputError
from guided_sr.sensor.degradation import KINDS, Degradation


@pytest.mark.parametrize("shape", [(6, 8), (96, 128), (15, 20)])
def test_bicubic_equals_pillow_on_a_mirrored_image(shape, random):
    image = random(24, 32)
    mirrored = Image.fromarray(np.pad(image, ((24, 24), (32, 32)), "symmetric"))
    expected = mirrored.resize(shape[::-1], Image.Resampling.BICUBIC, box=(32, 24, 64, 48))
    for resize in (resample.resize, resample.resize_on_host):
        np.testing.assert_allclose(resize(image[..., None], shape)[..., 0], expected, atol=1e-5)


def test_blur_equals_scipy(random):
    image = random(20, 5, 2)
    expected = ndimage.gaussian_filter(image, (1.5, 1.5, 0), truncate=3)
    np.testing.assert_allclose(resample.blur(image, 1.5), expected, atol=1e-6)


@pytest.mark.parametrize("sigma", [2, 3], ids=["by shifts", "by blocks"])
def test_a_large_image_equals_scipy(sigma, random):
    image = random(800, 1201, 2)
    expected = ndimage.gaussian_filter(image, (sigma, sigma, 0), truncate=3)
    np.testing.assert_allclose(resample.blur(image, sigma), expected, atol=1e-6)


def test_linear_enlarging_and_its_derivative_equal_opencv(random):
    image, tangent = random(2, 5, 7, 3)
    found = jax.jvp(lambda x: Degradation("area", 4).enlarge(x, "linear"), [image], [tangent])
    np.testing.assert_allclose(
        found, [cv2.resize(x, (28, 20)) for x in (image, tangent)], atol=1e-5
    )


def test_area_at_any_ratio_equals_opencv(random):
    image = random(25, 35, 3)
    expected = cv2.resize(image, (14, 10), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(resample.resize(image, (10, 14), kernel="area"), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "independent"),
    [
        ("area", lambda x: x.reshape(6, 4, 8, 4).mean(axis=(1, 3))),
        ("bilinear", lambda x: cv2.resize(x, (8, 6), interpolation=cv2.INTER_LINEAR)),
        ("pyramid", lambda x: cv2.pyrDown(cv2.pyrDown(x))),
        (
            "gaussian",
            lambda x: ndimage.gaussian_filter(x, 1.6, truncate=3).reshape(6, 4, 8, 4).mean((1, 3)),
        ),
    ],
)
def test_degradations_equal_other_libraries(kind, independent, random):
    image = random(24, 32)
    degraded = Degradation(kind, 4)(image[..., None])[..., 0]
    np.testing.assert_allclose(degraded, independent(image), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_adjoint_is_the_transpose(kind, random):
    degradation, x, y = Degradation(kind, 4), random(2, 16, 24, 3), random(2, 4, 6, 3)
    expected = np.vdot(x, degradation.adjoint(y))
    assert np.vdot(degradation(x), y) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_enlarging_puts_samples_back_where_they_were_taken(kind):
    ramp = np.add.outer(np.arange(48.0), 2 * np.arange(48.0))[..., None]
    degradation = Degradation(kind, 4)
    restored = degradation.enlarge(degradation(ramp))
    np.testing.assert_allclose(restored[16:-16, 16:-16], ramp[16:-16, 16:-16], atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "scale", "cause"),
    [("box", 4, "Unknown"), ("area", 0, "1 or more"), ("pyramid", 3, "halves")],
)
def test_impossible_degradations_are_refused(kind, scale, cause):
    with pytest.raises(InputError, match=cause):
        Degradation(kind, scale)

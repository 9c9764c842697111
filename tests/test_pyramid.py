import cv2
import jax
import numpy as np
import pytest

from guided_sr import pyramid


@pytest.mark.parametrize("shape", [(32, 48), (37, 21), (6, 5)])
def test_levels_equal_opencv(shape, random):
    current = image = random(*shape, 3)
    *bands, residual = pyramid.decompose(image, 2)
    for band in bands:
        coarse = cv2.pyrDown(current)
        expected = current - cv2.pyrUp(coarse, dstsize=current.shape[1::-1])
        np.testing.assert_allclose(band, expected, atol=1e-5)
        current = coarse
    np.testing.assert_allclose(residual, current, atol=1e-5)


@pytest.mark.parametrize(("shape", "depth"), [((2, 33, 17, 2), 4), ((1, 3, 1), 3), ((8, 8, 1), 0)])
def test_it_is_invertible_and_differentiable(shape, depth, random):
    def round_trip(image):
        return pyramid.reconstruct(pyramid.decompose(image, depth))

    image, weights = random(*shape), random(*shape)
    np.testing.assert_allclose(jax.jit(round_trip)(image), image, atol=1e-6)
    gradient = jax.jit(jax.grad(lambda x: (round_trip(x) * weights).sum()))(image)
    np.testing.assert_allclose(gradient, weights, atol=1e-5)


def test_integers_do_not_wrap():
    image = np.array([[0, 255], [255, 0]], np.uint8)[..., None]
    assert pyramid.decompose(image, 1)[0].min() == pytest.approx(-127.5)

"""The operator, the data step and the regression, against dense linear algebra and SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from guided_sr import Degradation, Observation, colour, load_model, upscale
from guided_sr.data import scenes
from guided_sr.models import regression
from guided_sr.sensor import consistency

STREAK = np.float32([[3, 1, 0], [0, 6, 1], [0, 0, 1]]) / 12
SENSORS = {
    "blur": Degradation("area", 4, 0.7),
    "by band": Degradation("area", 4, np.array([0.3, 1.1]), np.array([0.6, 0.0])),
    "fractional": Degradation("area", 2.5, np.float32([0.5, 0.5])),
    "kernel": Degradation("bicubic", 2, kernel=STREAK),
}


def dense(function, shape):
    """The matrix of a linear function on images of one band."""
    basis = np.eye(np.prod(shape)).reshape(-1, *shape, 1)
    return np.stack([np.ravel(function(image)) for image in basis], axis=1)


def gaussian(image, sigma):
    return ndimage.gaussian_filter(image, (sigma, sigma, 0), truncate=3)


@pytest.mark.parametrize(("rows", "columns"), [(10, 15), (83, 150)])  # One block, and several.
def test_each_bands_blur_equals_scipys_traced_or_not(rows, columns, random):
    image, blurs = random(4 * rows, 4 * columns, 3), np.float32([0, 0.4, 2.5])
    blurred = np.dstack([ndimage.gaussian_filter(image[..., i], 4 * blurs[i]) for i in range(3)])
    expected = blurred.reshape(rows, 4, columns, 4, 3).mean(axis=(1, 3))
    sensor = Degradation("area", 4, blurs)
    for found in (sensor.on_host(image), jax.jit(lambda sensor: sensor(image))(sensor)):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_kernel_equals_scipys_convolution_and_full_aliasing_is_bilinear(random):
    image = random(16, 24, 1)
    expected = Degradation("bicubic", 2)(ndimage.convolve(image, STREAK[..., None]))
    np.testing.assert_allclose(SENSORS["kernel"](image), expected, atol=1e-5)
    aliased = Degradation("area", 4, aliasing=jnp.ones(()))(image)
    np.testing.assert_allclose(aliased, Degradation("bilinear", 4)(image), atol=1e-5)


@pytest.mark.parametrize("name", SENSORS)
def test_the_adjoint_is_the_transpose(name, random):
    sensor, x = SENSORS[name], random(20, 40, 2)
    measured = sensor.on_host(x)
    y = random(*measured.shape)
    assert np.vdot(measured, y) == pytest.approx(np.vdot(x, sensor.adjoint(y)), rel=1e-4)


@pytest.mark.parametrize("xp", [np, jnp])
@pytest.mark.parametrize(("blur", "aliasing", "noise"), [(0.5, 0, 0), (0.8, 0, 0.3), (0, 0.7, 0.1)])
def test_the_data_step_equals_a_dense_solve(xp, blur, aliasing, noise, random, rng):
    sensor, sampling = Degradation("area", 4, blur, aliasing), Degradation("area", 4, 0, aliasing)
    estimate, target, weights = random(28, 36, 1), random(7, 9, 1), rng.random((7, 9, 1))
    a, s = (dense(each.on_host, (28, 36)) for each in (sensor, sampling))
    bicubic = dense(lambda samples: upscale(samples + 1, model="bicubic", scale=4) - 1, (7, 9))
    u = bicubic @ np.linalg.inv(dense(Degradation("area", 4).on_host, (28, 36)) @ bicubic)
    residual = weights * (target - sensor.on_host(estimate))
    tolerance = 1.3 * consistency.local_noise(target, sensor, noise)
    residual *= np.maximum(1 - tolerance / np.sqrt(gaussian(residual**2, 2)), 0)
    ridge = consistency.ridge(sensor, noise)
    change = u @ np.linalg.solve(((1 - ridge) * a + ridge * s) @ u, residual.ravel())
    found = consistency.data_step(xp.asarray(estimate), target, sensor, noise, weights)
    np.testing.assert_allclose(np.ravel(found - estimate), change, atol=1e-4 * np.ptp(change))


def test_local_noise_rises_only_where_the_target_is_noisier_than_stated(rng):
    sensor, scene = Degradation("area", 4, 1.0), scenes.draw("thermal", 5_000_001, 256).target
    stated = 0.002 * np.ptp(scene)
    level = np.where(np.arange(64) < 32, stated, 10 * stated)[:, None]
    target = sensor.on_host(scene) + level * rng.normal(size=(64, 64, 1))
    found = consistency.local_noise(target, sensor, stated)
    assert np.median(found[:, :24]) < 1.5 * stated
    assert np.median(found[:, 40:]) > 7 * stated
    assert not consistency.local_noise(target, sensor, 0.0).any()


@pytest.mark.parametrize(
    ("ratio", "blur"), [(4, 0.6), (2.5, 0.5), (2.5, None), (12, None), (4, STREAK)]
)
def test_with_no_noise_every_sample_is_kept(ratio, blur):
    scene = scenes.draw("spectral", 5_000_001, 120)
    sensor = Degradation("area", ratio, **{"kernel" if np.ndim(blur) else "blur": blur})
    target = sensor.on_host(scene.target) - 1
    result = upscale(target, scene.guide, model="regression", degradation="area", blur=blur)
    np.testing.assert_allclose(sensor.on_host(result), target, atol=2e-4 * np.ptp(target))


def test_the_regression_equals_lstsq(rng):
    sensor, guide = Degradation("area", 2), rng.random((24, 24, 4), np.float32)
    target = sensor.on_host(guide @ [[2], [-1], [0], [1.5]]) + rng.normal(0, 0.1, (12, 12, 1))
    fit = regression.fit(np.float32(target), regression.guide_features(guide, sensor), sensor)

    colours = colour.rgb(guide)
    reduced = sensor.on_host(np.dstack([colours, colours**2.2, guide[..., 2:3]]))
    design, wanted = ((x - gaussian(x, 0.6)).reshape(144, -1) for x in (reduced, target))
    impulse = np.zeros((12, 12, 1))
    impulse[5, 6] = 1
    root = np.sqrt(gaussian(impulse, 1.4)).reshape(-1, 1)
    design, wanted = root * design, (root * wanted)[:, 0]

    def solve(ridge):
        penalty = np.diag(np.sqrt(ridge * (design**2).sum(axis=0) + 3e-4**2))
        return np.linalg.lstsq(np.vstack([design, penalty]), np.r_[wanted, np.zeros(7)])[0]

    unexplained = 1 - wanted @ design @ solve(5e-4) / (wanted @ wanted)
    expected = solve(5e-5 + 0.3 * unexplained)
    np.testing.assert_allclose(fit.coefficients[:, 5, 6, 0], expected, atol=2e-3)


def test_the_gradient_by_the_blur_equals_finite_differences_and_compiles_once():
    scene, model, traces = scenes.draw("spectral", 5_000_002, 48), load_model("regression"), []
    target = Degradation("area", 4, 0.6).on_host(scene.target)

    @jax.jit
    @jax.value_and_grad
    def error(blur):
        traces.append(1)
        seen = Observation(target, scene.guide, Degradation("area", 4, blur), noise=1e-3)
        return jnp.mean((model.apply({}, seen).values - scene.target) ** 2)

    for blur, sign in ((0.4, -1), (0.8, 1)):
        slope = (error(blur + 0.004)[0] - error(blur - 0.004)[0]) / 0.008
        assert float(error(blur)[1]) == pytest.approx(float(slope), rel=0.02)
        assert np.sign(slope) == sign
    assert len(traces) == 1

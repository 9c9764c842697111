"""Derivatives through each whole model, against finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from guided_sr import Degradation, Observation, load_model
from guided_sr.data import scenes


@pytest.mark.parametrize(
    "name",
    [
        "regression",
        *(
            pytest.param(n, marks=pytest.mark.slow)
            for n in ("hybrid", "mm", "mm_paper", "lamar", "lamar_paper")
        ),
    ],
)
def test_the_gradient_equals_finite_differences(name, rng):
    model, sensor = load_model(name), Degradation("area", 4)
    scene = scenes.draw("spectral", 0, size=32)
    point = sensor.on_host(scene.target), 0.1 + 0.8 * scene.guide, jax.device_get(model.params)
    # The data step fixes the result's sum, so the probe looks at its detail.
    probe = rng.normal(size=scene.target.shape).astype(np.float32)

    @jax.jit
    @jax.value_and_grad
    def probed(point):
        target, guide, params = point
        return jnp.sum(probe * model.apply(params, Observation(target, guide, sensor)).values)

    gradient = jax.device_get(probed(point)[1])  # Else the sums below compile for each leaf.
    for index in range(2 + model.network.learned):
        # Along the gradient, the change stands well above float32's rounding.
        length = np.sqrt(sum(np.sum(leaf**2) for leaf in jax.tree.leaves(gradient[index])))
        assert length > 0.01

        def moved(step, index=index, length=length):
            part = jax.tree.map(lambda x, g: x + step * g / length, point[index], gradient[index])
            return probed((*point[:index], part, *point[index + 1 :]))[0]

        assert (moved(5e-4) - moved(-5e-4)) / 1e-3 == pytest.approx(length, rel=0.05)

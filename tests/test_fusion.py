import jax
import jax.numpy as jnp
import numpy as np
import pytest

from guided_sr._xla.fusion import barrier


def two_steps(x, between=barrier):
    return jnp.sin(between(2 * x + 1))


def test_values_and_derivatives_are_unchanged(random):
    x = random(3, 4)
    np.testing.assert_allclose(jax.jit(two_steps)(x), np.sin(2 * x + 1), atol=1e-5)
    curvature = jax.jit(jax.vmap(jax.jacfwd(jax.grad(two_steps))))(x[0])
    np.testing.assert_allclose(curvature, -4 * np.sin(2 * x[0] + 1), atol=1e-5)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU keeps them apart")
def test_a_cpu_runs_two_loops_where_it_ran_one(random):
    def loops(between):
        lowered = jax.jit(lambda x: two_steps(x, between)).lower(random(500, 500))
        return lowered.compile().as_text().count(" fusion(")

    assert (loops(lambda x: x), loops(barrier)) == (1, 2)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_accelerators_see_no_step(platform, random):
    lowered = jax.jit(barrier).trace(random(4)).lower(lowering_platforms=(platform,))
    assert "stablehlo." not in lowered.as_text()

import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import signal

from guided_sr import mm
from guided_sr.conv import adjoint_kernel, conv
from guided_sr.errors import InputError

KEY = jax.random.key(0)
SMALL = {"atoms": 6, "kernel_size": 3, "deviation": 0.2}


@pytest.fixture(autouse=True)
def full_precision():
    with jax.default_matmul_precision("highest"):
        yield


def test_with_the_solvers_weights_it_is_the_solver(random):
    (y, z), (dy, dz) = random(2, 9, 8, 1), 0.3 * random(2, 3, 3, 5, 1)
    eta, lipschitz, stages = 3.0, 30.0, 6

    # The network's multiplier is the solver's over eta.
    def coder(dictionary):
        step = adjoint_kernel(dictionary) * eta / lipschitz
        return mm.Coder(step, -step, mm.Factored(dictionary, -step), dictionary, -np.log(lipschitz))

    stage = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], mm.Stage(coder(dy), coder(dz)))
    params = mm.Params(jnp.zeros((3, 3, 1, 5)), jnp.zeros(()), stage, dy)
    unfolded = mm.unfold(params, y, z, stages=stages)
    solved = mm.solve(
        y, z, dy, dz, iterations=stages, eta=eta, lipschitz=lipschitz, alternating=True
    )
    assert np.abs(solved.target_codes).max() > 0.1
    np.testing.assert_allclose(unfolded.codes, solved.target_codes, atol=1e-5)
    np.testing.assert_allclose(unfolded.image, mm.synthesise(dy, solved.target_codes), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "remat"),
    [
        ({"stages": 1}, False),
        ({"stages": 3, "dense": True}, False),
        ({"stages": 4, "guide_channels": 3}, True),
        ({"stages": 10, "deviation": 0.1}, False),
    ],
)
def test_the_scan_equals_a_plain_loop(options, remat, random):
    params = mm.init_params(KEY, **SMALL | options)
    target, guide = random(2, 7, 6, 1), random(2, 7, 6, options.get("guide_channels", 1))

    def looped(params):
        state = mm.initial_state(params, target, guide)
        for index in range(options["stages"]):
            stage = jax.tree.map(lambda leaf, index=index: leaf[index], params.stages)
            state = mm.step(stage, state, target, guide)
        return jnp.mean(conv(state.target_codes, params.decoder) ** 2)

    def scanned(params):
        return jnp.mean(mm.unfold(params, target, guide, remat=remat).image ** 2)

    assert "scan[" in str(jax.make_jaxpr(scanned)(params))
    results = [jax.tree.leaves(jax.jit(jax.value_and_grad(f))(params)) for f in (scanned, looped)]
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def test_a_dense_kernel_that_is_the_product_equals_the_factored_one(random):
    factored = mm.init_params(KEY, stages=1, **SMALL)

    def multiplied_out(coder):
        down, up = (np.asarray(kernel[0]) for kernel in coder.from_codes)
        product = signal.fftconvolve(down, up, axes=(0, 1))
        return coder._replace(from_codes=product[None])

    dense = factored._replace(stages=mm.Stage(*map(multiplied_out, factored.stages)))
    inputs = random(2, 20, 20, 1)
    images = [
        mm.unfold(params, *inputs, stages=2).image[6:-6, 6:-6] for params in (factored, dense)
    ]
    np.testing.assert_allclose(*images, atol=1e-4)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the slow path is the CPU's")
def test_the_gradient_through_a_rolled_scan_has_only_forward_convolutions(random):
    """XLA's fast kernels take one layout, and inside a loop it does not transpose to it."""
    params, image = mm.init_params(KEY, stages=12, **SMALL), random(1, 8, 8, 1)
    gradient = jax.grad(lambda params: mm.unfold(params, image, image).image.sum())
    program = jax.jit(gradient).lower(params).as_text()
    assert "stablehlo.while" in program
    layouts = set(re.findall(r"convolution.*dim_numbers = (.*?), window", program))
    assert layouts == {"[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]"}


def test_bad_arguments_are_named(random):
    params = mm.init_params(KEY, **SMALL)
    with pytest.raises(InputError, match="Enlarge the target"):
        mm.unfold(params, random(4, 4, 1), random(8, 8, 1))
    with pytest.raises(InputError, match="cannot run 5 stages"):
        mm.unfold(params, random(4, 4, 1), random(4, 4, 1), stages=5)


@pytest.mark.parametrize(
    ("module", "absent"),
    [("guided_sr.mm", {"flax", "optax", "PIL", "grain"}), ("guided_sr.cli", {"jax", "numpy"})],
)
def test_imports_stay_light(module, absent):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert module in loaded.stdout.split()
    assert not absent & set(loaded.stdout.split())

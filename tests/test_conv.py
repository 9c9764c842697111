import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from guided_sr.conv import adjoint_kernel, conv, depth_to_space, space_to_depth, strided_conv
from guided_sr.errors import InputError

# Each reaches another method: thin in, thin out, two of Winograd's, and the general one.
KERNELS = [(7, 7, 3, 16), (7, 5, 16, 1), (3, 3, 32, 40), (7, 5, 32, 32), (5, 5, 8, 8), (1, 1, 6, 2)]


def reference(image, kernel, stride=1):
    padding = [(size // 2, size // 2) for size in kernel.shape[:2]]
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        image, kernel, (stride, stride), padding, dimension_numbers=layout, precision="highest"
    )


def exact_conv(image, kernel):
    return conv(image, kernel, precision=lax.Precision.HIGHEST)


def assert_close(actual, expected):
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, atol=3e-5 * np.abs(b).max())


@pytest.mark.parametrize("size", [(10, 13), (2, 1)])
@pytest.mark.parametrize("shape", KERNELS)
def test_values_and_derivatives_equal_xla(shape, size, random):
    inputs = random(2, *size, shape[2]), random(*shape)
    tangents, cotangent = tuple(random(*x.shape) for x in inputs), random(2, *size, shape[3])

    def everything(function):
        return jax.jvp(function, inputs, tangents), jax.vjp(function, *inputs)[1](cotangent)

    assert_close(*(jax.jit(everything, static_argnums=0)(f) for f in (exact_conv, reference)))


def test_a_large_image_of_few_channels_equals_xla(random):
    image, kernel = random(2, 103, 101, 3), random(7, 5, 3, 16)
    assert_close(exact_conv(image, kernel), reference(image, kernel))


def test_a_nan_spoils_only_its_own_window(random):
    image, kernel = random(2, 6, 7, 16), random(3, 5, 16, 2)
    image[0, -1, -1, 3] = np.nan
    np.testing.assert_array_equal(
        np.argwhere(np.isnan(conv(image, kernel)[..., 0])),
        [(0, row, column) for row in (4, 5) for column in (4, 5, 6)],
    )


def test_second_derivatives_equal_xla(random):
    def curvature(function):
        slope = jax.grad(lambda *inputs: jnp.sum(function(*inputs) ** 2), (0, 1))
        steepness = jax.grad(lambda *x: sum(jnp.sum(g**2) for g in slope(*x)), (0, 1))
        return jax.jit(steepness)(image, kernel)

    image, kernel = random(1, 6, 7, 8), random(3, 5, 8, 2)
    assert_close(curvature(exact_conv), curvature(reference))


@pytest.mark.parametrize("axes", [(1, None), (None, 0), (1, 0)])
def test_vmap_of_the_gradient_equals_xla(axes, random):
    image = random(2, 5, 6, 8) if axes[0] is None else random(2, 3, 5, 6, 8)
    kernel = random(3, 3, 8, 1) if axes[1] is None else random(3, 3, 3, 8, 1)

    def mapped(function):
        gradient = jax.grad(lambda *inputs: jnp.sum(function(*inputs) ** 2), (0, 1))
        return jax.jit(jax.vmap(gradient, axes))(image, kernel)

    assert_close(mapped(exact_conv), mapped(reference))


def test_the_adjoint_kernel_transposes(random):
    x, y, kernel = random(9, 8, 2), random(9, 8, 5), random(5, 3, 2, 5)
    expected = np.vdot(x, exact_conv(y, adjoint_kernel(kernel)))
    assert np.vdot(exact_conv(x, kernel), y) == pytest.approx(expected, rel=1e-4)


def test_a_shared_kernels_gradient_is_summed_under_shard_map(random):
    mesh = jax.make_mesh((jax.device_count(),), ("batch",), (jax.sharding.AxisType.Auto,))
    image, kernel = random(mesh.size, 5, 5, 8), random(3, 3, 8, 1)

    @jax.shard_map(mesh=mesh, in_specs=(jax.P("batch"), jax.P()), out_specs=jax.P())
    def gradient(image, kernel):  # Claiming a replicated output fails unless it was summed.
        return jax.grad(lambda k: lax.psum(jnp.sum(exact_conv(image, k)), "batch"))(kernel)

    expected = jax.grad(lambda k: jnp.sum(reference(image, k)))(kernel)
    assert_close(jax.jit(gradient)(image, kernel), expected)


def test_accelerators_get_one_plain_convolution(random):
    traced = jax.jit(conv).trace(random(1, 8, 8, 32), random(3, 3, 32, 32))
    for platform in ("cuda", "tpu"):
        program = traced.lower(lowering_platforms=(platform,)).as_text()
        assert program.count("stablehlo.convolution") == 1


@pytest.mark.parametrize("size", [(8, 8), (7, 9)])
def test_strided_conv_equals_xla(size, random):
    image, kernel = random(2, *size, 3), random(3, 3, 3, 4)
    with jax.default_matmul_precision("highest"):
        assert_close(strided_conv(image, kernel, 2), reference(image, kernel, 2))


def test_space_to_depth_stacks_blocks():
    image = jnp.arange(24.0).reshape(4, 6, 1)
    assert space_to_depth(image, 2)[1, 2].tolist() == [16, 17, 22, 23]
    np.testing.assert_array_equal(depth_to_space(space_to_depth(image, 2), 2), image)


def test_wrong_shapes_are_refused(random):
    with pytest.raises(InputError, match="odd"):
        conv(random(8, 8, 1), random(4, 4, 1, 1))
    with pytest.raises(InputError, match="needs an image"):
        conv(random(8, 8, 2), random(3, 3, 1, 1))

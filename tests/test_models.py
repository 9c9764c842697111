import itertools
import json
import shutil

import cv2
import jax
import numpy as np
import pytest
import safetensors.numpy

from guided_sr import Degradation, Observation, load_model
from guided_sr.errors import InputError, WeightsError
from guided_sr.imaging.guided_filter import guided_filter
from guided_sr.models.discriminator import Discriminator
from guided_sr.models.lamar import LaMAR
from guided_sr.models.mm import MMNetwork
from guided_sr.models.model import Model, initial_params, param_shapes
from guided_sr.models.weights import SHIPPED, save_model

KEY = jax.random.key(0)


def count(params):
    return sum(leaf.size for leaf in jax.tree.leaves(params))


def untrained(network):
    return Model(network, jax.jit(initial_params, static_argnums=0)(network, KEY))


@pytest.fixture(scope="module")
def small_mm():
    return untrained(MMNetwork(atoms=8, kernel_size=3, initial_deviation=0.2, colour_guide=True))


def test_lamar_has_the_papers_parameter_count():
    assert count(jax.eval_shape(lambda: initial_params(LaMAR(), KEY))) == 612_132


def test_the_discriminator_has_its_layers():
    variables = jax.eval_shape(Discriminator().init, KEY, np.zeros((1, 40, 40, 1), np.float32))
    widths = [1, 16, 32, 64, 128, 128]
    convolutions = sum(9 * a * b + b for a, b in itertools.pairwise(widths))
    assert count(variables["params"]) == convolutions + 2 * 16 + 8 * 8 * 128 + 1


@pytest.mark.parametrize("scale", [2, 4, 8, 16])
def test_untrained_lamar_does_not_shift_the_image(scale):
    """Without the move to the pyramid's phase, a blob would land up to half a sample off."""
    rows, columns = np.mgrid[: 12 * scale, : 12 * scale] / scale
    blob = np.exp(-((rows - 6) ** 2 + (columns - 6) ** 2) / 4)[..., None]
    network = LaMAR(scale=scale, width=4, lower_blocks=1, upper_blocks=1, normalisation="range")
    zeros = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), param_shapes(network))
    model, degradation = Model(network, zeros), Degradation("area", scale)
    values = jax.jit(model.apply)(zeros, Observation(degradation(blob), None, degradation)).values
    assert np.average(rows, weights=values[..., 0]) == pytest.approx(6, abs=0.02)


def test_bands_and_batch_members_are_independent(small_mm, rng):
    target, guide = rng.random((2, 6, 5, 3)), rng.random((2, 24, 20, 3))
    run = jax.jit(
        lambda t, g: small_mm.apply(small_mm.params, Observation(t, g, Degradation("area", 4)))
    )
    alone = run(target[1, ..., 2:], guide[1]).values
    np.testing.assert_allclose(run(target, guide).values[1, ..., 2:], alone, atol=1e-4)


def test_what_a_hole_holds_changes_nothing(small_mm, rng):
    target, guide, valid = (
        rng.random((6, 5, 1)),
        rng.random((24, 20, 3)),
        rng.random((6, 5, 1)) > 0.2,
    )
    results = [
        jax.jit(small_mm.apply)(
            small_mm.params,
            Observation(np.where(valid, target, junk), guide, Degradation("area", 4), valid),
        ).values
        for junk in (np.nan, 1e9)
    ]
    assert np.isfinite(results[0]).all()
    np.testing.assert_array_equal(*results)


def test_wrong_scales_and_shapes_are_named(small_mm, random):
    with pytest.raises(WeightsError, match="for x4, not for x2"):
        small_mm.apply({}, Observation(random(4, 4, 1), None, Degradation("area", 2)))
    with pytest.raises(InputError, match="needs a guide of shape"):
        small_mm.apply({}, Observation(random(4, 4, 1), random(8, 8, 3), Degradation("area", 4)))
    with pytest.raises(WeightsError, match="no weights for x3; it ships with x4, x8"):
        load_model("mm", scale=3)


def test_the_guided_filter_equals_one_built_on_opencv(rng):
    image, guide = rng.random((2, 20, 24))

    def mean(values):
        return cv2.blur(values, (5, 5), borderType=cv2.BORDER_REFLECT)

    a = (mean(guide * image) - mean(guide) * mean(image)) / (
        mean(guide**2) - mean(guide) ** 2 + 0.01
    )
    expected = mean(a) * guide + mean(mean(image) - a * mean(guide))
    actual = guided_filter(image[..., None], guide[..., None], radius=2, epsilon=0.01)
    np.testing.assert_allclose(actual[..., 0], expected, atol=1e-5)


def test_regression_recovers_a_target_that_is_linear_in_the_guide(rng):
    guide = rng.random((48, 48, 3))
    truth, degradation = guide @ [[2.0], [-1.0], [0.5]] + 7, Degradation("bicubic", 4)
    model = load_model("regression")
    estimate = jax.jit(model.apply)({}, Observation(degradation(truth), guide, degradation))
    assert np.std(estimate.values - truth) < 0.05 * np.std(truth)


@pytest.mark.parametrize("path", sorted(SHIPPED.iterdir()), ids=lambda path: path.stem)
def test_shipped_weights_pass_the_check_that_other_files_get(path, tmp_path):
    trusted, checked = load_model(path), load_model(shutil.copy(path, tmp_path))
    jax.tree.map(np.testing.assert_array_equal, trusted.params, checked.params)


def test_a_weight_file_round_trips_arrays_in_any_order(small_mm, tmp_path):
    params = jax.tree.map(lambda leaf: np.array(leaf, order="F"), small_mm.params)
    save_model(Model(small_mm.network, params, {"note": "é"}), tmp_path / "model.safetensors")
    loaded = load_model(tmp_path)
    assert (loaded.network, loaded.provenance) == (small_mm.network, {"note": "é"})
    jax.tree.map(np.testing.assert_array_equal, loaded.params, small_mm.params)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "format 99.*Upgrade"),
        ({"network": {"name": "lamar"}}, "do not fit its 'lamar'"),
        ({"network": {"name": "unet"}}, "no model 'unet'"),
        ({"network": {"name": "mm", "heads": 2}}, "no option heads"),
    ],
)
def test_foreign_weights_are_named(change, cause, small_mm, tmp_path):
    path = tmp_path / "weights.safetensors"
    save_model(small_mm, path)
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["guided_sr"]) | change
    tensors = safetensors.numpy.load(path.read_bytes())
    safetensors.numpy.save_file(tensors, path, {"guided_sr": json.dumps(header)})
    with pytest.raises(WeightsError, match=cause):
        load_model(path)


def test_broken_weights_are_named(small_mm, tmp_path):
    path = tmp_path / "weights.safetensors"
    save_model(small_mm, path)
    with pytest.raises(WeightsError, match="for x4, not for x8"):
        load_model(path, scale=8)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(WeightsError, match="not a whole"):
        load_model(path)
    with pytest.raises(WeightsError, match="training finished"):
        load_model(tmp_path)

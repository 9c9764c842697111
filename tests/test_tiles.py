"""Tiles, which must never change a result."""

import jax
import numpy as np
import pytest
from scipy import ndimage

from guided_sr import Degradation, load_model, mm, restore, upscale
from guided_sr._xla import blocking
from guided_sr.data import scenes
from guided_sr.imaging import inpainting
from guided_sr.inference import survey
from guided_sr.inference.image import Image
from guided_sr.models.hybrid import Hybrid
from guided_sr.models.lamar import LaMAR
from guided_sr.models.model import Model, initial_params
from guided_sr.sensor.grid import Grid
from guided_sr.sensor.observation import Observation


@pytest.mark.parametrize("lattice", [1, 2])
def test_a_cover_keeps_each_pixel_once_and_far_from_any_cut(lattice):
    halo = 4
    for size in range(1, 60):
        for length in range(max(min(size // 2 + halo + 1, 12), 1), 40):
            spans = blocking.cover(size, length, halo, lattice)
            assert [pixel for span in spans for pixel in span.keep] == list(range(size))
            assert len({len(span.read) for span in spans}) == 1
            for read, keep in (span for span in spans if span.keep):
                assert read.start % lattice == 0
                assert keep.start - read.start >= halo or read.start == 0
                assert read.stop - keep.stop >= halo or read.stop == size


def tiled_and_whole(function, monkeypatch):
    whole = jax.jit(lambda: function())()
    monkeypatch.setattr(blocking, "_CACHED_VALUES", 1)
    tiled = jax.jit(lambda: function())
    assert "while" in tiled.lower().as_text() or jax.default_backend() != "cpu"
    return jax.tree.leaves(tiled()), jax.tree.leaves(whole)


@pytest.mark.slow
def test_the_unfolded_network_and_its_gradient_in_cache(random, monkeypatch):
    params = mm.init_params(jax.random.key(0), stages=3, atoms=4, kernel_size=3, deviation=0.3)
    params = params._replace(decoder=params.decoder[:1, :1])  # Kernels may differ in size.
    target, guide = random(2, 83, 90, 1), random(2, 83, 90, 1)

    def outputs():
        gradient = jax.grad(lambda target: mm.unfold(params, target, guide).image.sum())
        return mm.unfold(params, target, guide), gradient(target)

    for tiled, whole in zip(*tiled_and_whole(outputs, monkeypatch), strict=True):
        np.testing.assert_allclose(tiled, whole, atol=1e-4 * np.ptp(whole))


@pytest.mark.slow
@pytest.mark.parametrize(
    "network", [LaMAR(width=8, upper_blocks=2, additive=True), Hybrid(width=8, blocks=3)]
)
def test_a_model_in_cache(network, random, monkeypatch):
    shapes = jax.eval_shape(lambda: initial_params(network, jax.random.key(0)))
    params = jax.tree.map(lambda leaf: 0.1 * random(*leaf.shape), shapes)
    observation = Observation(
        random(50, 9, 1), np.abs(random(200, 36, 3)) / 4, Degradation("area", 4)
    )
    (tiled,), (whole,) = tiled_and_whole(
        lambda: Model(network, params).apply(params, observation).values, monkeypatch
    )
    np.testing.assert_allclose(tiled, whole, atol=1e-5 * np.ptp(whole))


@pytest.mark.slow
def test_shared_tiles_equal_an_images_own():
    pair = scenes.draw("thermal", 5_000_004, 200)
    target, guide = Degradation("area", 4).on_host(pair.target)[:33, :47], pair.guide[:132, :188]
    own, shared = (
        upscale(target, guide, align="none", share_tiles=share) for share in (False, True)
    )
    np.testing.assert_allclose(shared, own, atol=1e-4 * np.ptp(target))


@pytest.mark.slow
def test_a_folder_of_mixed_sizes_with_holes_is_not_compiled_for_each(
    rng, command, tmp_path, caplog
):
    for index in range(12):
        depth = ndimage.gaussian_filter(rng.random((32 + 3 * index, 70 - 2 * index)), 2)
        depth[5, 5] = np.nan
        np.save(tmp_path / f"{index}.npy", depth)
    with jax.log_compiles():
        assert command("upscale", tmp_path, "-o", tmp_path / "out", "--model=regression")[0] == 0
    # For the first two sizes, and for shared tiles.
    assert 0 < caplog.text.count("Finished XLA compilation") <= 3 * jax.device_count()


@pytest.mark.parametrize(("blur", "in_the_loop"), [(0.5, False), (np.linspace(0, 1, 31), True)])
def test_bands_with_one_sensor_share_the_work_on_the_guide(blur, in_the_loop, rng):
    images = rng.random((8, 8, 31)), rng.random((32, 32, 3))
    observation = Observation(*images, Degradation("area", 4, blur))
    program = jax.make_jaxpr(lambda: load_model("regression").apply({}, observation))()
    (loop,) = (step for step in program.eqns if step.primitive.name == "scan")
    assert (" log " in str(loop)) == in_the_loop  # Only the guide is brought to linear light.


@pytest.mark.slow
def test_plain_xla_gives_the_same_with_no_workaround(random, monkeypatch):
    network = Hybrid(width=32, blocks=1)
    shapes = jax.eval_shape(lambda: initial_params(network, jax.random.key(0)))
    model = Model(network, jax.tree.map(lambda leaf: 0.05 * random(*leaf.shape), shapes))
    seen = Observation(random(9, 9, 1), np.abs(random(36, 36, 3)) / 4, Degradation("area", 4))
    results = []
    for plain in ("0", "1"):
        monkeypatch.setenv("GUIDED_SR_PLAIN_XLA", plain)
        jax.clear_caches()
        lowered = jax.jit(lambda seen: model.apply(model.params, seen).values).lower(seen)
        tuned = plain == "0" and jax.default_backend() == "cpu"
        assert ("optimization_barrier" in lowered.as_text()) == tuned
        assert ("tensor<3x3x32x64xf32>) -> tensor<1x9x9x64xf32>" in lowered.as_text()) != tuned
        results.append(lowered.compile()(seen))
    jax.clear_caches()
    np.testing.assert_allclose(*results, atol=1e-4 * np.ptp(results[0]))


@pytest.fixture
def runs(monkeypatch):
    """The fields and the target's shape of each run of a model."""
    seen, compiled = [], Model.compiled

    def counted(self, observation, scene, *fields):
        seen.append((fields, observation.target.shape))
        return compiled(self, observation, scene, *fields)

    monkeypatch.setattr(Model, "compiled", counted)
    return seen


def test_windows_that_hold_no_data_are_skipped_and_change_nothing(rng, runs):
    target = rng.random((240, 12))
    target[50:190] = np.nan
    options = {"model": "regression", "degradation": "area", "tile": 1}
    filled, needed = upscale(target, fill_holes=True, **options), len(runs)
    runs.clear()
    missing = np.kron(np.isnan(target), np.ones((4, 4))) > 0
    np.testing.assert_array_equal(upscale(target, **options), np.where(missing, np.nan, filled))
    assert len(runs) <= needed / 2


def test_a_part_equals_that_of_the_whole_and_costs_less(rng, runs):
    found = restore(rng.random((240, 12, 1)), model="regression", degradation="area", tile=1)
    part = found.part(window := np.s_[301:420, 5:40])
    assert len(runs) <= 3
    np.testing.assert_array_equal(part, found.values[window])


def test_a_large_target_is_read_once_before_its_windows(rng, monkeypatch):
    monkeypatch.setattr(survey, "HELD_VALUES", 1000)
    values, reads = rng.normal(5, 2, (131, 77, 2)), np.zeros((131, 77))
    values[40:60, :30, 0] = values[rng.random((131, 77)) < 0.01] = np.nan

    def read(window):
        reads[window] += 1
        return values[window]

    image = Image(Grid((131, 77)), 2, read)
    found = survey.Survey.of(image, moments=True)
    assert (reads == 1).all()
    filled = inpainting.fill(values, np.isfinite(values))
    np.testing.assert_allclose(found.filled(image).read(np.s_[35:70, 3:50]), filled[35:70, 3:50])
    np.testing.assert_allclose(found.mean, filled.mean((0, 1)), rtol=1e-3)
    np.testing.assert_allclose(found.deviation, filled.std((0, 1)), rtol=3e-3)


@pytest.mark.slow
def test_the_uncertainty_above_x8_runs_each_pass_once(rng, runs):
    assert (restore(rng.random((8, 8)), scale=16).uncertainty > 0).all()
    assert runs == [(("values", "uncertainty"), (8, 8, 1)), (("uncertainty",), (32, 32, 1))]

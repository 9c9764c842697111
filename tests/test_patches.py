import jax
import numpy as np
import pytest

from guided_sr import Degradation
from guided_sr.data.augmentation import Augmentation
from guided_sr.data.corruptions import misalign
from guided_sr.data.dataset import Dataset
from guided_sr.data.patches import Sampler, Source

AREA = Degradation("area", 4)


@pytest.fixture
def sampler(pairs_folder):
    varied = Augmentation(rescale=0.5, remix=0.5, misalign=0.5, dark_guide=0.3, wrong_guide=0.2)
    source = Source(Dataset("pairs", pairs_folder, "train"), 1, varied)
    return Sampler([source], 32, [AREA, Degradation("bicubic", 4)], batch_size=4, seed=1)


def test_a_batch_depends_on_its_step_alone(sampler):
    whole, resumed = list(sampler.batches(0, 4)), list(sampler.batches(2, 4))
    jax.tree.map(np.testing.assert_array_equal, whole[2:], resumed)
    assert not np.array_equal(whole[0].truth, whole[2].truth)


def test_processes_share_a_batch_between_them(sampler):
    whole = next(sampler.batches(1, 2)).truth
    for process in (0, 1):
        np.testing.assert_array_equal(
            next(sampler.batches(1, 2, process, 2)).truth, whole[process::2]
        )


def test_targets_are_the_declared_degradation_of_the_truth(sampler):
    batches = list(sampler.batches(0, 2))
    assert [batch.observation.degradation.kind for batch in batches] == ["area", "bicubic"]
    for observation, truth, _ in batches:
        np.testing.assert_allclose(observation.degradation(truth), observation.target, atol=1e-6)


def test_flips_and_transposes_keep_a_pair_registered(rng):
    guide = rng.random((8, 8, 3))
    varied = [Augmentation()(guide[..., :1], guide, rng) for _ in range(60)]
    assert all(np.array_equal(target, guide[..., :1]) for target, guide in varied)
    assert len({target.tobytes() for target, _ in varied}) == 8


def test_a_missing_pixel_spoils_only_the_sample_that_covers_it():
    truth = np.ones((8, 8, 1), np.float32)
    truth[5, 1] = np.nan
    np.testing.assert_array_equal(AREA.on_host(truth)[..., 0], [[1, 1], [np.nan, 1]])


def test_misalignment_shifts_by_the_stated_distance(rng):
    guide = np.zeros((31, 31, 1), np.float32)
    guide[15, 15] = 1
    moved = misalign(guide, rng, 4)[..., 0]
    assert np.hypot(*((np.indices((31, 31)) - 15) * moved).sum(axis=(1, 2))) == pytest.approx(4)

"""A workdir that is in use or damaged, and a pickle that is hostile."""

import pickle

import jax
import numpy as np
import pytest

from guided_sr.data.dataset import Dataset
from guided_sr.errors import ConfigError, InputError
from guided_sr.training import loop
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.config import load_config


def test_a_second_trainer_is_refused_while_the_first_is_at_work(tmp_path, monkeypatch):
    config, claims = load_config("quickstart"), []

    def start_another(workdir, config):
        claims.append(workdir)
        if len(claims) == 1:
            with pytest.raises(ConfigError, match="in use by another trainer"):
                loop.train(config, workdir)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "claim", start_another)
    for expected in (1, 2):  # Once the first has ended, the workdir is free.
        with pytest.raises(KeyboardInterrupt):
            loop.train(config, tmp_path)
        assert len(claims) == expected


@pytest.mark.parametrize("text", ["", "{}", "[]", '{"config": {"model": 1}}'])
def test_a_damaged_description_of_the_run_is_refused(text, tmp_path):
    (tmp_path / "checkpoints/3").mkdir(parents=True)
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(ConfigError, match=r"run\.json is damaged"):
        loop.train(load_config("quickstart"), tmp_path)


def state_at(step):
    return {"weights": jax.device_put(np.random.default_rng(step).random(4000, np.float32))}


def empty_all(files):
    for path in files:
        path.write_bytes(b"")


def change_one_value(files):
    path = max(files, key=lambda path: path.stat().st_size)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)


def lose_the_header(files):
    next(path for path in files if path.name == "_CHECKPOINT_METADATA").unlink()


@pytest.mark.parametrize(
    ("damage", "lost", "kept"),
    [(empty_all, 2, 1), (change_one_value, 2, 1), (lose_the_header, 2, 1), (empty_all, 1, 2)],
)
def test_a_run_resumes_from_the_checkpoint_that_is_sound(damage, lost, kept, tmp_path):
    with Checkpoints(tmp_path) as checkpoints:
        for step in (1, 2):
            checkpoints.save(step, state_at(step))
    damage([path for path in (tmp_path / str(lost)).rglob("*") if path.is_file()])
    for expected in (kept, kept + 1):
        with Checkpoints(tmp_path) as checkpoints:
            step, state = checkpoints.resume(state_at(0))
            checkpoints.save(step + 1, state_at(step + 1))
        assert step == expected
        np.testing.assert_array_equal(state["weights"], state_at(step)["weights"])


def test_a_run_with_no_sound_checkpoint_is_refused_and_kept(tmp_path):
    (tmp_path / "5").mkdir()
    with pytest.raises(ConfigError, match="damaged"), Checkpoints(tmp_path) as checkpoints:
        checkpoints.resume(state_at(0))
    assert (tmp_path / "5").exists()


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


@pytest.mark.parametrize(
    "recipe",
    [
        (np.ndarray, ((3,), np.dtype(object), b"A" * 24)),
        (*np.empty(0).__reduce__()[:2], (1, (3,), np.dtype(object), False, b"A" * 24)),
    ],
)
def test_a_pickle_that_takes_bytes_for_objects_is_refused(recipe, tmp_path):
    (tmp_path / "ULB17-VT.pkl").write_bytes(pickle.dumps([Reduced(*recipe)] * 3))
    with pytest.raises(InputError, match="only arrays of numbers"):
        Dataset("ulb17_vt", tmp_path)

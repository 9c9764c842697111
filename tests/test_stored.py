"""What a release has stored must open, and mean the same, in every later one."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from guided_sr import load_model, upscale
from guided_sr.data import scenes
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.config import load_config
from guided_sr.training.loop import train
from guided_sr.training.run import Run

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "model", ["format_1", "hybrid_1", "hybrid_2", "hybrid_3", "mm_1", "hybrid", "mm", "lamar"]
)
def test_weights_give_the_output_that_they_gave(model):
    stored = np.load(STORED / "outputs.npz")
    weights = STORED / model if "_" in model else model
    pair = stored["target"], stored["guide"]
    result = upscale(*pair, model=weights, degradation="area", align="none")
    np.testing.assert_allclose(result[40:72, 40:72], stored[model], atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "revises"), [("hybrid_1", False), ("hybrid_2", True), ("hybrid_3", True)]
)
@pytest.mark.usefixtures("plain_xla")
def test_a_run_trains_on_from_its_checkpoint(folder, revises, tmp_path, capsys, monkeypatch):
    # One small scene stands for the run's 200, which take minutes to draw.
    scene = scenes.draw("thermal", 0, size=64)
    monkeypatch.setattr(scenes, "draw", lambda kind, seed: scene)
    monkeypatch.setenv("GUIDED_SR_CACHE", str(tmp_path / "cache"))
    workdir = shutil.copytree(STORED / folder, tmp_path / "copy")
    (workdir / "model.safetensors").unlink()
    # As if the run had been planned for five steps, and stopped after three.
    config, record = (
        load_config(STORED / "hybrid.py"),
        json.loads((workdir / "run.json").read_text()),
    )
    config.steps = record["config"]["steps"] = 5
    (workdir / "run.json").write_text(json.dumps(record))
    resumed, stored = train(config, workdir), load_model(STORED / folder)
    assert "from step 3 to 5" in capsys.readouterr().out
    assert resumed.network.revise == stored.network.revise == revises
    # Two steps move a weight by little more than their learning rates, which are 0.02 and 0.01.
    before, after = (ravel_pytree(model.params)[0] for model in (stored, resumed))
    assert np.mean(after != before) > 0.9
    assert np.abs(after - before).max() < 0.1


def test_a_checkpoint_restores_whole(pairs_folder, tmp_path):
    config = load_config(STORED / "format_1.py")
    config.data.root = str(pairs_folder)
    with Checkpoints(shutil.copytree(STORED / "format_1/checkpoints", tmp_path / "copy")) as kept:
        step, state = kept.resume(Run(config).initial_state())
    assert step == 3
    weights = load_model(STORED / "format_1").params
    jax.tree.map(np.testing.assert_array_equal, state.params["generator"], weights)
    counts = [leaf for leaf in jax.tree.leaves(state.optimizer) if leaf.dtype.kind == "i"]
    assert {int(count) for count in counts} == {3}

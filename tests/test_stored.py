"""What a release has stored must open, and mean the same, in every later one."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

from guided_sr import load_model, upscale
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.config import load_config
from guided_sr.training.loop import train
from guided_sr.training.run import Run

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "model", ["format_1", "hybrid_1", "hybrid_2", "hybrid_3", "hybrid", "mm", "lamar"]
)
def test_weights_give_the_output_that_they_gave(model):
    stored = np.load(STORED / "outputs.npz")
    weights = STORED / model if "_" in model else model
    with jax.default_matmul_precision("highest"):
        result = upscale(
            stored["target"], stored["guide"], model=weights, degradation="area", align="none"
        )
    np.testing.assert_allclose(result[40:72, 40:72], stored[model], atol=1e-3)


@pytest.mark.parametrize(
    ("folder", "revises"), [("hybrid_1", False), ("hybrid_2", True), ("hybrid_3", True)]
)
def test_a_run_resumes_under_its_unchanged_config(folder, revises, tmp_path, capsys):
    workdir = shutil.copytree(STORED / folder, tmp_path / "copy")
    (workdir / "model.safetensors").unlink()
    resumed, stored = train(load_config(STORED / "hybrid.py"), workdir), load_model(STORED / folder)
    assert "from step 3 to 3" in capsys.readouterr().out
    assert resumed.network.revise == stored.network.revise == revises
    jax.tree.map(np.testing.assert_array_equal, resumed.params, stored.params)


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

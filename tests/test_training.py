import json
import os
import signal
import time
from pathlib import Path

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict
from processes import finish, in_two_processes, start

from guided_sr import load_model
from guided_sr.errors import ConfigError, DivergedError
from guided_sr.models.weights import by_name
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.config import BUNDLED, base_config, load_config, source
from guided_sr.training.loop import train
from guided_sr.training.run import Run

ROOT = Path(__file__).parents[1]
TINY = """
from guided_sr.training.config import base_config, source

def get_config():
    config = base_config("mm")
    config.model.update(atoms=8, kernel_size=3, initial_deviation=0.1)
    config.data.update(root={root!r}, patch_size=32)
    config.data.sources.own = source("pairs")
    config.update(steps=40, batch_size=8, log_every=5, checkpoint_every=10, validate_every=20)
    config.optimizer.update(name="adam", learning_rate=1e-2)
    return config
"""


@pytest.fixture(scope="module")
def tiny(pairs_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "tiny.py"
    path.write_text(TINY.format(root=str(pairs_folder)))
    return path


def launch(config, workdir, *settings, devices=1):
    arguments = "--config", config, "--workdir", workdir, *settings
    return start(*arguments, program=[ROOT / "train.py"], devices=devices)


def until_logged(process, workdir):
    log = workdir / "metrics.jsonl"
    while process.poll() is None and not (log.exists() and log.stat().st_size):
        time.sleep(0.005)


def weights(workdir):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(load_model(workdir).params)])


def loss_gradient(run):
    return jax.jit(jax.grad(lambda *inputs: run.loss(*inputs)[0]))


def records(workdir):
    return [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def unbroken(tiny, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    return workdir, finish(launch(tiny, workdir))


def test_a_run_beats_bicubic_and_leaves_its_files(unbroken, pairs_folder):
    workdir, output = unbroken
    last = records(workdir)[-1]
    assert last["validation/own/psnr"] > last["validation/own/bicubic"] + 0.5
    assert f"{last['validation/own/psnr']:.2f}" in output
    assert (workdir / "comparison.png").stat().st_size > 10_000
    assert b"validation/own/psnr" in next((workdir / "tensorboard").iterdir()).read_bytes()
    provenance = load_model(workdir).provenance
    assert (provenance["config"]["steps"], provenance["data"]["own"]["images"]) == (40, 4)
    assert str(pairs_folder) not in json.dumps(provenance)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tiny, unbroken, tmp_path):
    process = launch(tiny, tmp_path, "--config.checkpoint_every=1")
    while process.poll() is None and not any(tmp_path.glob("checkpoints/[7-9]")):
        time.sleep(0.005)
    process.kill()
    process.communicate()
    assert not (tmp_path / "model.safetensors").exists()
    assert "from step 0 " not in finish(launch(tiny, tmp_path))
    np.testing.assert_array_equal(weights(tmp_path), weights(unbroken[0]))
    assert [r["step"] for r in records(tmp_path)] == [r["step"] for r in records(unbroken[0])]


@pytest.mark.slow
def test_four_devices_with_larger_passes_equal_one(tiny, unbroken, tmp_path):
    assert "on 4 cpu" in finish(launch(tiny, tmp_path, "--config.micro_batch_size=2", devices=4))
    np.testing.assert_allclose(weights(tmp_path), weights(unbroken[0]), atol=2e-3)
    assert "from step 40" in finish(launch(tiny, tmp_path, devices=2))


@pytest.mark.slow
def test_two_processes_stop_together_on_sigterm_and_resume_on_other_devices(
    tiny, unbroken, tmp_path
):
    arguments = "train", "--config", tiny, "--workdir", (workdir := tmp_path / "run")
    # With an empty cache, the two also prepare the same data at the same time.
    processes = in_two_processes(*arguments, "--config.log_every=1", GUIDED_SR_CACHE=str(tmp_path))
    until_logged(processes[1], workdir)
    processes[1].send_signal(signal.SIGTERM)
    first, second = (finish(process, status=143) for process in processes)
    step = records(workdir)[-1]["step"]
    assert f"Stopped at step {step}." in first
    assert ("in 2 processes" in first, "Training" in second) == (True, False)
    assert f"on 4 cpu device(s), from step {step} " in finish(start(*arguments, devices=4))
    np.testing.assert_allclose(weights(workdir), weights(unbroken[0]), atol=2e-3)


@pytest.mark.slow
def test_workers_and_longer_dispatches_change_nothing_and_a_trace_is_left(tiny, tmp_path):
    settings = {"data.degradation": "bicubic,area,area", "steps": 71, "log_every": 4}
    settings |= {"checkpoint_every": 100, "validate_every": 100}
    config = load_config(tiny)
    config.update_from_flattened_dict(settings)
    train(config, tmp_path / "plain")
    settings |= {"steps_per_dispatch": 2, "data.workers": 2}
    flags = (f"--config.{key}={value}" for key, value in settings.items())
    arguments = tiny, tmp_path / "fast", "--profile", *flags
    until_logged(process := launch(*arguments), tmp_path / "fast")
    os.killpg(process.pid, signal.SIGTERM)  # As a scheduler does: the workers get it too.
    finish(process, status=143)
    finish(launch(*arguments))
    np.testing.assert_allclose(weights(tmp_path / "fast"), weights(tmp_path / "plain"), atol=5e-3)
    assert any((tmp_path / "fast/tensorboard").rglob("*.xplane.pb"))
    assert 0 <= records(tmp_path / "fast")[-2]["train/input_wait"] <= 1


@pytest.mark.slow
def test_bfloat16_learns_as_well_and_leaves_float32_weights(tiny, unbroken, tmp_path):
    config = load_config(tiny)
    config.precision = "bfloat16"
    train(config, tmp_path)
    scores = [records(workdir)[-1]["validation/own/psnr"] for workdir in (tmp_path, unbroken[0])]
    assert 0 < abs(scores[0] - scores[1]) < 0.2
    assert (weights(tmp_path).dtype, load_model(tmp_path).network.precision) == (
        np.float32,
        "float32",
    )


def test_a_batch_must_divide_over_the_devices(tiny, tmp_path):
    output = finish(launch(tiny, tmp_path, devices=3), status=2)
    assert output.splitlines()[-1].startswith(
        "error: batch_size is 8, which does not divide over 3"
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("--config.optimiser.learning_rate=1", "Did you mean 'optimizer.learning_rate'"),
        ("--config.steps=many", "type int, not 'many'"),
        ("--config.steps=0", "at least 1"),
        ("--steps=5", "--config.KEY=VALUE"),
        ("--config.data.patch_size=128", "scene0 is only 64x64"),
        ("--config.data.patch_size=30", "multiple of 4"),
        ("--config.data.root=", "--config.data.root=DIR"),
        ("--config.loss.pixel=l3", "one of mse"),
        ("--config.model.name=lamar", "no key 'model."),
        ("--config.init_from=lamar", "another network"),
    ],
)
def test_a_bad_setting_gets_one_line(setting, cause, tiny, command, tmp_path):
    status, output = command("train", "--config", tiny, "--workdir", tmp_path, setting)
    assert status == 2
    assert cause in output.splitlines()[-1]


def test_a_mistyped_key_in_a_file_is_caught(tiny, command, tmp_path):
    mistyped = tmp_path / "mistyped.py"
    mistyped.write_text(tiny.read_text().replace("batch_size=", "batchsize="))
    status, output = command("train", "--config", mistyped, "--workdir", tmp_path)
    assert (status, "Did you mean 'batch_size'" in output) == (2, True)


def test_another_runs_workdir_is_left_alone(tiny, unbroken, command):
    workdir, before = unbroken[0], weights(unbroken[0])
    status, output = command("train", "--config", tiny, "--workdir", workdir, "--config.seed", "5")
    assert status == 2
    assert "different run: its config.seed is 0, not 5" in output
    np.testing.assert_array_equal(weights(workdir), before)


@pytest.mark.slow
def test_a_loss_that_is_not_finite_stops_the_run_at_the_last_good_checkpoint(
    tiny, tmp_path, monkeypatch
):
    placed, place = iter(range(1, 100)), Run.place

    def poisoning(run, batch):
        return place(run, batch._replace(truth=batch.truth + (np.inf if next(placed) == 20 else 0)))

    monkeypatch.setattr(Run, "place", poisoning)
    config = load_config(tiny)
    with pytest.raises(DivergedError, match="step 20"):
        train(config, tmp_path)
    with Checkpoints(tmp_path / "checkpoints") as checkpoints:
        step, state = checkpoints.resume(Run(config).initial_state())
    assert step == 10
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))
    assert not (tmp_path / "model.safetensors").exists()


def test_fine_tuning_starts_from_a_weight_file_even_at_another_scale(tiny, unbroken):
    config = load_config(tiny)
    config.init_from, config.model.scale = str(unbroken[0]), 8
    run = Run(config)
    begun = run.model(run.initial_state())
    jax.tree.map(np.testing.assert_array_equal, begun.params, load_model(unbroken[0]).params)
    assert begun.provenance["parent"]["config"]["model"]["scale"] == 4


def test_fine_tuning_does_not_drop_layers_unasked(tiny):
    config = base_config("lamar")
    config.update(init_from="lamar", data=load_config(tiny).data)
    with pytest.raises(ConfigError, match=r"model\.additive=True"):
        Run(config)


@pytest.mark.slow
@pytest.mark.usefixtures("plain_xla")
def test_each_player_of_the_gan_gets_only_its_own_gradient(tiny):
    def gradients(**loss):
        config = load_config(tiny)
        config.loss.update(loss)
        config.batch_size = jax.device_count()
        run = Run(config)
        gradient = loss_gradient(run)
        found = gradient(run.initial_state().params, next(run.sampler.batches(0, 1)))
        return {
            k: np.concatenate([np.ravel(x) for x in jax.tree.leaves(v)]) for k, v in found.items()
        }

    once = gradients(pixel_weight=0.0, adversarial_weight=1.0, gradient_penalty=100.0)
    twice = gradients(pixel_weight=0.0, adversarial_weight=2.0, gradient_penalty=100.0)
    assert min(np.abs(once[player]).max() for player in once) > 0
    np.testing.assert_allclose(twice["generator"], 2 * once["generator"], rtol=1e-3, atol=1e-7)
    np.testing.assert_allclose(twice["discriminator"], once["discriminator"], rtol=1e-3, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in BUNDLED.glob("*.py")))
@pytest.mark.usefixtures("plain_xla")
def test_every_config_gives_each_layer_a_gradient(name, pairs_folder, compiled_gradients):
    config = load_config(name)
    own = source("pairs", str(pairs_folder))
    own.augment = next(iter(config.data.sources.values())).augment
    config.data.sources = ConfigDict({"own": own})
    config.update(init_from="", batch_size=4 * jax.device_count(), micro_batch_size=0)
    config.data.patch_size, config.model.scale = 32, 8  # The scale with the most layers.
    sizes = compiled_gradients(Run(config))
    idle = {name.split("stages")[-1] for name, size in sizes.items() if not 0 < size < np.inf}
    # With two stages, the guide's multiplier is first set after its last use.
    unreachable = {"/guide/from_multiplier", "/guide/synthesis"}
    assert idle == (unreachable if config.model.get("stages") == 2 else set())


@pytest.fixture(scope="module")
def compiled_gradients():
    """Many configs differ only in their data or scale, and compiling is what takes the time."""
    compiled = {}

    def sizes(run):
        key = (run.network, *run.config.loss.values())
        if key not in compiled:
            gradient = loss_gradient(run)
            compiled[key] = gradient, run.initial_state().params
        gradient, params = compiled[key]
        batch = next(run.sampler.batches(0, 1))
        # Output layers start at zero and hide what lies behind them, until a few steps are taken.
        for _ in range(3):
            found = gradient(params, batch)
            params = jax.tree.map(lambda x, g: x - 1e-3 * np.sign(g), params, found)
        return {name: np.abs(leaf).max() for name, leaf in by_name(found["generator"]).items()}

    return sizes

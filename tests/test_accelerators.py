"""What a GPU cluster or a TPU needs, with stand-ins for its devices."""

import argparse
import re
from dataclasses import dataclass

import jax
import numpy as np
import pytest
from processes import finish, in_two_processes

from guided_sr import Degradation, Observation, load_model
from guided_sr.cli import runtime
from guided_sr.errors import InputError
from guided_sr.training.step import make_mesh


@dataclass(frozen=True)
class Gpu:
    id: int
    process_index: int
    slice_index: int
    platform: str = "gpu"
    device_kind: str = "stand-in"


def test_the_mesh_spans_nodes_that_are_slices_of_their_own(monkeypatch):
    gpus = [Gpu(index, index // 4, index // 4) for index in range(8)]
    with pytest.raises(ValueError, match="slice"):
        jax.make_mesh((8,), ("batch",), devices=gpus)
    monkeypatch.setattr(jax, "devices", lambda: gpus)
    assert make_mesh().devices.tolist() == gpus


def devices_asked_for(monkeypatch, tasks, visible, task, **more):
    asked = {}
    names = {"SLURM_STEP_TASKS_PER_NODE": tasks, "SLURM_LOCALID": str(task)}
    monkeypatch.setattr("os.environ", names | {"CUDA_VISIBLE_DEVICES": visible} | more)
    monkeypatch.setattr(jax.distributed, "initialize", lambda **options: asked.update(options))
    unset = dict.fromkeys(("coordinator", "processes", "process_id"))
    runtime.join_processes(argparse.Namespace(distributed=True, **unset))
    return asked["local_device_ids"]


@pytest.mark.parametrize(
    ("tasks", "visible", "task", "more", "expected"),
    [
        ("1(x2)", "0,1,2,3", 0, {}, [0, 1, 2, 3]),
        ("4(x2)", "0,1,2,3", 2, {}, [2]),
        ("2(x12),2", "4,5,6,7", 1, {}, [2, 3]),
        ("4(x2)", "3", 3, {}, [0]),
        ("2(x2)", "2,3", 1, {"SLURM_TRES_PER_TASK": "cpu=6,gres/gpu=2"}, [0, 1]),
        ("1(x2)", "0,1", 0, {"JAX_LOCAL_DEVICE_IDS": "1"}, None),
        ("1(x2)", "", 0, {}, None),
    ],
)
def test_slurms_tasks_use_all_of_a_nodes_gpus(tasks, visible, task, more, expected, monkeypatch):
    assert devices_asked_for(monkeypatch, tasks, visible, task, **more) == expected


@pytest.mark.parametrize(("tasks", "cause"), [("3(x2)", "do not divide"), ("4,2", "equal")])
def test_an_uneven_share_of_gpus_is_refused(tasks, cause, monkeypatch):
    with pytest.raises(InputError, match=cause):
        devices_asked_for(monkeypatch, tasks, "0,1,2,3", 0)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_several_hosts_keep_programs_only_in_a_folder_that_was_named(shared, tmp_path):
    environment = {
        "GUIDED_SR_CACHE": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    environment |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "shared")} if shared else {}
    np.save(tmp_path / "target.npy", np.eye(8))
    arguments = "upscale", tmp_path, "-o", tmp_path / "out", "--model=regression", "--scale=2"
    for process in in_two_processes(*arguments, **environment):
        finish(process)
    assert (any(tmp_path.glob("compiled/*")), any(tmp_path.glob("shared/*"))) == (False, shared)


@pytest.mark.parametrize("name", ["hybrid", "mm", "lamar"])
def test_float32_means_full_products_on_an_accelerator_unless_the_caller_chooses(name):
    model = load_model(name)
    observation = Observation(np.ones((8, 8, 1)), np.ones((32, 32, 3)), Degradation("area", 4))

    def reduced_products():
        traced = jax.jit(model.apply).trace(model.params, observation)
        program = traced.lower(lowering_platforms=("tpu",)).as_text()
        products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", program)
        return sum("HIGHEST" not in product for product in products)

    assert reduced_products() == 0
    with jax.default_matmul_precision("default"):
        assert reduced_products() > 0

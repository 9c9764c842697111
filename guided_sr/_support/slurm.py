"""Which of its host's GPUs a task of a Slurm job should use."""

import re
from collections.abc import Mapping

from guided_sr.errors import InputError


def local_device_ids(environment: Mapping[str, str]) -> list[int] | None:
    """Share the visible GPUs among the host's tasks, or return None to leave that to JAX.

    JAX takes one GPU for each task, which leaves the rest idle where there are fewer tasks.
    """
    layout = environment.get("SLURM_STEP_TASKS_PER_NODE")
    visible = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    if not layout or not visible or "JAX_LOCAL_DEVICE_IDS" in environment:
        return None
    gpus = len(visible.split(","))
    counts = set(re.findall(r"(?:^|,)(\d+)", layout))  # As in "4(x2),3".
    if len(counts) > 1:
        raise InputError(f"The nodes run {layout} tasks. Make them equal with --ntasks-per-node.")
    tasks = int(counts.pop())
    # Slurm may have shared them out already, and then hides the others.
    if gpus < tasks or re.search(r"gres[/:]gpu", environment.get("SLURM_TRES_PER_TASK", "")):
        return list(range(gpus))
    if gpus % tasks:
        raise InputError(f"A node's {gpus} GPUs do not divide among its {tasks} tasks.")
    first = int(environment["SLURM_LOCALID"]) * gpus // tasks
    return list(range(first, first + gpus // tasks))

"""Keeps two different runs out of one folder."""

import copy
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from guided_sr._support import distributed
from guided_sr._support.locks import locked
from guided_sr._support.outputs import remove_leftovers, write_text
from guided_sr.errors import ConfigError
from guided_sr.models import registry
from guided_sr.models.weights import WORKDIR_FILE, migrated
from guided_sr.training.config import flattened
from guided_sr.training.run import Run

RUN_FILE = "run.json"
CHECKPOINT_FOLDER = "checkpoints"

FREE_KEYS = (
    "log_every",
    "validate_every",
    "checkpoint_every",
    "micro_batch_size",
    "steps_per_dispatch",
    "precision",
    "data.workers",
)
"""These may change between two sittings of a run, as they do not change what it learns."""


@contextmanager
def exclusive(workdir: Path) -> Iterator[None]:
    """Hold a workdir for this run's processes, unless another trainer is at work in it."""
    with ExitStack() as stack:
        complaint = ""
        if distributed.is_primary():
            try:
                stack.enter_context(locked(workdir / ".training.lock", wait=False))
                remove_leftovers(workdir)
            except TimeoutError:
                complaint = "is in use by another trainer. Wait for it, or choose another workdir"
            except OSError as error:
                complaint = f"cannot be written: {error.strerror}. Choose another workdir"
        if complaint := distributed.all_gather(complaint)[0]:
            raise ConfigError(f"{workdir} {complaint}.")
        yield


def claim(workdir: Path, config: ConfigDict) -> Run:
    """Build a config's run and record it, unless the folder holds the results of another."""
    record = _record(workdir)
    run = _as_begun(config, record) if record else Run(config)
    description = json.loads(json.dumps(run.provenance()))
    if record:
        held, asked = dict(flattened(record)), dict(flattened(description))
        for key in sorted((held.keys() | asked.keys()) - {f"config.{key}" for key in FREE_KEYS}):
            # An option that is newer than the run counts as off.
            if held.get(key, 0) != asked.get(key, 0):
                raise ConfigError(
                    f"{workdir} holds a different run: its {key} is {held.get(key)!r}, not "
                    f"{asked.get(key)!r}. Choose another workdir, and set init_from to build on it."
                )
    if distributed.is_primary():
        write_text(workdir / RUN_FILE, json.dumps(description, indent=2))
    return run


def _as_begun(config: ConfigDict, record: dict[str, Any]) -> Run:
    """Leave out what an upgrade has changed: a model's new layers, and the weights of a name."""
    config, stored = copy.deepcopy(config), record["config"]["model"]
    if stored["name"] == config.model.name:
        config.model.update({k: v for k, v in migrated(stored).items() if k not in stored})
    return Run(config, record.get("parent") if config.init_from in registry.NETWORKS else None)


def _record(workdir: Path) -> dict[str, Any] | None:
    """The description of the run whose results the folder holds, if it holds any."""
    if not (workdir / WORKDIR_FILE).exists() and not any((workdir / CHECKPOINT_FOLDER).glob("*")):
        return None
    if not (workdir / RUN_FILE).exists():
        raise ConfigError(f"{workdir} holds weights of an unknown run. Choose another workdir.")
    try:
        record = json.loads((workdir / RUN_FILE).read_bytes())
        migrated(record["config"]["model"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ConfigError(
            f"{workdir / RUN_FILE} is damaged, so the run in that folder is unknown. Restore the "
            "file, or choose another workdir."
        ) from error
    return record

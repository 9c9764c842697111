"""Keeps two different runs out of one folder."""

import json
from pathlib import Path
from typing import Any

from guided_sr.errors import ConfigError
from guided_sr.models.weights import WORKDIR_FILE
from guided_sr.outputs import write_text
from guided_sr.training.config import flattened

RUN_FILE = "run.json"
CHECKPOINT_FOLDER = "checkpoints"

# These may change between two sittings of a run, as they do not change what it learns.
_FREE_KEYS = {
    f"config.{key}"
    for key in ("log_every", "validate_every", "checkpoint_every", "micro_batch_size")
}


def claim(workdir: Path, run: dict[str, Any]) -> None:
    """Record a run's description, unless the folder holds the results of another."""
    record = workdir / RUN_FILE
    if (workdir / WORKDIR_FILE).exists() or any((workdir / CHECKPOINT_FOLDER).glob("*")):
        if not record.exists():
            raise ConfigError(f"{workdir} holds weights of an unknown run. Choose another workdir.")
        held = dict(flattened(json.loads(record.read_text(encoding="utf-8"))))
        asked = dict(flattened(json.loads(json.dumps(run))))
        for key in sorted((held.keys() | asked.keys()) - _FREE_KEYS):
            if held.get(key) != asked.get(key):
                raise ConfigError(
                    f"{workdir} holds a different run: its {key} is {held.get(key)!r}, not "
                    f"{asked.get(key)!r}. Choose another workdir, and set init_from to build on it."
                )
    write_text(record, json.dumps(run, indent=2))

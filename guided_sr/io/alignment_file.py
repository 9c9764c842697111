"""A rig's alignment as JSON, to be found once and used for every frame."""

import json
from pathlib import Path

import numpy as np

from guided_sr._support.outputs import write_text
from guided_sr.alignment import Motion
from guided_sr.errors import InputError

FORMAT_VERSION = 1

_FIELDS = {"linear": 0, "shift": 0, "parallax": 2}  # With each one's number of axes.


def save_motion(motion: Motion, path: Path) -> None:
    """Write each complex number as `[across, down]`."""
    parts = {name: np.asarray(getattr(motion, name)) for name in _FIELDS}
    pairs = {name: np.stack([z.real, z.imag], -1).tolist() for name, z in parts.items()}
    write_text(path, json.dumps({"format_version": FORMAT_VERSION} | pairs))


def load_motion(path: str | Path) -> Motion:
    """Read a saved alignment, for the `motion` option."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {stored['format_version']}, not {FORMAT_VERSION}")
        parts = {name: np.array(stored[name], float).view(complex).squeeze(-1) for name in _FIELDS}
        sound = all(z.ndim == _FIELDS[name] and (abs(z) < 10).all() for name, z in parts.items())
        if not sound or abs(parts["linear"]) < 0.01:
            raise ValueError("its numbers are out of range")
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} is not a saved alignment: {error}.") from error
    return Motion(complex(parts["linear"]), complex(parts["shift"]), parts["parallax"])

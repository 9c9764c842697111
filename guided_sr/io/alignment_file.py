"""A rig's alignment and sensor as JSON, to be found once and used for every frame."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from guided_sr._support.outputs import write_text
from guided_sr.alignment import Motion
from guided_sr.errors import InputError
from guided_sr.sensor.degradation import MAX_BLUR
from guided_sr.sensor.estimation import Sensor

FORMAT_VERSION = 2

_FIELDS = {"linear": 0, "shift": 0, "parallax": 2}  # With each one's number of axes.


@dataclass(frozen=True, eq=False)
class Rig(Motion):
    """A motion, with the sensor that was estimated beside it. Files of format 1 have none."""

    sensor: Sensor | None = None


def save_motion(motion: Motion, path: Path, sensor: Sensor | None = None) -> None:
    """Write each complex number as `[across, down]`."""
    parts = {name: np.asarray(getattr(motion, name)) for name in _FIELDS}
    pairs = {name: np.stack([z.real, z.imag], -1).tolist() for name, z in parts.items()}
    described = sensor and {name: values.tolist() for name, values in sensor._asdict().items()}
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, "sensor": described} | pairs))


def load_motion(path: str | Path) -> Motion:
    """Read a saved alignment, for the `motion` option."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"its format is {stored['format_version']}, not 1 to {FORMAT_VERSION}")
        parts = {name: np.array(stored[name], float).view(complex).squeeze(-1) for name in _FIELDS}
        sound = all(z.ndim == _FIELDS[name] and (abs(z) < 10).all() for name, z in parts.items())
        sensor = None
        if stored.get("sensor"):
            numbers = np.array([stored["sensor"][name] for name in Sensor._fields], float)
            limits = np.reshape([MAX_BLUR, 1, np.finfo(float).max], (3, 1))
            sound &= numbers.ndim == 2 and bool(np.all((numbers >= 0) & (numbers <= limits)))
            sensor = Sensor(*numbers)
        if not sound or abs(parts["linear"]) < 0.01:
            raise ValueError("its numbers are out of range")
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} is not a saved alignment: {error}.") from error
    return Rig(complex(parts["linear"]), complex(parts["shift"]), parts["parallax"], sensor)

"""Guided super-resolution: a coarse measurement and a sharp photo in, a sharp measurement out."""

import importlib
from typing import TYPE_CHECKING, Any

from guided_sr.errors import GuidedSRError

if TYPE_CHECKING:
    from guided_sr.inference.arrays import restore, upscale
    from guided_sr.inference.files import upscale_file
    from guided_sr.io.alignment_file import load_motion
    from guided_sr.models.weights import load_model
    from guided_sr.sensor.degradation import Degradation
    from guided_sr.sensor.observation import Estimate, Observation

__version__ = "0.3.0"
__all__ = [
    "Degradation",
    "Estimate",
    "GuidedSRError",
    "Observation",
    "load_model",
    "load_motion",
    "restore",
    "upscale",
    "upscale_file",
]

# Loaded on first use, so that `--help` needs no JAX and `guided_sr.mm` needs no Flax.
_HOMES = {
    "Degradation": "sensor.degradation",
    "Estimate": "sensor.observation",
    "Observation": "sensor.observation",
    "load_model": "models.weights",
    "load_motion": "io.alignment_file",
    "upscale_file": "inference.files",
    "restore": "inference.arrays",
    "upscale": "inference.arrays",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

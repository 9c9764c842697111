"""Weight files: safetensors, with the network's description and origin in the metadata."""

import hashlib
import json
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy
from flax.traverse_util import unflatten_dict
from jaxtyping import PyTree

from guided_sr import __version__
from guided_sr._support.outputs import replacing
from guided_sr.errors import WeightsError
from guided_sr.models import registry
from guided_sr.models.model import Model, param_shapes

FORMAT_VERSION = 3
WORKDIR_FILE = "model.safetensors"
SHIPPED = Path(__file__).parent / "shipped"

_KEY = "guided_sr"
_ADDED_FIELDS = {
    "hybrid": {"context": 0, "revise": False, "sensor_inputs": False, "target_blocks": 0}
}


def load_model(name_or_path: str | PathLike[str], scale: int | None = None) -> Model:
    """Load a model by its name, from a weight file, or from the workdir of a training run.

    Args:
        name_or_path: A name wins over a folder that is called the same; write `./mm` for that.
        scale: By default 4 for a name, and whatever a file holds.
    """
    if isinstance(name_or_path, str) and name_or_path in registry.NETWORKS:
        return _named(name_or_path, scale or 4)
    path = Path(name_or_path)
    if not path.exists():
        raise WeightsError(
            f"{path} is neither a weight file, a workdir, nor one of the models "
            f"{', '.join(registry.NETWORKS)}."
        )
    model = _read(path / WORKDIR_FILE if path.is_dir() else path)
    if scale not in (None, model.network.scale):
        raise WeightsError(f"{path} holds weights for x{model.network.scale}, not for x{scale}.")
    return model


def shipped_scales(name: str) -> list[int]:
    """Return the scales for which the package has weights of a model."""
    return sorted(int(path.stem.rpartition("_x")[2]) for path in SHIPPED.glob(f"{name}_x*"))


def save_model(model: Model, path: Path) -> None:
    """Write a weight file."""
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "network": registry.describe(model.network),
        "provenance": model.provenance,
    }
    # The writer scrambles arrays that are not in C order.
    tensors = {name: np.asarray(leaf, order="C") for name, leaf in by_name(model.params).items()}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, {_KEY: json.dumps(header)}))


def migrated(description: dict[str, Any]) -> dict[str, Any]:
    """Give a stored network the fields that were added since, at the values that it stood for."""
    return _ADDED_FIELDS.get(description["name"], {}) | description


def fingerprint(params: PyTree) -> str:
    """Return a short hash of the weights' values."""
    values = b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(params))
    return hashlib.sha256(values).hexdigest()[:16]


def by_name(params: PyTree) -> dict[str, jax.Array]:
    """Flatten weights to the names that they have in a file."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(params)
    }


@cache
def _named(name: str, scale: int) -> Model:
    if not registry.NETWORKS[name].learned:
        return Model(registry.NETWORKS[name](scale=scale), {})
    if scale not in shipped_scales(name):
        scales = ", ".join(f"x{scale}" for scale in shipped_scales(name)) or "no scale"
        raise WeightsError(
            f"The model {name!r} has no weights for x{scale}; it ships with {scales}. "
            "Train it at this scale, or use 'regression', which needs no weights."
        )
    return _read(SHIPPED / f"{name}_x{scale}.safetensors")


def _read(path: Path) -> Model:
    if not path.is_file():
        raise WeightsError(f"{path.parent} holds no {path.name}. Has its training finished?")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if (version := header["format_version"]) > FORMAT_VERSION:
                raise WeightsError(
                    f"{path} has weight format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade guided_sr."
                )
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        network, provenance = registry.build(migrated(header["network"])), header["provenance"]
    except (safetensors.SafetensorError, OSError, KeyError, json.JSONDecodeError) as error:
        raise WeightsError(f"{path} is not a whole guided_sr weight file ({error}).") from error

    with jax.ensure_compile_time_eval():  # A cached model must not hold a caller's tracers.
        arrays = jax.device_put(tensors)
    # Tracing a network for its tree is slow. Our own files are known to fit.
    if path.parent == SHIPPED and network.plain_params:
        return Model(network, unflatten_dict(arrays, sep="/"), provenance)
    template = param_shapes(network)
    shapes = {name: leaf.shape for name, leaf in by_name(template).items()}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise WeightsError(f"The tensors in {path} do not fit its {header['network']['name']!r}.")
    leaves = [arrays[name] for name in shapes]
    return Model(network, jax.tree.unflatten(jax.tree.structure(template), leaves), provenance)

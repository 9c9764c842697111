"""The keys of a training config, their defaults, and how a config is loaded and overridden."""

import ast
import dataclasses
import difflib
import runpy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from guided_sr.data.augmentation import Augmentation
from guided_sr.errors import ConfigError
from guided_sr.models import registry

# A wheel holds the configs inside the package; a checkout, beside it.
_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def base_config(model: str) -> ConfigDict:
    """Return every key at its default. `docs/training.md` explains them."""
    return ConfigDict(
        {
            "model": registry.describe(registry.build({"name": model})),
            "init_from": "",
            "seed": 0,
            "steps": 2000,
            "batch_size": 16,
            "micro_batch_size": 0,
            "steps_per_dispatch": 0,
            "precision": "float32",
            "data": {
                "root": "",
                "patch_size": 64,
                "degradation": "bicubic",
                "workers": 0,
                "sources": {},
            },
            "loss": {
                "pixel": "rmse",
                "pixel_weight": 1.0,
                "psnr_ceiling": 47.0,
                "adversarial_weight": 0.0,
                "gradient_penalty": 0.0,
            },
            "optimizer": {
                "name": "muon",
                "learning_rate": 2e-3,
                "discriminator_learning_rate": 1e-4,
                "schedule": "linear",
                "warmup": 0.03,
                "b1": 0.9,
                "b2": 0.99,
                "weight_decay": 0.0,
                "clip_norm": 0.0,
            },
            "log_every": 50,
            "validate_every": 500,
            "checkpoint_every": 500,
        }
    )


def source(
    dataset: str,
    path: str = "",
    *,
    subset: str = "",
    weight: float = 1.0,
    align: bool = False,
    simulate: bool = False,
    **augmentation: Any,
) -> ConfigDict:
    """Return an entry for `data.sources`, whose `path` lies under `data.root`."""
    fields = dataclasses.asdict(Augmentation(**augmentation))
    return ConfigDict(
        {
            "dataset": dataset,
            "path": path,
            "subset": subset,
            "weight": float(weight),
            "align": align,
            "simulate": simulate,
            "augment": fields,
        }
    )


def load_config(name_or_path: str | Path) -> ConfigDict:
    """Run the `get_config` of a file, or of a bundled config by its name."""
    path = Path(name_or_path)
    if not path.is_file():
        path = BUNDLED / f"{name_or_path}.py"
    if not path.is_file():
        names = ", ".join(sorted(path.stem for path in BUNDLED.glob("*.py")))
        raise ConfigError(f"{name_or_path} is neither a file nor a bundled config: {names}.")
    if (get_config := runpy.run_path(str(path)).get("get_config")) is None:
        raise ConfigError(f"{path} must define get_config().")
    try:
        config = get_config()
    except (AttributeError, KeyError, TypeError) as error:  # How a locked config refuses a key.
        raise ConfigError(f"{path}: {error}") from error
    check_keys(config)
    return config


def check_keys(config: ConfigDict) -> None:
    """Refuse keys that nothing reads, which are most often mistyped ones."""
    known = base_config(config.model.name)
    known.data.sources = {name: source("") for name in config.data.sources}
    known_keys = dict(flattened(known.to_dict()))
    for key, _ in flattened(config.to_dict()):
        _require(key, known_keys)


def override(config: ConfigDict, key: str, text: str) -> None:
    """Set a dotted key from the command line's text, read as the type that the key has."""
    _require(key, values := dict(flattened(config.to_dict())))
    kind = type(values[key])
    try:
        value = text if kind is str else ast.literal_eval(text.title() if kind is bool else text)
        config.update_from_flattened_dict({key: value})
    except (ValueError, SyntaxError, TypeError) as error:
        raise ConfigError(f"{key} takes a value of type {kind.__name__}, not {text!r}.") from error


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested dictionaries under its dotted key."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _require(key: str, known: Mapping[str, Any]) -> None:
    if key not in known:
        nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
        raise ConfigError(f"The config has no key {key!r}. Did you mean {nearest!r}?")

"""The record of what made an output: version, weights, options and inputs, with no paths."""

import dataclasses
import hashlib
import json
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_sr import __version__
from guided_sr.io import datasets, picture, sidecars
from guided_sr.io.headers import RECORD_DOMAIN
from guided_sr.io.reading import files_of, reading
from guided_sr.models import registry, weights
from guided_sr.models.model import Model

Record = dict[str, Any]

_WITHOUT_EFFECT = ("tile", "share_tiles")
_PNG_KEY = "guided_sr"
_PNG_HEADER_BYTES = 33


class Origin(NamedTuple):
    """What a result came from."""

    record: Record
    files: tuple[Path, ...]
    """All that was read, none of which may be overwritten."""

    @classmethod
    def of(cls, inputs: Sequence[Path], options: Mapping[str, Any]) -> "Origin":
        """Take the input paths and the keyword options of `upscale_file`."""
        return cls(describe(inputs, options), tuple(files_read(inputs, options)))


def describe(inputs: Iterable[Path], options: Mapping[str, Any]) -> Record:
    """Describe a call of `upscale_file`. Files and arrays among its options become fingerprints."""
    given = {k: v for k, v in sorted(options.items()) if v is not None and k not in _WITHOUT_EFFECT}
    name, fingerprint = _model(given.pop("model", "hybrid"))
    return {
        "version": __version__,
        "model": name,
        "weights": fingerprint,
        "options": {name: _plain(value) for name, value in given.items()},
        "inputs": [_of_image(path) for path in inputs],
    }


def as_saved(record: Record, dtype: str | None) -> Record:
    """Add the one option that is given only when a result is saved."""
    return record | {"options": record["options"] | ({"dtype": dtype} if dtype else {})}


def files_read(inputs: Iterable[Path], options: Mapping[str, Any]) -> list[Path]:
    """Return every file that such a call reads."""
    named = [Path(value) for value in options.values() if _is_path(value)]
    named = [path / weights.WORKDIR_FILE if path.is_dir() else path for path in named]
    return [part for path in (*inputs, *named) for part in files_of(path)]


def read(output: Path) -> Record | None:
    """Return an output's record, or None if we did not write that file."""
    with suppress(Exception):  # A file of someone else's may be anything.
        if output.suffix.lower() in (".png", ".jpg", ".jpeg"):
            with picture.open_picture(output) as image:
                return dict(
                    json.loads(image.info[_PNG_KEY if image.format == "PNG" else "comment"])
                )
        if output.suffix.lower() in (".tif", ".tiff"):
            with datasets.opened(output) as file:
                return dict(json.loads(file.tags(ns=RECORD_DOMAIN)["record"]))
        record = json.loads(Path(f"{output}{sidecars.RECORD}").read_bytes())
        return record if record.pop("output") == _of_file(output) else None
    return None


def add_to_png(path: Path, record: Record) -> None:
    """Put a record into a text chunk."""
    chunk, png = f"tEXt{_PNG_KEY}\0{json.dumps(record)}".encode(), path.read_bytes()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(png[:_PNG_HEADER_BYTES] + framed + png[_PNG_HEADER_BYTES:])


def write_beside(path: Path, record: Record) -> None:
    """For a format that holds values alone. The record names the contents that it belongs to."""
    text = json.dumps(record | {"output": _of_file(path)}, indent=2)
    Path(f"{path}{sidecars.RECORD}").write_text(text, encoding="utf-8")


def _model(model: Any) -> tuple[str, str | None]:
    if isinstance(model, Model):
        return type(model.network).__name__, weights.fingerprint([model.params])
    if isinstance(model, str) and model in registry.NETWORKS:
        return model, _of_shipped(model)
    path = Path(model, weights.WORKDIR_FILE) if Path(model).is_dir() else Path(model)
    return _of_weight_file(Path(model), datasets.identity(path) if path.is_file() else None)


@cache
def _of_shipped(name: str) -> str | None:
    """A name stands for its weights at every scale."""
    shipped = sorted(weights.SHIPPED.glob(f"{name}_x*"))
    return _digest("".join(map(_of_file, shipped)).encode()) if shipped else None


@cache
def _of_weight_file(path: Path, _identity: object) -> tuple[str, str | None]:
    return _model(weights.load_model(path))


def _is_path(value: Any) -> bool:
    """A word such as `auto` is an option's value, even if a file is called that."""
    return isinstance(value, PathLike) or (
        isinstance(value, str) and not value.isalnum() and Path(value).exists()
    )


def _plain(value: Any) -> Any:
    if _is_path(value):
        return _of_image(Path(value))
    if value is None or isinstance(value, str | bool):
        return value
    if dataclasses.is_dataclass(value):
        return {
            field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list) and len(value) <= 8:
        return [_plain(item) for item in value]
    array = np.asarray(value)
    if array.dtype.kind == "O":  # Its text might hold a path or an address in memory.
        return type(value).__name__
    if array.ndim:
        return _digest(f"{array.shape}{array.dtype}".encode() + array.tobytes())
    # JSON has no complex numbers and no NaN.
    return array.item() if array.dtype.kind in "biuf" and np.isfinite(array) else str(array)


def _of_image(path: Path) -> str:
    with reading(path):
        parts = {part.resolve() for part in files_of(path) if part.suffix.lower() != ".ovr"}
        return _digest("".join(sorted(map(_of_file, parts))).encode())


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]

"""Keeps exported programs between commands.

JAX keeps what it compiles, but must trace a function again to look it up, which takes a command
longer than the work on one image does.
"""

import gzip
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import jax
from jaxtyping import PyTree

from guided_sr._support.cache import compiled_folder
from guided_sr._support.outputs import replacing
from guided_sr._xla import plain
from guided_sr.errors import InputError


def jit(function: Callable[..., PyTree]) -> Callable[..., PyTree]:
    """`jax.jit` for a function of a network, names and pytrees, which returns an array."""

    @jax.jit(static_argnums=(0, 1))
    @wraps(function)
    def run(network: Any, names: tuple, *arguments: PyTree) -> PyTree:
        in_command = jax.config.values["jax_compilation_cache_dir"] == str(compiled_folder())
        # A change to someone else's network would go unnoticed.
        if plain() or not in_command or not type(network).__module__.startswith("guided_sr."):
            return function(network, names, *arguments)
        leaves, structure = jax.tree.flatten(arguments)
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        flat = jax.jit(lambda *x: function(network, names, *jax.tree.unflatten(structure, x)))
        path = _place(function.__qualname__, network, names, structure, shapes)
        return _program(path, lambda: jax.export.export(flat)(*shapes)).call(*leaves)

    return run


def _place(*call: Any) -> Path:
    context = jax.__version__, jax.default_backend(), jax.config.values, _source_digest()
    digest = hashlib.sha256(repr((call, context)).encode()).hexdigest()
    return compiled_folder() / f"traced-{digest}"


def _program(path: Path, trace: Callable[[], jax.export.Exported]) -> jax.export.Exported:
    with suppress(Exception):  # Whether absent or damaged, it is made again.
        return jax.export.deserialize(bytearray(gzip.decompress(path.read_bytes())))
    contents = trace().serialize()
    with suppress(InputError), replacing(path) as temporary:  # A full disk only costs time.
        temporary.write_bytes(gzip.compress(contents, 1))
    return jax.export.deserialize(contents)


@cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()

"""Keeps the functions that work on the host out of JAX's transformations."""

import jax

from guided_sr.errors import InputError


def refuse_tracers(*arrays: object, use: str) -> None:
    """Say what to `use` instead, if a call was made under `jit`, `vmap` or `grad`."""
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        raise InputError(
            f"This call works on the host, so it cannot run under jit, vmap or grad. There, {use}."
        )

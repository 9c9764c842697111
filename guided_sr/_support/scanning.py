"""A `lax.scan` whose gradient needs memory in proportion to the logarithm of its length."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

_BRANCHES = 16


def checkpointed_scan(
    body: Callable[[PyTree, Array], tuple[PyTree, Array]], carry: PyTree, inputs: Array
) -> tuple[PyTree, Array]:
    """Scan in nested blocks, each of which the backward pass recomputes from its first carry."""
    if len(inputs) <= _BRANCHES:
        return jax.lax.scan(body, carry, inputs)
    size = _BRANCHES
    while size * _BRANCHES < len(inputs):
        size *= _BRANCHES
    block = jax.checkpoint(partial(checkpointed_scan, body))
    whole, rest = jnp.split(inputs, [len(inputs) // size * size])
    carry, outputs = jax.lax.scan(block, carry, whole.reshape(-1, size))
    outputs = jax.lax.collapse(outputs, 0, 2)
    if not len(rest):
        return carry, outputs
    carry, last = block(carry, rest)
    return carry, jnp.concatenate([outputs, last])

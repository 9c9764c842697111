"""Stop XLA from fusing two steps into one loop on a CPU.

It fuses whatever it can. Where one step reorders or pads its values, the joint loop loses the
vector units, and takes many times as long as the two apart.
"""

import jax
import numpy as np
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array

from guided_sr._xla import plain


def barrier(array: Array) -> Array:
    """Return the array. A CPU writes it to memory here, and other devices see no step at all."""
    return array if plain() or isinstance(array, np.ndarray) else _barrier_p.bind(array)


def _behind_a_call(array: Array) -> Array:
    # JAX 0.10 drops a bare barrier before it fuses, but it keeps this call, which copies nothing.
    with set_xla_metadata(inlineable="false"):
        return jax.jit(lax.optimization_barrier)(array)


_barrier_p = Primitive("guided_sr_barrier")
_barrier_p.def_impl(lambda array: array)
_barrier_p.def_abstract_eval(lambda array: array)
ad.deflinear2(_barrier_p, lambda cotangent, _: [barrier(cotangent)])
batching.defvectorized(_barrier_p)
mlir.register_lowering(_barrier_p, lambda _, array: [array])
mlir.register_lowering(_barrier_p, mlir.lower_fun(_behind_a_call, multiple_results=False), "cpu")

"""The ONNX form of each JAX primitive that the models use."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

Value = str | np.ndarray | Sequence[int]
"""A node's name, a constant, or integers such as a shape."""
Add = Callable[..., str]
"""Adds a node, given its operator, inputs and attributes, and returns its name."""

_SAME = {
    "abs": "Abs",
    "add": "Add",
    "and": "And",
    "div": "Div",
    "eq": "Equal",
    "exp": "Exp",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "log": "Log",
    "lt": "Less",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "not": "Not",
    "or": "Or",
    "sign": "Sign",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tanh": "Tanh",
}
_REDUCTIONS = {"reduce_sum": "ReduceSum", "reduce_max": "ReduceMax", "reduce_min": "ReduceMin"}


def _shape(atom: Any) -> tuple[int, ...]:
    return atom.aval.shape


def _same(add: Add, equation: Any, *inputs: Value) -> str:
    return add(_SAME[equation.primitive.name], *inputs)


def _reduce(add: Add, equation: Any, x: Value) -> str:
    return add(_REDUCTIONS[equation.primitive.name], x, equation.params["axes"], keepdims=0)


def _reshape(add: Add, equation: Any, x: Value) -> str:
    return add("Reshape", x, _shape(equation.outvars[0]))


def _cast(add: Add, equation: Any, x: Value) -> str:
    return add("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(equation.outvars[0].aval.dtype))


def _broadcast(add: Add, equation: Any, x: Value) -> str:
    shape = _shape(equation.outvars[0])
    placed = np.ones(len(shape), np.int64)
    placed[list(equation.params["broadcast_dimensions"])] = _shape(equation.invars[0])
    return add("Expand", add("Reshape", x, placed), shape)


def _slice(add: Add, equation: Any, x: Value) -> str:
    starts, stops = equation.params["start_indices"], equation.params["limit_indices"]
    steps = equation.params["strides"] or [1] * len(starts)
    return add("Slice", x, starts, stops, range(len(starts)), steps)


def _reverse(add: Add, equation: Any, x: Value) -> str:
    axes = equation.params["dimensions"]
    return add("Slice", x, [-1] * len(axes), [-(2**62)] * len(axes), axes, [-1] * len(axes))


def _split(add: Add, equation: Any, x: Value) -> list[str]:
    stops, axis = np.cumsum(equation.params["sizes"]), equation.params["axis"]
    return [add("Slice", x, [a], [b], [axis]) for a, b in zip([0, *stops], stops, strict=False)]


def _stack(add: Add, equation: Any, *inputs: Value) -> str:
    axis = equation.params["axis"]
    return add("Concat", *(add("Unsqueeze", x, [axis]) for x in inputs), axis=axis)


def _unstack(add: Add, equation: Any, x: Value) -> list[str]:
    indices = np.arange(len(equation.outvars))
    return [add("Gather", x, np.asarray(i), axis=equation.params["axis"]) for i in indices]


def _pad(add: Add, equation: Any, x: Value, fill: Value) -> str:
    before, after, _ = zip(*equation.params["padding_config"], strict=True)
    return add("Pad", x, before + after, fill)


def _take(add: Add, equation: Any, x: Value, indices: np.ndarray) -> str:
    (axis,) = equation.params["dimension_numbers"].start_index_map
    return add("Gather", x, indices[..., 0], axis=axis)


def _dot(add: Add, equation: Any, a: Value, b: Value) -> str:
    summed, batch = equation.params["dimension_numbers"]

    def matrices(x: Value, side: int) -> str:
        shape = _shape(equation.invars[side])
        free = [axis for axis in range(len(shape)) if axis not in (*summed[side], *batch[side])]
        groups = (batch[side], summed[side], free) if side else (batch[side], free, summed[side])
        ordered = add("Transpose", x, perm=[axis for group in groups for axis in group])
        return add("Reshape", ordered, [math.prod(shape[axis] for axis in g) for g in groups])

    return _reshape(add, equation, add("MatMul", matrices(a, 0), matrices(b, 1)))


def _convolve(add: Add, equation: Any, image: Value, kernel: Value) -> str:
    pads = [size // 2 for size in _shape(equation.invars[1])[:2]] * 2
    image, kernel = (
        add("Transpose", image, perm=[0, 3, 1, 2]),
        add("Transpose", kernel, perm=[3, 2, 0, 1]),
    )
    return add("Transpose", add("Conv", image, kernel, pads=pads), perm=[0, 2, 3, 1])


def _sliding_max(add: Add, equation: Any, image: Value) -> str:
    planes = add("Reshape", image, [-1, 1, *_shape(equation.invars[0])[-3:-1]])
    window = equation.params["window_dimensions"][-3:-1]
    return _reshape(add, equation, add("MaxPool", planes, kernel_shape=window))


RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_SAME, _same),
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda add, e, *inputs: add("Concat", *inputs, axis=e.params["dimension"]),
    "convert_element_type": _cast,
    "dot_general": _dot,
    "gather": _take,
    "guided_sr_conv": _convolve,
    "integer_pow": lambda add, e, x: add("Pow", x, np.array(e.params["y"], np.float32)),
    "is_finite": lambda add, _, x: add("Less", add("Abs", x), np.array(np.inf, np.float32)),
    "ne": lambda add, _, a, b: add("Not", add("Equal", a, b)),
    "pad": _pad,
    "reduce_window_max": _sliding_max,
    "reshape": _reshape,
    "rev": _reverse,
    "rsqrt": lambda add, _, x: add("Reciprocal", add("Sqrt", x)),
    "select_n": lambda add, _, which, no, yes: add("Where", which, yes, no),
    "slice": _slice,
    "split": _split,
    "square": lambda add, _, x: add("Mul", x, x),
    "squeeze": _reshape,
    "stack": _stack,
    "transpose": lambda add, e, x: add("Transpose", x, perm=e.params["permutation"]),
    "unstack": _unstack,
}

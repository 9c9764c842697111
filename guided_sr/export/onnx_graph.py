"""Turn a JAX function of fixed shapes into an ONNX graph.

jax2onnx would do this, but it cannot be installed beside a current Orbax.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend import core

from guided_sr import __version__
from guided_sr.errors import WeightsError
from guided_sr.export.onnx_rules import RULES, Value

_OPSET, _IR_VERSION = 18, 9
_FOLDED_VALUES = 1024  # A larger constant is left as the operation that spreads it.


def to_onnx(function: Callable, inputs: dict[str, np.ndarray], output: str) -> bytes:
    """Return the serialised model of a function with one output, for inputs shaped like these."""
    traced, graph = jax.make_jaxpr(function)(*inputs.values()), _Graph()
    (result,) = graph.run(traced, list(inputs))
    graph.nodes.append(onnx.helper.make_node("Identity", [graph.named(result)], [output]))

    def declared(name: str, like: Any) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, like.shape)

    ends = [declared(*item) for item in inputs.items()], [declared(output, traced.out_avals[0])]
    nodes, used = graph.needed_for(output)
    constants = [tensor for tensor in graph.constants.values() if tensor.name in used]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "guided_sr", *ends, constants),
        producer_name="guided_sr",
        producer_version=__version__,
        ir_version=_IR_VERSION,
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
    )
    onnx.checker.check_model(model)
    return model.SerializeToString()


class _Graph:
    """Follows a jaxpr. What is known already is computed, and the rest becomes nodes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[tuple, onnx.TensorProto] = {}

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        names = [self.named(value) for value in inputs]
        self.nodes.append(onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def named(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value, None if isinstance(value, np.ndarray) else np.int64)
        tensor = onnx.numpy_helper.from_array(array, f"constant_{len(self.constants)}")
        return self.constants.setdefault((array.dtype, array.shape, array.tobytes()), tensor).name

    def needed_for(self, output: str) -> tuple[list[onnx.NodeProto], set[str]]:
        used = {output}
        for node in reversed(self.nodes):
            used.update(node.input if node.output[0] in used else ())
        return [node for node in self.nodes if node.output[0] in used], used

    def run(self, closed: Any, inputs: Sequence[Value]) -> list[Value]:
        jaxpr = closed.jaxpr
        given = [*map(np.asarray, closed.consts), *inputs]
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

        def read(atom: Any) -> Value:
            literal = isinstance(atom, core.Literal)
            return np.asarray(atom.val, atom.aval.dtype) if literal else values[atom]

        for equation in jaxpr.eqns:
            outputs = self._equation(equation, [read(atom) for atom in equation.invars])
            values.update(zip(equation.outvars, outputs, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def _equation(self, equation: Any, inputs: list[Value]) -> Sequence[Value]:
        primitive, params = equation.primitive, equation.params
        match primitive.name:
            case "jit" | "custom_jvp_call":
                return self.run(params.get("jaxpr") or params["call_jaxpr"], inputs)
            case "cond" if params.get("branches_platforms"):  # The last is for any platform.
                return self.run(params["branches"][-1], inputs[1:])
            case "scan":
                return self._unrolled(equation, inputs)
            case "guided_sr_barrier" | "optimization_barrier" | "stop_gradient" | "copy":
                return inputs
        if not any(variable.aval.size for variable in equation.outvars):  # Reshape misreads a 0.
            return [np.zeros(v.aval.shape, v.aval.dtype) for v in equation.outvars]
        known = [value for value in inputs if isinstance(value, np.ndarray)]
        small = equation.outvars[0].aval.size <= sum(x.size for x in known) + _FOLDED_VALUES
        if len(known) == len(inputs) and (small or not known):
            outputs = primitive.bind(*map(jax.numpy.asarray, known), **params)
            return [np.asarray(output) for output in jax.tree.leaves(outputs)]
        if primitive.name not in RULES:
            raise WeightsError(f"The model uses {primitive.name}, which has no ONNX form here.")
        outputs = RULES[primitive.name](self.add, equation, *inputs)
        return outputs if primitive.multiple_results else [outputs]

    def _unrolled(self, equation: Any, inputs: list[Value]) -> list[Value]:
        """A scan. What it steps through and what it stacks have one axis more than in its body."""
        body = equation.params["jaxpr"]

        def unstacked(variables: Sequence[Any], inner: Sequence[Any]) -> int:
            return sum(x.aval.ndim == y.ndim for x, y in zip(variables, inner, strict=True))

        whole = unstacked(equation.invars, body.in_avals)
        carried = unstacked(equation.outvars, body.out_avals)
        fixed, carry, rows = inputs[: whole - carried], inputs[whole - carried : whole], []
        for turn in range(equation.params["length"]):
            parts = [self._row(stack, turn) for stack in inputs[whole:]]
            outputs = self.run(body, [*fixed, *carry, *parts])
            carry = outputs[:carried]
            rows.append([self.add("Unsqueeze", output, [0]) for output in outputs[carried:]])
        return [*carry, *(self.add("Concat", *row, axis=0) for row in zip(*rows, strict=True))]

    def _row(self, stack: Value, index: int) -> Value:
        known = isinstance(stack, np.ndarray)
        return np.asarray(stack[index]) if known else self.add("Gather", stack, np.asarray(index))

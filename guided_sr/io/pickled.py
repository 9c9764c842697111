"""Arrays of numbers in a pickle.

A pickle can call anything, and even NumPy's own constructors will take its bytes for pointers.
So it is given stand-ins, which only ever read bytes as numbers.
"""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError

_NUMPY = re.compile(r"numpy(\._?core\.(multiarray|numeric))?")


def read_pickled_arrays(path: Path) -> Any:
    """Read arrays that may be nested in lists and tuples."""
    with path.open("rb") as file:
        try:
            return _unwrapped(_ArraysOnly(file, encoding="latin1").load())
        except Exception as error:  # The documentation of `pickle` sets no limit to the kinds.
            raise InputError(str(error)) from error


class _Dtype:
    def __init__(self, code: str, *_: Any) -> None:
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple) -> None:
        self.order = state[1]


class _Array:
    def __init__(self, *_: Any) -> None:
        self.value: Any = None

    def __setstate__(self, state: tuple) -> None:
        shape, dtype, fortran, data = state[-4:]
        if isinstance(data, list) and data:  # An array of objects, used as a list.
            self.value = np.fromiter(data, object).reshape(shape).tolist()
        else:
            self.value = _from_buffer(data, dtype, shape, "F" if fortran else "C").value


def _from_buffer(data: Any, dtype: _Dtype, shape: tuple, order: Any, axes: Any = None) -> _Array:
    if not re.fullmatch(r"[biuf][1248]", dtype.code):
        raise ValueError(f"it holds {dtype.code!r}; only arrays of numbers are allowed")
    data = data.encode("latin1") if isinstance(data, str) else data  # As Python 2 wrote it.
    values, array = np.frombuffer(data, dtype.order + dtype.code), _Array()
    array.value = (
        values.reshape(shape).transpose(axes) if axes else values.reshape(shape, order=order)
    )
    return array


def _unwrapped(item: Any) -> Any:
    if isinstance(item, _Array):
        if item.value is None:
            raise ValueError(
                "it builds an array from raw memory; only arrays of numbers are allowed"
            )
        item = item.value
    return [_unwrapped(part) for part in item] if isinstance(item, list | tuple) else item


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        parts = {
            "_reconstruct": _Array,
            "ndarray": _Array,
            "dtype": _Dtype,
            "_frombuffer": _from_buffer,
        }
        if _NUMPY.fullmatch(module) and name in parts:
            # A wrapper of its own, so that the pickle cannot change a class for later readers.
            return lambda *arguments: parts[name](*arguments)  # type: ignore[operator]
        if (module, name) == ("_codecs", "encode"):
            return str.encode
        raise pickle.UnpicklingError(f"it asks for {module}.{name}; only arrays are allowed")

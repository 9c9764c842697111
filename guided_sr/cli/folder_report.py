"""The CSV file that says what became of each file of a folder."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from guided_sr._support import distributed
from guided_sr._support.outputs import claimed, write_text
from guided_sr._support.table import Cell, Table
from guided_sr.errors import InputError
from guided_sr.inference.readings import measured_statistics
from guided_sr.inference.upscaled import Upscaled

_FIRST_COLUMNS = 4  # A report that has only these is widened.


class Row(NamedTuple):
    """What became of one file. Its statistics are those of its measured pixels."""

    file: str
    status: str
    output: str
    message: str
    minimum: Cell = ""
    mean: Cell = ""
    maximum: Cell = ""
    unit: str = ""
    blur: Cell = ""
    noise: Cell = ""


def findings(result: Upscaled) -> dict[str, Any]:
    """A result's columns. They need no run of the model."""
    minimum, mean, maximum = (_cell(row, 7) for row in measured_statistics(result.parts))
    sensor = {"blur": _cell(result.blur, 3), "noise": _cell(result.noise, 3)}
    return {"minimum": minimum, "mean": mean, "maximum": maximum, "unit": result.unit} | sensor


def _cell(bands: np.ndarray, digits: int) -> Cell:
    """A number, or a list in brackets with one for each band."""
    numbers = [f"{value:.{digits}g}" for value in bands]
    return float(numbers[0]) if len(numbers) == 1 else f"[{', '.join(numbers)}]"


class Report:
    """This run's lines in a CSV file, to which earlier and simultaneous runs add theirs."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._own = path, ""
        self._read()

    def show(self, rows: list[Row]) -> None:
        """Replace the lines that this run has written so far."""
        if not self._path or not distributed.is_primary():
            return
        lines = Table("", Row._fields, rows).as_csv().partition("\n")[2]
        lines = lines.encode(errors="backslashreplace").decode()
        with claimed(self._path):
            text = self._read()
            before, _, after = text.rpartition(self._own) if self._own else (text, "", "")
            write_text(self._path, before + after + lines)
        self._own = lines

    def _read(self) -> str:
        header, path = Table("", Row._fields, []).as_csv(), self._path
        if not path or not path.exists():
            return header
        text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
        first, _, lines = text.partition("\r\n")
        if first.split(",") not in (list(Row._fields), list(Row._fields[:_FIRST_COLUMNS])):
            raise InputError(f"{path} exists and is not such a report. Choose another name.")
        return header + lines

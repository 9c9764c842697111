"""Grids of numbers in text, as thermal software and spreadsheets export them."""

import csv
import re
import string
from collections import Counter
from pathlib import Path

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io.record import Raster

MAX_BYTES = 2**26

_SEPARATORS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNIT = re.compile(
    r"(?:[°º\N{REPLACEMENT CHARACTER}]|\bdeg\.?\s?)([CF])\b|\b(celsius|fahrenheit|kelvin)\b", re.I
)
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "-", "inf", "-inf", "infinity", "-infinity"}

_Rows = dict[int, list[str]]
"""Cells by line number."""


def read(path: Path) -> Raster:
    """Read the grid, passing over title lines and an index row and column."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit for text, {MAX_BYTES:,} bytes")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    sample = max(lines, key=lambda line: sum(map(line.count, string.digits)), default="")
    separator = max(_SEPARATORS, key=lambda mark: _fit(_cells(sample, mark)))
    rows = {number: _cells(line, separator) for number, line in enumerate(lines, 1)}
    grid = _without_indices(_grid_rows(rows))
    _check_commas(grid, separator)
    values = np.array([[_value(cell, line) for cell in cells] for line, cells in grid.items()])
    unit = _UNIT.search(" ".join(lines[: min(grid) - 1]))
    letter = unit and (unit[1] or unit[2])[0].upper()
    name = {"C": "°C", "F": "°F", "K": "K"}.get(letter or "", "")
    return Raster(values[..., None], np.dtype(np.float32), "text grid", name)


def write(path: Path, stored: np.ndarray) -> None:
    """Write one band, with commas between the cells and `nan` for a missing one."""
    np.savetxt(path, stored[..., 0], "%.9g" if stored.dtype.kind == "f" else "%d", ",")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _count_numbers(cells: list[str]) -> int:
    return sum(map(bool, map(_NUMBER.fullmatch, cells)))


def _fit(cells: list[str]) -> float:
    """How well a separator explains a line: the share of its cells that are numbers."""
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    return _count_numbers(filled) / len(filled) if len(filled) > 1 else 0


def _grid_rows(rows: _Rows) -> _Rows:
    """Keep the lines from the first to the last that are mostly numbers, all of one width."""
    counts = {line: _count_numbers(cells) for line, cells in rows.items()}
    widest = max(counts.values(), default=0)

    def is_data(line: int) -> bool:
        if 2 * counts[line] > widest:
            return True
        cells = rows[line]
        words = sum(cell.lower() not in _MISSING for cell in cells[1:]) - _count_numbers(cells[1:])
        named = bool(cells) and cells[0].lower() not in _MISSING and not _NUMBER.fullmatch(cells[0])
        return any(cells) and not words and not named and (len(cells) > 1 or line > first)

    first = min((line for line, count in counts.items() if 2 * count > widest), default=0)
    data = [line for line in rows if is_data(line)]
    if widest < 2 or len(data) < 2:
        raise InputError("it holds no grid of numbers. If it is UTF-16, save it as UTF-8")
    # A blank line is skipped. One of empty cells, within the grid, is a row of missing values.
    grid = {
        line: rows[line] for line in range(data[0], data[-1] + 1) if rows[line] not in ([], [""])
    }
    usual = Counter(map(len, grid.values())).most_common(1)[0][0]
    ends = (
        next((n for n in range(min(usual, len(c)), 0, -1) if c[n - 1]), 0) for c in grid.values()
    )
    width = max(ends)
    for line, cells in grid.items():
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"line {line} has {len(cells)} cells, where the others have {usual}")
    return {line: cells[:width] for line, cells in grid.items()}


def _without_indices(grid: _Rows) -> _Rows:
    """Drop a first row or column that counts up from 0 or 1, or a column of labels."""
    (line, top), *rest = grid.items()
    side = [cells[0] for _, cells in rest]
    if not _NUMBER.fullmatch(top[0]):  # An empty or named corner.
        header = _counts_up(top[1:])
        labels = not _count_numbers(side) and "nan" not in map(str.lower, [top[0], *side])
        index, doubtful = labels or _counts_up(side), _counts_up(side) and not header
    else:
        header, index = (_counts_up(c) and "".join(c).isdecimal() for c in (top, [top[0], *side]))
        whole = all(cell.lstrip("-").isdecimal() for _, cells in rest for cell in cells[1:])
        doubtful = (header or index) and whole
    if doubtful:
        raise InputError(
            f"line {line} starts a row or column that counts up, which may be an index or data. "
            "Remove the index, or give both indices and leave their corner cell empty"
        )
    return {n: cells[int(index) :] for n, cells in (rest if header else grid.items())}


def _counts_up(cells: list[str]) -> bool:
    if _count_numbers(cells) < len(cells):
        return False
    numbers = [_value(cell, 0) for cell in cells]
    return any(numbers == list(range(start, start + len(cells))) for start in (0, 1))


def _check_commas(grid: _Rows, separator: str) -> None:
    """A comma within a cell is a decimal mark, unless it could as well group thousands."""
    marked = [(line, cell) for line, cells in grid.items() for cell in cells if "," in cell]
    if marked and separator != ";" and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked):
        line, cell = marked[0]
        raise InputError(
            f"in line {line}, the comma of {cell!r} may mark decimals or thousands. Export it with "
            "decimal points and no grouping"
        )


def _value(cell: str, line: int) -> float:
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if cell.lower() in _MISSING:
        return np.nan
    raise InputError(f"line {line} holds {cell[:20]!r}, which is not a number")

"""Grids of numbers in text, as thermal software and spreadsheets export them.

A layout that has two readings is refused.
"""

import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io import text_rows
from guided_sr.io.record import Raster
from guided_sr.io.text_rows import Row

MAX_BYTES = 2**26

_ESRI = re.compile(rb"\s*(ncols|nrows)[ \t]+\d+\s", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNIT = re.compile(
    r"(?:[°º\N{REPLACEMENT CHARACTER}]\s?|\bdeg(?:\.|rees?)?\s?)([CF])\b"
    r"|\b(celsius|fahrenheit|kelvin)\b|(?:\bunits?\W+|[\[(](?=K[\])]))([CFK])\b",
    re.IGNORECASE,
)
_COORDINATES = re.compile(
    r"\W*(x\W+y|y\W+x|(row|col|lon|lat)\w*\W+(row|col|lon|lat)\w*)\W+\w", re.I
)


def is_esri_grid(path: Path) -> bool:
    """Whether a text has the header of an ESRI ASCII grid, which GDAL reads."""
    with path.open("rb") as file:
        return bool(_ESRI.match(file.read(64)))


def read(path: Path) -> Raster:
    """Read the grid, passing over title lines and an index row and column."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than the limit for text, {MAX_BYTES:,} bytes")
    rows = text_rows.split(path.read_text(encoding="utf-8-sig", errors="replace").split("\n"))
    above, body, below = _sections(rows)
    if header := next((r for r in above if re.match(r"\W*(no_?data|ncols)", r.text, re.I)), None):
        raise InputError(f"line {header.number} is part of a map's header. Save it as an ESRI .asc")
    _check_commas(body)
    values = _values(above, body, below)
    return Raster(values[..., None], np.dtype(np.float32), "text grid", _unit(above + below))


def write(path: Path, stored: np.ndarray) -> None:
    """Write one band, with commas between the cells and `nan` for a missing one."""
    digits = {"float32": "%.9g", "float64": "%.17g"}.get(stored.dtype.name, "%d")
    np.savetxt(path, stored[..., 0], digits, ",")


def _sections(rows: list[Row]) -> tuple[list[Row], list[Row], list[Row]]:
    """Split off the lines of text above and below the grid."""
    widest = max((row.numbers for row in rows), default=0)
    full = [index for index, row in enumerate(rows) if 2 * row.numbers > widest]
    # A lone number is a title above the grid, and below it a row that is cut short.
    data = full and [
        index
        for index, row in enumerate(rows)
        if 2 * row.numbers > widest or (not row.words and (len(row) > 1 or index > full[0]))
    ]
    if widest < 2 or len(data) < 2:
        raise InputError("it holds no grid of numbers. If it is UTF-16, save it as UTF-8")
    # A row of empty cells among the titles is no part of the grid.
    filled = [index for index in data if rows[index].filled]
    first, last = filled[0], filled[-1] + 1
    while first and not rows[first - 1].filled:
        first -= 1
    while last < len(rows) and not rows[last].filled:
        last += 1
    return rows[:first], rows[first:last], rows[last:]


def _values(above: list[Row], body: list[Row], below: list[Row]) -> np.ndarray:
    filled = [index for index, row in enumerate(body) if row.filled]
    rows = body[filled[0] : filled[-1] + 1]
    width = _width(rows)
    values = np.stack([row.values[:width] for row in rows])
    header, index = _indices(rows, values)
    for row in rows[header:]:
        if words := [word for word in row.words if word >= index]:
            word = row.cells[words[0]][:20]
            raise InputError(f"line {row.number} holds {word!r}, which is not a number")
    _check_one_frame(rows[header:], values, header, index)
    _check_not_points(above, values)
    names = above[-1].filled if above and len(above[-1].words) >= width - 2 else 0
    used = max(row.filled for row in rows)
    if used < width and not header and names not in (used, width):
        raise InputError(
            "every line ends in a separator, which may or may not stand for a column of missing "
            "values. Remove it, or write nan there"
        )
    values = values[header:, index : width if names == width else used]
    if header or index or len(rows) == len(body):  # With an index, a row of the grid has a number.
        return values
    edges = (body[: filled[0]], above[-1:]), (body[filled[-1] + 1 :], below[:1])
    for empty, text in edges:
        # A spreadsheet pads titles and the blank lines around them alike.
        if empty and (
            any(len(row) < width for row in empty) or (text and text[0].filled < len(text[0]))
        ):
            raise InputError(
                f"line {empty[0].number} has only empty cells, and may be a blank line or a row of "
                "missing values. Remove it, or write nan there"
            )
    return np.pad(values, ([len(empty) for empty, _ in edges], (0, 0)), constant_values=np.nan)


def _width(rows: list[Row]) -> int:
    """Separators that only some lines end in stand for nothing."""
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    needed = max(min(row.filled, usual) for row in rows)
    for row in rows:
        if len(row) < needed or row.filled > usual:
            raise InputError(
                f"line {row.number} has {len(row)} cells, where the others have {usual}"
            )
    return min(map(len, rows))


def _indices(rows: list[Row], values: np.ndarray) -> tuple[int, int]:
    """Whether the first row and the first column are indices or labels, as 0 or 1."""
    values = values[:, : max(row.filled for row in rows)]
    top, side, corner = values[0], values[:, 0], rows[0].cells[0]
    labels = [row.cells[0] for row in rows if row.words[:1] == [0]]
    if labels and np.isnan(side).all():
        if len(labels) > 1 and len(set(labels)) < len(rows) - 1:
            raise InputError("its first column names several frames. Save each in its own file")
        return int(_counts_up(top[1:]) and not _is_ramp(values[:, 1:])), 1
    if not corner or rows[0].words[:1] == [0]:
        counting = _counts_up(top[1:]) and (_counts_up(side[1:]) or np.isnan(side).all())
        whole = all(_is_even(line) and not (line % 1).any() for line in (top[1:], side[1:]))
        if counting or (whole and not _is_ramp(values[:, 1:])):
            return 1, 1
        doubtful = _is_even(top[1:]) or _is_even(side[1:])
        doubtful = doubtful or (
            len(side) > 4 and _is_monotonic(top[1:]) and _is_monotonic(side[1:])
        )
        found = [0, 0]
    else:
        found = [_is_even(each[0]) and not _is_ramp(each) for each in (values, values.T)]
        # A number in the corner of two indices fits neither.
        both = _is_even(top[1:]) and _is_even(side[1:]) and not _is_ramp(values[:, 1:])
        doubtful = (both and not all(found)) or (
            any(found) and not _written_apart(rows, values, *found)
        )
    if doubtful:
        raise InputError(
            f"line {rows[0].number} starts a row or column that counts up, which may be an index "
            "or data. Remove the index, or number both from 0 and leave their corner cell empty"
        )
    return int(found[0]), int(found[1])


def _written_apart(rows: list[Row], values: np.ndarray, header: int, index: int) -> bool:
    """Whether the indices count in ones and are written as integers, which the data are not."""
    cells = (rows[0].cells if header else []) + [row.cells[0] for row in rows if index]
    in_ones = (not header or _step(values[0]) == 1) and (not index or _step(values[:, 0]) == 1)
    fractions = (values[header:, index:] % 1 > 0).any() or any("." in row.text for row in rows)
    return bool(in_ones and "".join(cells).isdecimal() and fractions)


def _step(line: np.ndarray) -> float:
    """The step of an arithmetic progression, and 0 for any other line."""
    steps = np.diff(line)
    return float(steps[0]) if len(steps) and np.allclose(steps, steps[0], rtol=1e-3, atol=0) else 0


def _counts_up(line: np.ndarray) -> bool:
    return _step(line) == 1 and line[0] in (0, 1)


def _is_even(line: np.ndarray) -> bool:
    """Whether a line steps too evenly for chance."""
    return _counts_up(line) or (len(line) > 3 - (_step(line) == 1) and bool(_step(line)))


def _is_monotonic(line: np.ndarray) -> bool:
    return bool((np.diff(line) > 0).all() or (np.diff(line) < 0).all())


def _is_ramp(values: np.ndarray) -> bool:
    """Whether every row steps as the first does, which then is data like the rest."""
    return len(values) > 2 and np.allclose(np.diff(values), _step(values[0]), rtol=1e-3, atol=0)


def _check_one_frame(rows: list[Row], values: np.ndarray, header: int, index: int) -> None:
    gaps = [b.number - a.number for a, b in itertools.pairwise(rows)]
    starts = [row for row, gap in zip(rows[1:], gaps, strict=True) if gap > min(gaps)]
    if header:
        again = (values[1:, 1:] == values[0, 1:]) | np.isnan(values[0, 1:])
        starts += list(itertools.compress(rows, again.all(axis=1)))
    side = values[header:, 0]
    if (
        not index
        and len(repeats := np.flatnonzero(side == side[0])) > 1
        and (period := repeats[1]) > 2
    ):
        counted = _step(side[:period]) == 1 and np.array_equal(side[period:], side[:-period])
        starts += [rows[period]] * (
            counted and values.shape[1] > 4 and not _is_ramp(values[:period].T)
        )
    if starts:
        raise InputError(
            f"line {starts[0].number} may start a second frame. Save each in its own file, "
            "with no blank lines"
        )


def _check_not_points(above: list[Row], values: np.ndarray) -> None:
    def is_lattice(pairs: np.ndarray) -> bool:
        sides = [len(np.unique(column)) for column in pairs.T]
        return min(sides) > 1 and sides[0] * sides[1] == len(pairs) == len(np.unique(pairs, axis=0))

    height, width = values.shape
    named = above and _COORDINATES.match(above[-1].text) and len(above[-1].words) >= width - 1
    narrow = width <= 4 and height > 16 * width
    if named or narrow or (width > 2 and (is_lattice(values[:, :2]) or is_lattice(values[:, 1:3]))):
        raise InputError(
            "it looks like a list of points, with one position a line. Arrange the values as a "
            "grid, or name the file .xyz if it holds x, y and a value on a regular grid"
        )


def _check_commas(rows: list[Row]) -> None:
    """A comma within a cell is a decimal mark, unless it could as well group thousands."""
    marked = [row for row in rows if row.has_decimal_comma]
    if not marked:
        return
    cells = (cell for row in marked for cell in row.cells if "," in cell)
    mixed = any("." in row.text for row in rows if not row.words)
    if mixed or (marked[0].separator != ";" and all(map(_MAYBE_THOUSANDS.fullmatch, cells))):
        cell = next(cell for cell in marked[0].cells if "," in cell)
        raise InputError(
            f"in line {marked[0].number}, the comma of {cell!r} may mark decimals or thousands. "
            "Export it with decimal points and no grouping"
        )


def _unit(titles: list[Row]) -> str:
    """A unit beside a number is that number's, as in 'Ambient 20 °C'."""
    stated: dict[bool, set[str]] = {True: set(), False: set()}
    for row in titles:
        for match in _UNIT.finditer(row.text):
            before, after = row.text[: match.start()], row.text[match.end() :]
            named = bool(re.search(r"\bunits?\W*(\w+\W*)?$", before + match[0][:-1], re.IGNORECASE))
            if named or not (
                re.search(r"\d\W{0,3}(deg\w*\s)?$", before) or re.match(r"\W+\d", after)
            ):
                stated[named].add(match[match.lastindex or 0][0].upper())
    letters = stated[True] or stated[False]
    if len(letters) > 1:
        raise InputError("its titles name two units. Leave only the grid's, as in 'Unit: °C'")
    return {"C": "°C", "F": "°F", "K": "K"}[letters.pop()] if letters else ""

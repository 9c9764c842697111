"""Split the lines of a text grid into cells, and parse their numbers."""

import csv
import re
from contextlib import suppress
from functools import cached_property

import numpy as np

_SEPARATORS = ("\t", ";", "|", ",", " ")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_SAMPLED_LINES = 64


class Row:
    """One line. Its `values` are NaN for a missing value and for a word."""

    def __init__(self, number: int, text: str, separator: str) -> None:
        self.number, self.text, self.separator = number, text, separator
        self.words: list[int] = []
        self.values = self._parsed()
        self.values[np.isinf(self.values)] = np.nan

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def cells(self) -> list[str]:
        if self.separator == " ":
            return self.text.split()
        reader = csv.reader([self.text], delimiter=self.separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    @cached_property
    def numbers(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @cached_property
    def filled(self) -> int:
        """The number of cells up to the last one that is not empty."""
        if not np.isnan(self.values[-1:]).any():
            return len(self)
        if len(self) > 1 and self.text.endswith(self.separator) and not np.isnan(self.values[-2]):
            return len(self) - (self.separator != " ")
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def has_decimal_comma(self) -> bool:
        if self.separator == "," and '"' not in self.text:
            return False
        if self.separator != "," and not self.words:
            return "," in self.text
        return any("," in cell and i not in self.words for i, cell in enumerate(self.cells))

    def _parsed(self) -> np.ndarray:
        separator = self.separator
        text = self.text if separator == "," else self.text.replace(",", ".")
        bare = text.rstrip(separator)
        if bare.strip():
            with suppress(ValueError):  # A line of plain numbers, which is much the faster.
                values = np.loadtxt(
                    [bare], delimiter=separator.strip(" ") or None, comments=None, ndmin=1
                )
                trailing = (len(text) - len(bare)) * (separator != " ")
                return np.append(values, [np.nan] * trailing) if trailing else values
        values = np.full(len(self.cells), np.nan)
        for index, cell in enumerate(self.cells):
            try:  # Python alone would read 1_000.
                values[index] = float(
                    cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?")
                )
            except ValueError:
                self.words += [index] * (cell.lower() not in _MISSING)
        return values


def split(lines: list[str]) -> list[Row]:
    """Return the lines that are not blank, split at the separator that leaves the most numbers."""
    sampled = [*lines[:: len(lines) // _SAMPLED_LINES | 1], max(lines, key=len)]
    sample = max(sampled, key=lambda line: len(re.sub(r"\D+", "", line[:2000])))
    separator = max(_SEPARATORS, key=lambda mark: _fit(sample, mark))
    padding = " " if separator == "\t" else " \t"
    return [Row(n, line, separator) for n, line in enumerate(lines, 1) if line.strip(padding)]


def _fit(line: str, separator: str) -> float:
    """How well a separator explains a line: the share of its cells that are numbers."""
    with suppress(csv.Error):  # With the wrong one, the whole line is one overlong cell.
        row = Row(0, line, separator)
        return row.numbers / (row.numbers + len(row.words)) if len(row) > 1 and row.numbers else 0
    return 0

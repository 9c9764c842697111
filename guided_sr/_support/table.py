"""A table, for the screen and as CSV, Markdown and LaTeX."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import rich.table
from rich import box
from rich.text import Text

Cell = str | float

_DECIMALS = {"psnr": 2, "ssim": 4, "difference": 2, "low": 2, "high": 2}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


class Table(NamedTuple):
    """Rows of names and numbers. Names come from users, so every format keeps them as text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def for_screen(self) -> rich.table.Table:
        table = rich.table.Table(title=Text(self.title), box=box.SIMPLE_HEAD)
        table.min_width = len(self.title)
        for name, numeric in zip(self.header, self._numeric(), strict=True):
            table.add_column(name, justify="right" if numeric else "left", overflow="fold")
        for row in self._formatted()[1:]:
            table.add_row(*map(Text, row))
        return table

    def as_csv(self) -> str:
        def guarded(cell: Cell) -> Cell:  # A spreadsheet would run it as a formula.
            return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]", cell) else cell

        text = io.StringIO()
        csv.writer(text).writerows(map(guarded, row) for row in (self.header, *self.rows))
        return text.getvalue()

    def as_markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", text)

        header, *rows = (list(map(escaped, row)) for row in self._formatted())
        rule = ["---:" if numeric else "---" for numeric in self._numeric()]
        lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
        return f"{escaped(self.title)}\n\n{lines}" if self.title else lines

    def as_latex(self) -> str:
        """A `tabular` for the booktabs package."""
        escapes = str.maketrans(_LATEX)
        header, *rows = (
            " & ".join(cell.translate(escapes) for cell in row) + r" \\"
            for row in self._formatted()
        )
        columns = "".join("r" if numeric else "l" for numeric in self._numeric())
        opening = (
            f"% {' '.join(self.title.split())}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
        )
        return "\n".join(
            [*opening, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
        )

    def _numeric(self) -> list[bool]:
        return [
            any(not isinstance(c, str) for c in column) for column in zip(*self.rows, strict=True)
        ]

    def _formatted(self) -> list[list[str]]:
        def text(cell: Cell, column: str) -> str:
            if isinstance(cell, str):
                return " ".join(cell.split())
            return "" if math.isnan(cell) else f"{cell:.{_DECIMALS.get(column, 3)}f}"

        return [list(map(text, row, self.header)) for row in (self.header, *self.rows)]

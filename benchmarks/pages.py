"""Tables of the manual that a script fills in, between two comments."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from guided_sr._support.outputs import write_text
from guided_sr._support.table import Table

Rows = Iterator[list[str]]
"""A table's header, and then its rows."""


def table_names(page: Path) -> list[str]:
    return re.findall(r"<!-- table (\w+) -->", page.read_text("utf-8"))


def publish(page: Path | None, name: str, table: Rows) -> None:
    """Print each row as it comes, and then the table. Write that into the page if there is one."""
    header, rows = next(table), []
    for row in table:
        rows.append(row)
        print(*row, sep=" | ", file=sys.stderr, flush=True)
    print(text := Table("", header, rows).as_markdown(), flush=True)
    if page:
        before, opening, rest = page.read_text("utf-8").partition(f"<!-- table {name} -->\n")
        write_text(page, before + opening + text + rest[rest.index("<!-- end -->") :])

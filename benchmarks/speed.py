"""Time the networks beside PyTorch, and everything else that users call.

    pip install -e ".[benchmark]"
    python benchmarks/speed.py [TABLE ...] [--data DATA] [--quick] [--write]

Run it on an idle machine, under Linux.
"""

import argparse
from pathlib import Path

import commands
import library_calls
import pages

from guided_sr.cli.runtime import split_cpu

PAGE = Path(__file__).parents[1] / "docs/speed.md"
NETWORKS = ("mm", "mm_dense", "lamar", "hybrid")


def beside_pytorch(options: argparse.Namespace) -> pages.Rows:
    import versus_pytorch  # The other tables need no PyTorch.

    split_cpu(versus_pytorch.BATCH)
    return versus_pytorch.table(options.networks, options.rounds, not options.eager)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add(
        "tables",
        nargs="*",
        help="of pytorch, calls, commands, quality, large_map, training (default: all)",
    )
    add("--data", type=Path, help="the folder that docs/data.md describes, for a few more rows")
    add("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    add("--rounds", type=int, default=7)
    add("--eager", action="store_true", help="leave out torch.compile, which takes minutes")
    add("--write", action="store_true", help="put the tables in docs/speed.md")
    add("--files", type=int, default=100, help="in the folder of camera files")
    add("--quick", action="store_true", help="one round; by default of calls, in minutes")
    options = parser.parse_args()
    if options.quick:
        options.tables = options.tables or ["calls"]
        options.networks, options.eager, options.rounds, options.files = ["hybrid"], True, 1, 8
    tables = {
        "pytorch": lambda: beside_pytorch(options),
        "calls": lambda: library_calls.table(options.rounds, options.data),
        "commands": lambda: commands.table(min(options.rounds, 3), options.data, options.files),
        "quality": lambda: library_calls.quality(options.rounds, options.data),
        "large_map": commands.large_map,
        "training": lambda: commands.training(options.data),
    }
    if unknown := set(options.tables) - tables.keys():
        parser.error(f"there is no table {unknown.pop()}")
    for name in options.tables or tables:
        pages.publish(PAGE if options.write else None, name, tables[name]())


if __name__ == "__main__":
    main()

"""Reduce your own target, restore it, and see the error beside bicubic's and with no guide."""

import argparse

from guided_sr.cli import arguments, runtime


def declare(parser: argparse.ArgumentParser) -> None:
    arguments.declare_pair(parser)
    parser.add_argument("--scale", type=int, default=4, help="by how much to reduce (default: 4)")


def run(options: argparse.Namespace) -> int:
    from rich.console import Console

    from guided_sr.evaluation.self_check import full_resolution, self_check
    from guided_sr.inference.files import upscale_file

    runtime.cache_compilations()
    keywords = arguments.pair_keywords(options)
    model = keywords.pop("model")  # The file is only read and placed, which needs no model's scale.
    result = upscale_file(*arguments.pair_files(options), **keywords)
    for placed in result.by_resolution():
        several = len(result.parts) > 1 or len(result.inputs) > 2
        print(f"{placed.label if several else placed.inputs[0]}: {placed.describe()}")
        given = model, keywords["degradation"], options.precision
        for table in (self_check(placed, options.scale, *given), full_resolution(placed, *given)):
            if table:
                Console().print(table.for_screen())
    return 0

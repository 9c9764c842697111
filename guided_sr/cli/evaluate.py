"""Score models on a dataset, beside bicubic."""

import argparse
from pathlib import Path

from guided_sr.cli import arguments, runtime


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to score").add_argument
    add("--model", action="append", default=[], help="a name, weight file or workdir; repeatable")
    add(
        "--predictions",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="another tool's results, a file for each image; repeatable",
    )
    add = parser.add_argument_group("data").add_argument
    add(
        "--dataset",
        required=True,
        help="pairs, procedural, cave, cave_cubes, ulb17_vt, flir_aligned, flir_adas, nyu, "
        "pansharpening, multiresolution, sentinel2_chips or full_resolution",
    )
    add("--data-dir", default="", metavar="DIR")
    add("--subset", "--band", default="", help="CAVE's band or 'all'; the kind of procedural scene")
    add("--split", default="test", choices=["train", "validation", "test"])
    add("--unit", default="", choices=["K", "C", "F"], help="if the targets are temperatures")
    add = parser.add_argument_group("protocol").add_argument
    add("--scale", type=int, help="(default: that of measured/, or else 4)")
    add("--protocol", help="by default the dataset's own")
    add("--degradation", help="in place of the protocol's")
    add("--align", choices=["auto", "none"], help="in place of the protocol's")
    add("--noise", type=arguments.noise, help="what models are told: a deviation, or 'auto'")
    arguments.declare_precision(add, default=None)
    add(
        "--sweep",
        action="append",
        default=[],
        metavar="NAME[=LEVELS]",
        help="blur, misalignment, noise, degradation, dark_guide, wrong_guide or no_guide; "
        "repeatable",
    )
    add = parser.add_argument_group("output").add_argument
    add("--per-image", action="store_true", help="list every image in the tables")
    for form in ("json", "csv", "markdown", "latex"):
        add(f"--{form}", type=Path, metavar="FILE")
    add("--figure", type=Path, metavar="PNG", help="crops with their error maps")
    add("--figure-image", metavar="NAME", help="the image that it shows; by default the first")
    add("--sweep-plot", type=Path, metavar="PNG")
    add("--save-inputs", type=Path, metavar="DIR", help="write the models' inputs, for other tools")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    arguments.declare_processes(parser)


def run(options: argparse.Namespace) -> int:
    from guided_sr._support import distributed
    from guided_sr.cli.report import Report

    runtime.join_processes(options)
    runtime.cache_compilations()
    report = Report(options)
    if distributed.is_primary():
        report.show()
        report.write()
    return 0

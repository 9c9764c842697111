"""Upscale a file, or every file of a folder."""

import argparse
import sys
from pathlib import Path

from guided_sr._support.outputs import check_outputs, check_picture
from guided_sr.cli import arguments, runtime
from guided_sr.errors import InputError


def declare(parser: argparse.ArgumentParser) -> None:
    arguments.declare_pair(parser)
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", required=True, type=Path, help=".tif, .png, .npy or .csv; or a folder")
    add("--scale", type=float, help="times the target's size (default: as fine as the guide)")
    add("--dtype", help="input, float32, uint16, ... (default: float32, and input for PNG)")
    add("--fill-holes", action="store_true", help="restore missing pixels too")
    add("--uncertainty", type=Path, metavar="FILE", help="the half-width of a 90%% interval")
    add("--preview", type=Path, metavar="PNG", help="a picture to judge it by; or a folder")
    add("--save-alignment", type=Path, metavar="JSON", help="for --alignment to reuse")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add = parser.add_argument_group("folders").add_argument
    add("--format", default="tif", choices=["tif", "png", "npy", "csv"], help="(default: tif)")
    add("--report", type=Path, metavar="CSV", help="gains a line for each file")
    arguments.declare_processes(parser)


def run(options: argparse.Namespace) -> int:
    from guided_sr.inference.files import upscale_file
    from guided_sr.io.provenance import files_read

    runtime.cache_compilations()
    keywords = arguments.pair_keywords(options)
    keywords |= {"scale": options.scale, "fill_holes": options.fill_holes}
    if options.target.is_dir():
        from guided_sr.cli.batch import upscale_folder

        if options.uncertainty:
            raise InputError("--uncertainty takes one file, and not a folder.")
        runtime.join_processes(options)
        return upscale_folder(options, keywords)
    for name in ("report", "distributed", "coordinator"):
        if getattr(options, name):
            raise InputError(f"--{name} is for folders, and {options.target} is none.")
    outputs = (options.output, options.preview, options.save_alignment, options.uncertainty)
    inputs = filter(None, (options.target, options.guide, options.alignment))
    check_outputs(outputs, files_read(inputs, keywords), overwrite=options.overwrite)
    if options.preview:
        check_picture(options.preview)

    result = upscale_file(options.target, options.guide, **keywords)
    if options.uncertainty:  # First, since a model that has none refuses.
        result.save_uncertainty(options.uncertainty, overwrite=options.overwrite)
    result.save(options.output, dtype=options.dtype, overwrite=options.overwrite)
    height, width, bands = result.shape
    size = (
        f"{width}x{height}"
        + f", {bands} bands" * (bands > 1)
        + f", {result.unit}" * bool(result.unit)
    )
    print(f"{options.output}: {size}; {result.verdict}; {result.sensor.describe(result.unit)}")
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    if options.preview:
        result.preview(options.preview, overwrite=options.overwrite)
    if options.save_alignment:
        result.save_alignment(options.save_alignment, overwrite=options.overwrite)
    return 0

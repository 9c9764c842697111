"""Upscale a file, or every file of a folder."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from guided_sr._support.outputs import check_outputs, check_picture
from guided_sr.cli import arguments, picture, runtime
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
    picture.declare(parser)
    add = parser.add_argument_group("folders").add_argument
    add("--format", default="tif", choices=["tif", "png", "npy", "csv"], help="(default: tif)")
    add("--report", type=Path, metavar="CSV", help="gains a line for each file")
    arguments.declare_processes(parser)


def run(options: argparse.Namespace) -> int:
    from guided_sr.inference.files import upscale_file
    from guided_sr.io.provenance import files_read

    keywords = arguments.pair_keywords(options)
    keywords |= {"scale": options.scale, "fill_holes": options.fill_holes}
    targets, guides = arguments.pair_files(options)
    options.target, options.guide = targets[0], guides[0] if guides else None
    if options.target.is_dir():
        from guided_sr.cli.batch import upscale_folder

        if targets[1:] or guides[1:]:
            raise InputError("A folder of targets takes one folder of guides, and no other files.")
        if options.uncertainty:
            raise InputError("--uncertainty takes one file, and not a folder.")
        runtime.join_processes(options)
        runtime.cache_compilations()
        return upscale_folder(options, keywords)
    for name in ("report", "distributed", "coordinator"):
        if getattr(options, name):
            raise InputError(f"--{name} is for folders, and {options.target} is none.")
    style, extras = picture.keywords(options), (options.preview, options.picture)
    outputs = (options.output, *extras, options.save_alignment, options.uncertainty)
    inputs = filter(None, (*targets, *guides, options.alignment))
    check_outputs(outputs, files_read(inputs, keywords), overwrite=options.overwrite)
    if options.preview:
        check_picture(options.preview)

    runtime.cache_compilations()
    with _progress_bar() as stage:
        stage("reading")
        result = upscale_file(targets, guides, **keywords)
        runtime.reuse_memory(bands=result.shape[-1])
        saving = {"overwrite": options.overwrite}
        if options.picture:  # These come first, since each may yet be refused.
            stage("drawing")
            result.picture(options.picture, **saving, **style)
        if options.uncertainty:
            result.save_uncertainty(options.uncertainty, progress=stage("uncertainty"), **saving)
        result.save(options.output, dtype=options.dtype, progress=stage("upscaling"), **saving)
    height, width, bands = result.shape
    size = (
        f"{width}x{height}"
        + f", {bands} bands" * (bands > 1)
        + f", {result.unit}" * bool(result.unit)
    )
    print(f"{options.output}: {size}; {result.describe()}")
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    if options.preview:
        result.preview(options.preview, overwrite=options.overwrite)
    if options.save_alignment:
        result.save_alignment(options.save_alignment, overwrite=options.overwrite)
    return 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[str], Callable[[float], None]]]:
    """Yield a function that starts a stage, and returns one that shows the share that is done."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:

        def stage(name: str) -> Callable[[float], None]:
            for earlier in bar.task_ids:
                bar.remove_task(earlier)
            task = bar.add_task(name, total=None)

            def show(share: float) -> None:
                doing = name if share < 1 else f"{name}: finishing the file"
                bar.update(task, total=1, completed=share, description=doing)

            return show

        yield stage

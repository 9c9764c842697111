"""The work of `guided-sr upscale` on a folder."""

import argparse
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from guided_sr.errors import GuidedSRError, InputError
from guided_sr.evaluation.tables import Table
from guided_sr.inference.files import upscale_file
from guided_sr.io.reading import list_images, stem_key
from guided_sr.outputs import write_text

_COLUMNS = ("file", "status", "output", "message")


def upscale_folder(options: argparse.Namespace, keywords: dict[str, Any]) -> int:
    """Do every file that has no output yet, past any that fail. Return 1 if some did."""
    report = _earlier_report(options.report)
    targets = _by_stem(options.target, besides=options.report)
    guides = _by_stem(options.guide) if options.guide else None
    _check(options, targets)
    console, counts = Console(markup=False, highlight=False, soft_wrap=True), Counter[str]()
    for target in track(
        sorted(chain(*targets.values())), "upscaling", console=console, transient=True
    ):
        output, key = options.output / f"{target.stem}.{options.format}", stem_key(target.stem)
        try:
            if len(targets[key]) > 1:
                raise InputError(f"{target} shares its name with another file. Rename one.")
            if output.exists() and not options.overwrite:
                status, message = "skipped", "its output exists"
            else:
                guide = None if guides is None else _only(guides[key], target, options.guide)
                status, message = "done", _upscale(target, guide, output, options, keywords)
        except GuidedSRError as error:
            status, message = "failed", str(error)
        counts[status] += 1
        console.print(f"{target.name}: {status}; {message}")
        if options.report:
            row = [target.name, status, "" if status == "failed" else str(output), message]
            report += Table("", _COLUMNS, [row]).as_csv().partition("\n")[2]
            write_text(options.report, report)
    console.print(", ".join(f"{count} {status}" for status, count in counts.items()))
    return 1 if counts["failed"] else 0


def _upscale(
    target: Path, guide: Path | None, output: Path, options: argparse.Namespace, keywords: dict
) -> str:
    result = upscale_file(target, guide, **keywords)
    if options.preview:  # First, as the output marks the file as finished.
        preview = options.preview / f"{target.stem}.preview.png"
        if options.overwrite or not preview.exists():
            result.preview(preview, overwrite=True)
    result.save(output, dtype=options.dtype, overwrite=options.overwrite)
    return " ".join([f"{result.verdict}.", *result.notes])


def _by_stem(folder: Path, besides: Path | None = None) -> defaultdict[str, list[Path]]:
    found = defaultdict(list)
    for path in list_images(folder):
        if not besides or path.resolve() != besides.resolve():
            found[stem_key(path.stem)].append(path)
    return found


def _only(guides: list[Path], target: Path, folder: Path) -> Path:
    if len(guides) != 1:
        raise InputError(f"{folder} holds {len(guides)} images named {target.stem}, and not one.")
    return guides[0]


def _check(options: argparse.Namespace, targets: dict[str, list[Path]]) -> None:
    if not targets:
        raise InputError(f"{options.target} holds no images.")
    if options.save_alignment:
        raise InputError("--save-alignment takes one pair. Use its file here with --alignment.")
    inputs = [folder.resolve() for folder in (options.target, options.guide) if folder]
    for folder in filter(None, (options.output, options.preview)):
        if folder.resolve() in inputs or folder.is_file():
            raise InputError(f"{folder} must be a folder apart from the inputs.")


def _earlier_report(path: Path | None) -> str:
    """A second run adds to the first one's report."""
    header = Table("", _COLUMNS, []).as_csv()
    if not path or not path.exists():
        return header
    text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    if not text.startswith(header):
        raise InputError(f"{path} exists and is not such a report. Choose another name.")
    return text

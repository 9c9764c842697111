"""The work of `guided-sr upscale` on a folder."""

import argparse
import threading
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track

from guided_sr._support import distributed
from guided_sr._support.outputs import write_text
from guided_sr._support.table import Table
from guided_sr.errors import GuidedSRError, InputError
from guided_sr.inference.files import upscale_file
from guided_sr.io.reading import list_images, stem_key

_drawing = threading.Lock()  # Matplotlib's fonts are not safe to share among threads.


class Row(NamedTuple):
    """What became of one file."""

    file: str
    status: str
    output: str
    message: str


def upscale_folder(options: argparse.Namespace, keywords: dict[str, Any]) -> int:
    """Do every file that has no output yet, past any that fail. Return 1 if some did."""
    earlier, folder = _earlier_report(options.report), Folder(options, keywords)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    own = distributed.own_share(sorted(chain(*folder.targets.values())))
    rows: list[Row] = []

    def report() -> None:
        if options.report and distributed.is_primary():
            lines = Table("", Row._fields, rows).as_csv().partition("\n")[2]
            write_text(options.report, earlier + lines)

    outcomes = distributed.map_devices(folder.upscale, own)
    for row in track(outcomes, "upscaling", len(own), console=console, transient=True):
        console.print(f"{row.file}: {row.status}; {row.message}")
        rows.append(row)
        report()
    rows = sorted(Row(*row) for share in distributed.all_gather(rows) for row in share)
    report()
    counts = Counter(row.status for row in rows)
    console.print(", ".join(f"{count} {status}" for status, count in counts.items()))
    return 1 if counts["failed"] else 0


class Folder:
    """Pairs a folder's files with their guides, and upscales one at a time."""

    def __init__(self, options: argparse.Namespace, keywords: dict[str, Any]) -> None:
        self._options, self._keywords = options, keywords
        self.targets = _by_stem(options.target, besides=options.report)
        self._guides = _by_stem(options.guide) if options.guide else None
        _check(options, self.targets)
        self._sizes: set[tuple[int, ...]] = set()

    def upscale(self, target: Path) -> Row:
        """Write a file's outputs, if they are wanted, and say how it went."""
        options, key = self._options, stem_key(target.stem)
        output = options.output / f"{target.stem}.{options.format}"
        try:
            if len(self.targets[key]) > 1:
                raise InputError(f"{target} shares its name with another file. Rename one.")
            if output.exists() and not options.overwrite:
                return Row(target.name, "skipped", str(output), "its output exists")
            guide = (
                None if self._guides is None else _only(self._guides[key], target, options.guide)
            )
            return Row(target.name, "done", str(output), self._write(target, guide, output))
        except GuidedSRError as error:
            return Row(target.name, "failed", "", str(error))

    def _write(self, target: Path, guide: Path | None, output: Path) -> str:
        options = self._options
        # Tiles of the image's own size are the fastest, until sizes turn out to vary.
        result = upscale_file(target, guide, **self._keywords, share_tiles=len(self._sizes) > 1)
        self._sizes.add(result.shape[:2])
        if options.preview:  # First, as the output marks the file as finished.
            preview = options.preview / f"{target.stem}.preview.png"
            if options.overwrite or not preview.exists():
                with _drawing:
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
    header = Table("", Row._fields, []).as_csv()
    if not path or not path.exists():
        return header
    text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    if not text.startswith(header):
        raise InputError(f"{path} exists and is not such a report. Choose another name.")
    return text

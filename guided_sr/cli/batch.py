"""The work of `guided-sr upscale` on a folder."""

import argparse
import os
import threading
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import track

from guided_sr._support import distributed
from guided_sr._support.outputs import (
    check_outputs,
    claimed,
    remove_leftovers,
    replacing,
    write_text,
)
from guided_sr._support.table import Table
from guided_sr.errors import GuidedSRError, InputError
from guided_sr.inference.files import upscale_file
from guided_sr.io import provenance
from guided_sr.io.listing import list_images, stem_key

_drawing = threading.Lock()  # Matplotlib's fonts are not safe to share among threads.


class Row(NamedTuple):
    """What became of one file."""

    file: str
    status: str
    output: str
    message: str


def upscale_folder(options: argparse.Namespace, keywords: dict[str, Any]) -> int:
    """Bring every output up to date, past any file that fails. Return 1 if some did."""
    report, folder = Report(options.report), Folder(options, keywords)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    own = distributed.own_share(sorted(chain(*folder.targets.values())))
    rows: list[Row] = []
    outcomes = distributed.map_devices(folder.upscale, own)
    for row in track(outcomes, "upscaling", len(own), console=console, transient=True):
        console.print(f"{row.file}: {row.status}; {row.message}")
        rows.append(row)
        report.show(rows)
    rows = sorted(Row(*row) for share in distributed.all_gather(rows) for row in share)
    report.show(rows)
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
        # A link among the inputs may lead to any file, even another target's output.
        images = chain(*self.targets.values(), *(self._guides or {}).values())
        links = [path for path in images if path.is_symlink() or path.suffix.lower() == ".vrt"]
        read = provenance.files_read([*links, *filter(None, [options.alignment])], keywords)
        self._inputs = {os.path.realpath(path) for path in read}
        for folder in filter(None, (options.output, options.preview)):
            remove_leftovers(folder)

    def upscale(self, target: Path) -> Row:
        """Write a file's outputs, if they are wanted, and say how it went."""
        options, key = self._options, stem_key(target.stem)
        output = options.output / f"{target.stem}.{options.format}"
        try:
            if len(self.targets[key]) > 1:
                raise InputError(f"{target} shares its name with another file. Rename one.")
            inputs = [target]
            if self._guides is not None:
                inputs.append(_only(self._guides[key], target, options.guide))
            with claimed(output):
                message = self._update(inputs, output)
        except GuidedSRError as error:
            return Row(target.name, "failed", "", str(error))
        except Exception as error:  # Not even a fault of ours may cost the other files.
            return Row(target.name, "failed", "", f"{type(error).__name__}: {error}")
        if message is None:
            return Row(target.name, "skipped", str(output), "its output is up to date")
        return Row(target.name, "done", str(output), message)

    def _update(self, inputs: list[Path], output: Path) -> str | None:
        options = self._options
        preview = options.preview and options.preview / f"{inputs[0].stem}.preview.png"
        origin = provenance.Origin.of(inputs, self._keywords)
        wanted = {output: provenance.as_saved(origin.record, options.dtype)}
        wanted |= {preview: origin.record} if preview else {}
        due = [path for path, record in wanted.items() if self._is_due(path, record, origin)]
        if not due:
            return None
        # Tiles of the image's own size are the fastest, until sizes turn out to vary.
        result = upscale_file(*inputs, **self._keywords, share_tiles=len(self._sizes) > 1)
        self._sizes.add(result.shape[:2])
        if output in due:
            result.save(output, dtype=options.dtype, overwrite=True)
        if preview in due:
            with _drawing, replacing(preview) as temporary:
                result.preview(temporary)
                provenance.add_to_png(temporary, origin.record)
        return " ".join(
            [f"{result.verdict}; {result.sensor.describe(result.unit)}.", *result.notes]
        )

    def _is_due(self, path: Path, record: provenance.Record, origin: provenance.Origin) -> bool:
        if os.path.realpath(path) in self._inputs:
            raise InputError(f"{path} is an input, which is never overwritten.")
        check_outputs([path], origin.files, overwrite=True)
        if self._options.overwrite or not path.exists():
            return True
        if (earlier := provenance.read(path)) is None:
            raise InputError(
                f"{path} has no record that guided-sr made it. Move it, or pass --overwrite."
            )
        return earlier != record


class Report:
    """This run's lines in a CSV file, to which earlier and simultaneous runs add theirs."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._own = path, ""
        self._read()

    def show(self, rows: list[Row]) -> None:
        """Replace the lines that this run has written so far."""
        if not self._path or not distributed.is_primary():
            return
        lines = Table("", Row._fields, rows).as_csv().partition("\n")[2]
        lines = lines.encode(errors="backslashreplace").decode()
        with claimed(self._path):
            text = self._read()
            before, _, after = text.rpartition(self._own) if self._own else (text, "", "")
            write_text(self._path, before + after + lines)
        self._own = lines

    def _read(self) -> str:
        header, path = Table("", Row._fields, []).as_csv(), self._path
        if not path or not path.exists():
            return header
        text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
        if not text.startswith(header):
            raise InputError(f"{path} exists and is not such a report. Choose another name.")
        return text


def _by_stem(folder: Path, besides: Path | None = None) -> defaultdict[str, list[Path]]:
    found = defaultdict(list)
    for path in list_images(folder):
        if not besides or os.path.realpath(path) != os.path.realpath(besides):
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
    inputs = [os.path.realpath(folder) for folder in (options.target, options.guide) if folder]
    for folder in filter(None, (options.output, options.preview)):
        if os.path.realpath(folder) in inputs or folder.is_file():
            raise InputError(f"{folder} must be a folder apart from the inputs.")

"""The work of `guided-sr upscale` on a folder."""

import argparse
import os
import threading
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from guided_sr._support import distributed
from guided_sr._support.outputs import check_outputs, claimed, remove_leftovers, replacing
from guided_sr.cli import picture, runtime
from guided_sr.cli.folder_report import Report, Row, findings
from guided_sr.errors import GuidedSRError, InputError
from guided_sr.inference.files import Job
from guided_sr.io import provenance
from guided_sr.io.listing import list_images, stem_key

_FILES_PER_COMPILATION = 8  # Shared tiles cost as much time over about so many files.
_drawing = threading.Lock()  # Matplotlib's fonts are not safe to share among threads.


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
        self._options, self._keywords, self._style = options, keywords, picture.keywords(options)
        self.targets = _by_stem(options.target, besides=options.report)
        self._guides = _by_stem(options.guide) if options.guide else None
        _check(options, self.targets)
        self._sizes: list[tuple[int, ...]] = []
        # A link among the inputs may lead to any file, even another target's output.
        images = chain(*self.targets.values(), *(self._guides or {}).values())
        links = [path for path in images if path.is_symlink() or path.suffix.lower() == ".vrt"]
        read = provenance.files_read([*links, *filter(None, [options.alignment])], keywords)
        self._inputs = {os.path.realpath(path) for path in read}
        for folder in _output_folders(options):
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
                return self._update(Job.of(*inputs, **self._keywords), output)
        except GuidedSRError as error:
            return Row(target.name, "failed", "", str(error))
        except Exception as error:  # Not even a fault of ours may cost the other files.
            return Row(target.name, "failed", "", f"{type(error).__name__}: {error}")

    def _update(self, job: Job, output: Path) -> Row:
        options, origin, (target,) = self._options, job.origin, job.targets
        preview = options.preview and options.preview / f"{target.stem}.preview.png"
        name = f"{target.stem}.picture.{options.picture_format or 'png'}"
        drawing = options.picture and options.picture / name
        wanted = {output: provenance.as_saved(origin.record, options.dtype)}
        wanted |= {preview: origin.record} if preview else {}
        wanted |= {drawing: picture.recorded(self._style, origin.record)} if drawing else {}
        due = [path for path, record in wanted.items() if self._is_due(path, record, origin)]
        if not due:
            row = Row(target.name, "skipped", str(output), "its output is up to date")
            return row._replace(**findings(job.run())) if options.report else row
        # Tiles of the image's own size are the fastest, unless new sizes keep coming.
        varied = len(set(self._sizes)) > 1 + len(self._sizes) // _FILES_PER_COMPILATION
        result = job.run(share_tiles=varied)
        runtime.reuse_memory(bands=result.shape[-1])
        self._sizes.append(result.shape[:2])
        if drawing in due:  # First, since it may yet be refused.
            with _drawing:
                result.picture(drawing, overwrite=True, **self._style)
        if output in due:
            result.save(output, dtype=options.dtype, overwrite=True)
        if preview in due:
            with _drawing, replacing(preview) as temporary:
                result.preview(temporary)
                provenance.add_to_png(temporary, origin.record)
        row = Row(
            target.name, "done", str(output), " ".join([f"{result.describe()}.", *result.notes])
        )
        return row._replace(**findings(result)) if options.report else row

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


def _output_folders(options: argparse.Namespace) -> list[Path]:
    return list(filter(None, (options.output, options.preview, options.picture)))


def _check(options: argparse.Namespace, targets: dict[str, list[Path]]) -> None:
    if not targets:
        raise InputError(f"{options.target} holds no images.")
    if options.save_alignment:
        raise InputError("--save-alignment takes one pair. Use its file here with --alignment.")
    inputs = [os.path.realpath(folder) for folder in (options.target, options.guide) if folder]
    for folder in _output_folders(options):
        if os.path.realpath(folder) in inputs or folder.is_file():
            raise InputError(f"{folder} must be a folder apart from the inputs.")

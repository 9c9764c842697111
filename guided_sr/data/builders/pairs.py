"""A folder of the user's own pairs."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.errors import InputError, naming
from guided_sr.inference.geometry import output_shape
from guided_sr.inference.inputs import read_guide
from guided_sr.io import images_by_stem, read_measurement
from guided_sr.io.coordinates import same_crs
from guided_sr.resample import resize_on_host
from guided_sr.sensor.grid import Grid


class Pairs(Builder):
    """Images in `target/`, `guide/` and perhaps `measured/`, matched by file stem."""

    layout = (
        "folders target/, guide/ and perhaps measured/, whose images share their names, either "
        "directly or under train/ and test/."
    )

    def find(self) -> list[Entry]:
        part = "test" if self.split == "test" else "train"
        folder = self.root if _child(self.root, "target") else _child(self.root, part)
        target_folder, guide_folder = _child(folder, "target"), _child(folder, "guide")
        if not target_folder or not guide_folder:
            self.refuse(f"it has no target/ and guide/ folders to {part} on")
        folders = filter(None, (target_folder, guide_folder, _child(folder, "measured")))
        parts = list(map(images_by_stem, folders))
        paired = set(parts[0]).intersection(*parts)
        if unpaired := [path for part in parts for key, path in part.items() if key not in paired]:
            self.refuse(f"{len(unpaired)} image(s) have no partner, starting with {unpaired[0]}")
        entries = [
            file_entry(target.stem, *(part[key] for part in parts))
            for key, target in parts[0].items()
        ]
        return entries if self.split == "test" else self.hold_out(entries)


def file_entry(name: str, *files: Path) -> Entry:
    """Return the entry for a target's file, its guide's, and perhaps a real measurement's."""
    return Entry(name, files, partial(_read, name, *files), measured=len(files) > 2)


def _read(name: str, target: Path, guide: Path, measured: Path | None = None) -> Pair:
    truth = read_measurement(target)
    pair = Pair(
        name, truth.values, read_guide(guide), truth.peak if truth.counts else None, truth.unit
    )
    if measured is None:
        return pair
    real = read_measurement(measured)
    with naming(measured, target):
        if real.values.shape[-1] != truth.values.shape[-1]:
            raise InputError("The two must have the same bands.")
        if not (real.grid and truth.grid):
            output_shape(real.values.shape, truth.values.shape, None)
            return replace(pair, measured=real.values)
        return _on_common_area(pair, truth.grid, real.values, real.grid)


def _on_common_area(pair: Pair, fine: Grid, measured: np.ndarray, coarse: Grid) -> Pair:
    """Keep the samples that the truth covers, and resample the truth and the guide onto them."""
    if not (same_crs(fine, coarse) and fine.parallel_to(coarse)):
        raise InputError("The two have different coordinate systems. Reproject one onto the other.")
    edges = np.multiply(fine.within(coarse), np.reshape(coarse.shape, (2, 1)))
    rows, columns = (
        slice(max(math.ceil(start - 1e-3), 0), min(math.floor(end + 1e-3), size))
        for (start, end), size in zip(edges, coarse.shape, strict=True)
    )
    if min(rows.stop - rows.start, columns.stop - columns.start) < 1:
        raise InputError("The two do not overlap on the map.")
    area = coarse.window((rows, columns))
    shape, extents = fine.window(fine.centred_in(area)).shape, area.within(fine)
    target, guide = (resize_on_host(x, shape, extents=extents) for x in (pair.target, pair.guide))
    return replace(pair, target=target, guide=guide.clip(0, 1), measured=measured[rows, columns])


def _child(folder: Path | None, name: str) -> Path | None:
    """The subfolder of that name, in any letter case."""
    children = folder.glob("*/") if folder else ()
    return next((child for child in children if child.name.lower() == name), None)

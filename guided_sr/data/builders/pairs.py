"""A folder of the user's own pairs."""

from functools import partial
from pathlib import Path

from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import read_guide
from guided_sr.io import images_by_stem, read_measurement


class Pairs(Builder):
    """Images in `target/` and `guide/`, matched by file stem."""

    layout = (
        "folders target/ and guide/ whose images share their names, either directly or under "
        "train/ and test/."
    )

    def find(self) -> list[Entry]:
        part = "test" if self.split == "test" else "train"
        folder = self.root if _child(self.root, "target") else _child(self.root, part)
        target_folder, guide_folder = _child(folder, "target"), _child(folder, "guide")
        if not target_folder or not guide_folder:
            self.refuse(f"it has no target/ and guide/ folders to {part} on")
        targets, guides = images_by_stem(target_folder), images_by_stem(guide_folder)
        if unpaired := sorted(targets.keys() ^ guides.keys()):
            first = (targets | guides)[unpaired[0]]
            self.refuse(f"{len(unpaired)} image(s) have no partner, starting with {first}")
        entries = [file_entry(target.stem, target, guides[key]) for key, target in targets.items()]
        return entries if self.split == "test" else self.hold_out(entries)


def file_entry(name: str, target: Path, guide: Path) -> Entry:
    """Return the entry for a pair that is two image files."""
    return Entry(name, (target, guide), partial(_read, name, target, guide))


def _read(name: str, target: Path, guide: Path) -> Pair:
    raster = read_measurement(target)
    return Pair(name, raster.values, read_guide(guide), raster.peak, raster.unit)


def _child(folder: Path | None, name: str) -> Path | None:
    """The subfolder of that name, in any letter case."""
    children = folder.glob("*/") if folder else ()
    return next((child for child in children if child.name.lower() == name), None)

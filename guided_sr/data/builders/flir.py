"""Teledyne FLIR's ADAS road scenes, in two releases."""

from functools import partial
from pathlib import Path

from guided_sr.alignment import Motion, align, warp
from guided_sr.data.builders.base import Builder, Entry
from guided_sr.data.builders.pairs import file_entry
from guided_sr.data.pair import Pair
from guided_sr.inference.inputs import read_guide
from guided_sr.io import images_by_stem, read_image

_VIEWS = (1.0, 0.82, 0.67)  # How much of the photo the thermal camera may see; it varies by drive.


class FlirAligned(Builder):
    """The release that Zhang et al. registered. Its validation list is the `test` split."""

    layout = (
        "align/ with align_train.txt, align_validation.txt and "
        "JPEGImages/FLIR_xxxxx_{PreviewData.jpeg,RGB.jpg}: the aligned FLIR ADAS release of Zhang, "
        "Fromont, Lefèvre and Avignon, linked from their ICIP 2020 paper (arXiv:2009.12664)."
    )

    def find(self) -> list[Entry]:
        folder = self.root / "align" if (self.root / "align").is_dir() else self.root
        listing = folder / f"align_{'validation' if self.split == 'test' else 'train'}.txt"
        try:
            lines = listing.read_text(encoding="utf-8-sig").split()
        except (OSError, UnicodeError) as error:
            self.refuse(f"{listing.name} cannot be read ({error})")
        images = folder / "JPEGImages"
        entries = [
            file_entry(name, images / f"{name}_PreviewData.jpeg", images / f"{name}_RGB.jpg")
            for name in (line.removesuffix("_PreviewData") for line in lines)
        ]
        return entries if self.split == "test" else self.hold_out(entries)


class FlirAdas(Builder):
    """Release 1.3, whose photos are registered here. Frames with no matching photo are left out.

    Its `val` folder is the `test` split. `subset` is `8_bit`, the default, or `16_bit`.
    """

    layout = (
        "train/ and val/, each with thermal_8_bit/ or thermal_16_bit/ and RGB/: FLIR ADAS 1.3, "
        "from www.flir.com/oem/adas/adas-dataset-form."
    )

    def find(self) -> list[Entry]:
        folder = self.root / ("val" if self.split == "test" else "train")
        parts = folder / f"thermal_{self.subset or '8_bit'}", folder / "RGB"
        for part in parts:
            if not part.is_dir():
                self.refuse(f"{part} is missing")
        thermals, photos = map(images_by_stem, parts)
        entries = [
            Entry(thermal.stem, (thermal, photos[key]), partial(_registered, thermal, photos[key]))
            for key, thermal in thermals.items()
            if key in photos
        ]
        return entries if self.split == "test" else self.hold_out(entries)


def _registered(thermal: Path, photo: Path) -> Pair | None:
    raster = read_image(thermal)
    guide, shape = read_guide(photo), (raster.values.shape[0], raster.values.shape[1])
    widest = min(guide.shape[0] / guide.shape[1] * shape[1] / shape[0], 1)
    views = (Motion(widest * share) for share in _VIEWS)
    found = max((align(raster.values, guide, view) for view in views), key=lambda a: a.confidence)
    if not found.estimate:
        return None
    return Pair(
        thermal.stem, raster.values, warp(guide, found.motion, shape).clip(0, 1), raster.peak
    )

"""The EXIF tags that photogrammetry needs: the camera, the place and the time."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import GPSTAGS, IFD, Base
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2

IMAGE_DEPTH = 32997

_MAIN = (Base.Make, Base.Model, Base.DateTime, Base.DateTimeOriginal, Base.XMLPacket)
_PER_PIXEL = (Base.FocalPlaneXResolution, Base.FocalPlaneYResolution)
_DETAILS = (
    Base.DateTimeOriginal,
    Base.SubsecTimeOriginal,
    Base.OffsetTimeOriginal,
    Base.FocalLength,
    Base.FocalLengthIn35mmFilm,
    Base.FocalPlaneResolutionUnit,
    Base.BodySerialNumber,
    *_PER_PIXEL,
)


def kept_tags(exif: Image.Exif, xmp: bytes | None = None) -> dict[int, Any]:
    """Choose the tags that stay true of an upscaled image. XMP holds a drone's gimbal angles."""
    # Some FLIR cameras give their other tags again as the position, and Pillow remarks on each.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        details, position = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    tags: dict[int, Any] = {tag: exif.get(tag) for tag in _MAIN}
    tags[Base.XMLPacket] = xmp or tags[Base.XMLPacket]
    tags[IFD.Exif] = {tag: details[tag] for tag in _DETAILS if details.get(tag)}
    tags[IFD.GPSInfo] = {tag: value for tag, value in position.items() if tag in GPSTAGS}
    return {tag: value for tag, value in tags.items() if value}


def scaled(tags: dict[int, Any], scale: float) -> dict[int, Any]:
    """Return the tags of an image with `scale` times as many pixels a side."""
    details = tags.get(IFD.Exif, {})
    finer = {
        tag: IFDRational(round(100 * scale * float(details[tag])), 100)
        for tag in _PER_PIXEL
        if tag in details
    }
    return tags | {IFD.Exif: details | finer} if finer else tags


def upright(values: np.ndarray, orientation: int | None) -> np.ndarray:
    """Turn an image as its orientation tag says."""
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    values = values[::-1] if orientation in (3, 4, 7, 8) else values
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


@contextmanager
def of_tiff(path: Path) -> Iterator[Image.Exif]:
    """Open a TIFF's tags, whatever its pixels are. Pillow reads each when it is asked for."""
    with path.open("rb") as file:
        exif = Image.Exif()
        if b"*" in file.read(4):  # Not BigTIFF, which cameras do not write.
            file.seek(0)
            exif.load_from_fp(file)
        yield exif


def tiff_directory(path: Path) -> dict[int, Any]:
    """Return the tags that GDAL does not show: `ExtraSamples` and `ImageDepth`."""
    with path.open("rb") as file:
        header = file.read(16)
        if header.startswith(b"MM\0+"):  # Pillow reads no big-endian BigTIFF.
            return {}
        directory = ImageFileDirectory_v2(header if b"+" in header[:4] else header[:8])
        file.seek(directory.next)
        directory.load(file)
        return {tag: directory[tag] for tag in (Base.ExtraSamples, IMAGE_DEPTH) if tag in directory}


def add_to_tiff(path: Path, tags: dict[int, Any]) -> None:
    """Append a new first directory with these tags to a tiled TIFF. GDAL cannot write EXIF."""
    with path.open("r+b") as file:
        header = file.read(8)
        directory = ImageFileDirectory_v2(header)
        file.seek(directory.next)
        directory.load(file)
        # Pillow writes only the tags that are set again, and would spoil text that is not ASCII.
        for tag, value in (dict(directory) | tags).items():
            directory[tag] = value.encode("latin-1", "replace") if isinstance(value, str) else value
        end = file.seek(0, 2)
        end += end % 2
        file.seek(end)
        file.write(directory.tobytes(end))
        file.seek(4)
        file.write(struct.pack("<I" if header.startswith(b"II") else ">I", end))

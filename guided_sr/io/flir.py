"""FLIR's radiometric JPEG: raw counts, a calibration and often a photo, in APP1 segments.

The record layouts are those that ExifTool documents.
"""

import io
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from guided_sr.errors import InputError
from guided_sr.io import exif, picture
from guided_sr.io.radiometry import ZERO_CELSIUS, Calibration
from guided_sr.io.record import Embedded, Raster

FORMAT = "FLIR radiometric JPEG"

_RAW, _PHOTO, _CAMERA, _PICTURE_IN_PICTURE = 0x01, 0x0E, 0x20, 0x2A
_PLACEMENT = "<fhh"  # Whatever the byte order of the other records.
_THUMBNAIL = (32, 32)
_ENTRY_SIZE = _IMAGE_HEADER_SIZE = 32
# Offsets and formats within the camera record.
_CONDITIONS, _PLANCK, _ATMOSPHERE, _PLANCK_OFFSET = (
    (0x20, "6f4xf"),
    (0x58, "3f"),
    (0x70, "5f"),
    (0x308, "if"),
)


def is_radiometric(path: Path) -> bool:
    """Whether a JPEG has FLIR's segments."""
    with path.open("rb") as file:
        if file.read(2) != b"\xff\xd8":
            return False
    with picture.open_picture(path) as image:
        return bool(_payload(image))


def read(path: Path, emissivity: float | None = None, reflected: float | None = None) -> Raster:
    """Read temperatures in Celsius, upright, by the file's conditions or by those given."""
    with picture.open_picture(path) as image:
        records, tags, xmp = _records(_payload(image)), image.getexif(), image.info.get("xmp")
    if _RAW not in records or _CAMERA not in records:
        raise InputError("its FLIR data holds no raw image or no calibration")
    calibration = _calibration(records[_CAMERA])
    if emissivity is not None:
        calibration = replace(calibration, emissivity=emissivity)
    if reflected is not None:
        calibration = replace(calibration, reflected=reflected + ZERO_CELSIUS)
    conditions = {
        "emissivity": f"{calibration.emissivity:.3g}",
        "reflected_celsius": f"{calibration.reflected - ZERO_CELSIUS:z.1f}",
    }
    counts = _counts(records[_RAW])
    raster = Raster(
        calibration.celsius(counts)[..., None],
        np.dtype(np.float32),
        FORMAT,
        unit="°C",
        tags=conditions,
        exif=exif.kept_tags(tags, xmp),
        embedded=_embedded(records, tags) if _PHOTO in records else None,
    )
    if _PHOTO in records and not raster.embedded:
        raster = replace(raster, notes=("The file's own photo is damaged, and was not used.",))
    return _turned(_turned(raster, _as_shown(path, counts)), tags.get(Base.Orientation))


def _as_shown(path: Path, counts: np.ndarray) -> int | None:
    """The orientation that takes the raw image to the JPEG's own picture.

    A camera that is held upright turns that picture, and records the turn nowhere.
    """
    with picture.open_picture(path) as image:
        if (image.width - image.height) * (counts.shape[1] - counts.shape[0]) >= 0:
            return None
        shown = image.convert("L").resize(_THUMBNAIL, Image.Resampling.BOX)

    def likeness(orientation: int) -> float:
        raw = Image.fromarray(exif.upright(counts, orientation).astype(np.float32))
        pair = np.array([shown, raw.resize(_THUMBNAIL, Image.Resampling.BOX)], float)
        edges = np.hypot(*np.gradient(pair, axis=(1, 2)))
        with np.errstate(all="ignore"):  # Hot may be shown dark.
            tones, outlines = (np.corrcoef(x.reshape(2, -1))[0, 1] for x in (pair, edges))
        return abs(tones) + outlines + 0.1 * tones

    return max((6, 8), key=likeness)


def _turned(raster: Raster, orientation: int | None) -> Raster:
    """Turn the measurement, its photo, and the one's place on the other."""
    values = exif.upright(raster.values, orientation)
    if not raster.embedded:
        return replace(raster, values=values)
    photo, view, shift = raster.embedded
    turned = replace(photo, values=exif.upright(photo.values, orientation))
    if view and shift:
        view *= (values.shape[1] / raster.values.shape[1]) * (
            photo.values.shape[1] / turned.values.shape[1]
        )
        # A plane's slopes turn as an offset does.
        plane = exif.upright(np.add.outer([0, shift[1]], [0, shift[0]]), orientation)
        shift = int(plane[0, 1] - plane[0, 0]), int(plane[1, 0] - plane[0, 0])
    return replace(raster, values=values, embedded=Embedded(turned, view, shift))


def _payload(image: Image.Image) -> bytes:
    segments = getattr(image, "applist", [])
    return b"".join(data[8:] for name, data in segments if name == "APP1" and data[:5] == b"FLIR\0")


def _records(payload: bytes) -> dict[int, bytes]:
    order = ">" if struct.unpack_from(">I", payload, 0x14)[0] < 1000 else "<"
    start, count = struct.unpack_from(f"{order}II", payload, 0x18)
    records: dict[int, bytes] = {}
    for index in range(min(count, 256)):
        kind, offset, length = struct.unpack_from(
            f"{order}H10xII", payload, start + index * _ENTRY_SIZE
        )
        if kind in (_RAW, _PHOTO, _CAMERA, _PICTURE_IN_PICTURE) and kind not in records:
            if offset + length > len(payload) and kind in (_RAW, _CAMERA):
                raise InputError("its FLIR data is cut short")
            records[kind] = payload[offset : offset + length]
    return records


def _order(record: bytes) -> str:
    """A record starts with a small number, which shows its own byte order."""
    return ">" if record[0] == 0 else "<"


def _calibration(record: bytes) -> Calibration:
    groups = (_CONDITIONS, _PLANCK, _PLANCK_OFFSET, _ATMOSPHERE)
    values = (
        v for at, form in groups for v in struct.unpack_from(_order(record) + form, record, at)
    )
    found = Calibration(*values)
    return replace(found, humidity=found.humidity / 100) if found.humidity > 2 else found


def _counts(record: bytes) -> np.ndarray:
    width, height = struct.unpack_from(f"{_order(record)}HH", record, 2)
    data = record[_IMAGE_HEADER_SIZE:]
    if not data.startswith(b"\x89PNG"):
        return np.frombuffer(data, f"{_order(record)}u2", width * height).reshape(height, width)
    counts = np.asarray(picture.open_picture(io.BytesIO(data)))
    if counts.dtype != np.uint16:
        raise InputError("its raw image is not 16-bit grey")
    # Most cameras write the PNG with its bytes swapped. The right order gives the smoother image.
    return min(counts.byteswap(), counts, key=lambda x: np.abs(np.diff(x.astype(int))).sum())


def _embedded(records: dict[int, bytes], tags: Image.Exif) -> Embedded | None:
    try:
        image = picture.open_picture(io.BytesIO(records[_PHOTO][_IMAGE_HEADER_SIZE:]))
        if image.format == "PNG" and image.mode == "RGB":  # Its channels are in fact Y, Cb, Cr.
            image = Image.merge("YCbCr", image.split()).convert("RGB")
        photo = _unframed(picture.decoded(image))
    except Exception:  # The temperatures are whole without it.
        return None
    if len(records.get(_PICTURE_IN_PICTURE, b"")) < struct.calcsize(_PLACEMENT):
        return Embedded(photo)
    ratio, right, down = struct.unpack_from(_PLACEMENT, records[_PICTURE_IN_PICTURE])
    zoom = float(tags.get_ifd(IFD.Exif).get(Base.DigitalZoomRatio, 1))
    if not 0.25 < ratio < 100:
        return Embedded(photo)
    return Embedded(photo, (zoom if 1 < zoom < ratio * 4 else 1) / ratio, (right, down))


def _unframed(photo: Raster) -> Raster:
    """Some cameras pad the photo with black, whose edge a model would take for the scene's."""
    grey = photo.values[..., 0]
    if grey[[0, -1]].any() or grey[:, [0, -1]].any() or not grey.any():
        return photo
    # A JPEG rings into the frame, so lines that are nearly black belong to it too.
    rows, columns = (np.flatnonzero(grey.mean(axis) > grey.mean() / 4) for axis in (1, 0))
    scene = np.s_[rows[0] + 1 : rows[-1], columns[0] + 1 : columns[-1]]
    values = np.full_like(photo.values, np.nan)
    values[scene] = photo.values[scene]
    return replace(photo, values=values)

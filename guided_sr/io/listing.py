"""Find the images in a folder."""

import unicodedata
from functools import cache
from pathlib import Path

from PIL import Image

from guided_sr.errors import InputError
from guided_sr.io import datasets, gdal, picture, sidecars, text_grid
from guided_sr.io.reading import OWN_READERS

# GDAL and Pillow have readers for these, but a folder's are seldom images.
_GENERAL = {
    ".txt",
    ".xml",
    ".json",
    ".pdf",
    ".kml",
    ".kmz",
    ".lbl",
    ".map",
    ".ico",
    ".mpg",
    ".mpeg",
}
_BARE_SAMPLES = {".bsq", ".bip", ".raw"}


def list_images(folder: Path) -> list[Path]:
    """List a folder's images, passing over hidden files, sidecars and other files."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder} is not a folder that can be read: {error.strerror}.") from error
    shown = (p for p in paths if not p.name.startswith(".") and not sidecars.is_sidecar(p))
    return [path for path in shown if has_image_suffix(path) or _opens(path)]


def images_by_stem(folder: Path) -> dict[str, Path]:
    """List a folder's images by their stem, in any letter case and Unicode form."""
    images: dict[str, Path] = {}
    for path in list_images(folder):
        if (twin := images.setdefault(stem_key(path.stem), path)) != path:
            raise InputError(f"{twin} and {path.name} share a name. Keep one of them.")
    return images


def stem_key(stem: str) -> str:
    """What two names that should pair up have in common."""
    return unicodedata.normalize("NFC", stem).casefold()


def has_image_suffix(path: Path) -> bool:
    """Whether a file is meant as an image, so that it is reported if it is damaged."""
    suffix = path.suffix.lower()
    return suffix not in _GENERAL and (suffix in _own_suffixes() or suffix in _gdal_suffixes())


@cache
def _own_suffixes() -> set[str]:
    decoded = picture.formats()
    suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in decoded}
    return suffixes | OWN_READERS.keys() | _BARE_SAMPLES


@cache
def _gdal_suffixes() -> set[str]:
    from rasterio.drivers import raster_driver_extensions

    return {f".{suffix}" for suffix in raster_driver_extensions()}


def _opens(path: Path) -> bool:
    try:
        if not path.is_file() or path.suffix.lower() in _GENERAL - {".txt"}:
            return False
        if path.suffix.lower() == ".txt":
            return text_grid.is_esri_grid(path)
        try:
            with datasets.opened(path) as file:
                # A header of that name claims every file that shares its stem.
                if file.driver in ("ENVI", "EHdr"):
                    gdal.Source(file, colours=True)
        except datasets.UnknownFormatError:
            picture.open_picture(path, any_format=True).close()
    except Exception:  # Whatever it is, it is no image.
        return False
    return True

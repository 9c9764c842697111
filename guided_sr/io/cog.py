"""Copy a TIFF into the layout of a Cloud Optimised GeoTIFF, with overviews."""

import mmap
from pathlib import Path
from typing import Any

from guided_sr.io import tiles
from guided_sr.io.headers import RECORD_DOMAIN

# GDAL copies either other metadata domains or the bands' own tags, and a COG cannot be updated. So
# the record travels as an ordinary tag, whose name leaves room for its domain.
_RECORD_ITEM = f'record" domain="{RECORD_DOMAIN}'
_CARRIER = RECORD_DOMAIN.ljust(len(_RECORD_ITEM), "_")


def carrying(record: str) -> dict[str, str]:
    """The tags that `copy` turns into the record."""
    return {_CARRIER: record} if record else {}


def copy(source: Any, path: Path) -> None:
    """Copy an open rasterio dataset."""
    import rasterio.shutil

    options = {"compress": "deflate", "level": 1, "num_threads": "all_cpus", "bigtiff": "if_safer"}
    options |= {"blocksize": tiles.SIDE, "overview_resampling": "average"}
    with rasterio.Env(COG_TMP_COMPRESSION="NONE"):
        rasterio.shutil.copy(source, path.resolve(), "COG", **options)
    if _CARRIER in source.tags():
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as contents:
            contents.seek(contents.find(_CARRIER.encode()))
            contents.write(_RECORD_ITEM.encode())


def is_whole(file: Any) -> bool:
    """A COG ends by repeating its last tile's last four bytes, which no read would miss."""
    if file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") != "COG":
        return True
    last = "_".join(str((side - 1) // tiles.SIDE) for side in file.shape[::-1])
    start, size = (file.get_tag_item(f"BLOCK_{x}_{last}", "TIFF", 1) for x in ("OFFSET", "SIZE"))
    return Path(file.name).stat().st_size >= int(start) + int(size) + 4

"""Tell a rendering of measurements from the measurements themselves."""

import numpy as np
from PIL.ExifTags import Base

from guided_sr.io.record import Raster

_MAX_GROWTH = 6.0


def is_rendering(raster: Raster) -> bool:
    """Whether a picture holds colours that stand for values, or is a DJI camera's thermal JPEG."""
    coloured = raster.values.shape[-1] == 3 and raster.dtype == np.uint8
    if raster.grid or raster.control:
        return False
    if raster.format == "JPEG":
        return coloured or str(raster.exif.get(Base.Make, "")).startswith("DJI")
    return coloured and _lies_on_a_curve(raster.values)


def _lies_on_a_curve(colours: np.ndarray) -> bool:
    """A colour map is a bent line through colour space, where a photo fills an area or a volume.

    With boxes a quarter as wide, a line needs about 4 times as many of them, and an area 16 times.
    """
    pixels = colours.reshape(-1, 3)[:: max(colours.size // 300_000, 1)]
    pixels = pixels[~np.isnan(pixels).any(axis=1)].astype(int)

    def boxes(width: int) -> int:  # The rarest tenth of the pixels may be labels and markers.
        counts = np.sort(np.bincount(pixels // width @ [1, 256, 65536]))[::-1]
        return int(np.searchsorted(counts.cumsum(), 0.9 * len(pixels))) + 1

    coarse, fine = boxes(16), boxes(4)
    return 1.5 * coarse < fine < min(_MAX_GROWTH * coarse, len(pixels) / 4)

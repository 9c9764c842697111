"""Reading images, with one module for each format."""

from guided_sr.io.reading import images_by_stem, read_image
from guided_sr.io.record import Raster

__all__ = ["Raster", "images_by_stem", "read_image"]

"""Reading and writing images, with one module for each format."""

from guided_sr.io.listing import images_by_stem, stem_key
from guided_sr.io.reading import read_image, read_measurement
from guided_sr.io.record import Raster

__all__ = ["Raster", "images_by_stem", "read_image", "read_measurement", "stem_key"]

"""Find where a guide lies on a target of another modality.

This is NumPy and not JAX: it makes discrete decisions, runs once for each pair, and must not be
compiled again for every image size.
"""

from guided_sr.alignment.estimate import Alignment, align
from guided_sr.alignment.motion import Motion
from guided_sr.alignment.warp import warp

__all__ = ["Alignment", "Motion", "align", "warp"]

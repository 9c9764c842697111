"""Put a guide on its target's frame, or find that it shows something else."""

import math

from guided_sr.alignment import Alignment, Motion, align, warp
from guided_sr.inference.image import Image
from guided_sr.inference.settings import Settings
from guided_sr.io.record import check_size
from guided_sr.sensor.grid import Grid

SEARCHED_VALUES = 2**25
"""A larger map is used as its georeferencing places it."""


def searches(guide: Grid, bands: int, settings: Settings, georeferenced: bool) -> bool:
    """Whether the guide's place is to be found from the images, which reads them whole."""
    streamed = georeferenced and math.prod(guide.shape) * (bands + 3) > SEARCHED_VALUES
    return settings.align == "auto" and not settings.motion and not streamed


def register(
    target: Image, guide: Image, output: Grid, settings: Settings, georeferenced: bool
) -> tuple[Image | None, Alignment | None]:
    """Return the guide that the model is to see, and what the search found, if there was one."""
    grid, (height, width) = target.grid, guide.grid.shape
    motion, found = settings.prior(width), None
    if searches(guide.grid, target.bands, settings, georeferenced):
        guide = guide.part(guide.grid.whole)
        prior = motion or (Motion() if georeferenced else None)  # A map's view is known.
        photo = guide.resampled(grid.resized((height, width))).whole()
        found = align(target.whole(), photo, prior)
        if found.verdict == "no match":
            return None, found
        motion = found.motion if found.verdict == "moved" else motion
    if not motion:
        return guide, found
    if georeferenced:
        check_size(height, width, guide.bands)
    return Image.of(warp(guide.whole(), motion, output.shape), output), found


def verdict(found: Alignment | None, ratio: float, guided: bool, georeferenced: bool) -> str:
    """Say what became of the guide."""
    if found is None and not guided:
        return "no photo, upscaled without a guide"
    if georeferenced and guided and not (found and found.estimate):
        return "placed by the georeferencing"
    if found is None:
        return "photo used as placed"
    return {
        "moved": f"aligned, moved {found.distance * ratio:.0f} px",
        "in place": "aligned, not moved",
        "ambiguous": "photo matches, but not clearly; not moved",
        "no match": "photo does not match, not used (see --field-of-view, --shift and --align)",
        "too small": "too small to align, photo used as placed",
    }[found.verdict]

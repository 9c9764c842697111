"""Put a guide on its target's frame, or find that it shows something else."""

from guided_sr.alignment import Alignment, Motion, align, warp
from guided_sr.inference.image import Image, Survey
from guided_sr.inference.settings import Settings
from guided_sr.io.record import check_size
from guided_sr.sensor.grid import Grid

SEARCHED_VALUES = 2**25
"""A larger map is used as its georeferencing places it."""


def register(
    target: Survey, guide: Image, output: Grid, settings: Settings, georeferenced: bool
) -> tuple[Image | None, Alignment | None]:
    """Return the guide that the model is to see, and what the search found, if there was one."""
    grid, (height, width) = target.image.grid, guide.grid.shape
    motion, found = settings.prior(width), None
    streamed = georeferenced and height * width * (target.image.bands + 3) > SEARCHED_VALUES
    if settings.align == "auto" and not settings.motion and not streamed:
        guide = guide.part(guide.grid.whole)
        prior = motion or (Motion() if georeferenced else None)  # A map's view is known.
        photo = guide.resampled(grid.resized((height, width))).whole()
        found = align(target.filled(grid.whole), photo, prior)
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

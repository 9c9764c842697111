"""Put a guide on its target's frame, or find that it shows something else."""

import numpy as np
from jaxtyping import Float

from guided_sr.alignment import Alignment, Motion, align, warp
from guided_sr.inference.ratios import Plan
from guided_sr.inference.settings import Settings

Guide = Float[np.ndarray, "H W channels"]


def place(
    target: Float[np.ndarray, "h w bands"],
    guide: Guide,
    settings: Settings,
    plan: Plan,
    *,
    georeferenced: bool,
) -> tuple[Guide | None, Alignment | None]:
    """Return the guide that the model is to see, and what the search found, if there was one."""
    motion, found = settings.prior(guide.shape[1]), None
    if settings.align == "auto" and not settings.motion and plan.uses_guide:
        prior = Motion() if georeferenced else motion  # A map leaves no doubt about the view.
        found = align(target, plan.on_target(guide, guide.shape[:2]), prior)
        if found.verdict == "no match":
            return None, found
        motion = found.motion if found.verdict == "moved" else motion
    return warp(guide, motion, plan.output) if motion else guide, found

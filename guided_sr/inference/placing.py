"""Put a guide on its target's frame, or find that it shows something else."""

import threading
from functools import cache

import numpy as np
from jaxtyping import Float
from threadpoolctl import ThreadpoolController

from guided_sr.alignment import Alignment, Motion, align, warp
from guided_sr.inference.ratios import Plan
from guided_sr.inference.settings import Settings

Guide = Float[np.ndarray, "H W channels"]

_thread_pools = cache(ThreadpoolController)
_limiting = threading.Lock()  # Two threads at once would restore each other's limit.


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
    # These products are tiny. Idle BLAS threads would spin on the cores that the model needs next.
    with _limiting, _thread_pools().limit(limits=1, user_api="blas"):
        if settings.align == "auto" and not settings.motion and plan.uses_guide:
            # Georeferencing leaves no doubt about the field of view.
            prior = Motion() if georeferenced else motion
            found = align(target, plan.on_target(guide, guide.shape[:2]), prior)
            if found.verdict == "no match":
                return None, found
            motion = found.motion if found.verdict == "moved" else motion
        return warp(guide, motion, plan.output) if motion else guide, found

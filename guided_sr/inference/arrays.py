"""`upscale`: a measurement and a photo in, the measurement at the photo's resolution out."""

from typing import Any

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from guided_sr.inference.inputs import as_guide, as_target
from guided_sr.inference.ratios import ModelLike
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Noise, Settings


def upscale(
    target: ArrayLike,
    guide: ArrayLike | None = None,
    *,
    scale: float | None = None,
    model: ModelLike = "hybrid",
    degradation: str = "area",
    noise: Noise = 0.0,
    align: str = "auto",
    **more: Any,
) -> Float[np.ndarray, "H W *bands"]:
    """Return the target at the guide's resolution, as float32 in the target's own unit.

    Args:
        target: `(h, w)` or `(h, w, bands)`, of any real type and unit, with NaN where missing.
        guide: `(H, W)` or `(H, W, channels)` showing the same view; integers, or floats in 0..1.
        scale: Makes the output this many times the target's size. With no guide it defaults to 4.
        model: A model's name, a weight file or a workdir.
        degradation: How the sensor sampled the scene.
        noise: The sensor's deviation in the target's unit, or `auto`.
        align: `auto` moves the guide onto the target where the evidence is clear.
        more: The other fields of `Settings`, which also explains these.
    """
    options = {"model": model, "degradation": degradation, "noise": noise, "align": align}
    return restore(target, guide, scale=scale, **options, **more).values


def restore(target: ArrayLike, guide: ArrayLike | None = None, **options: Any) -> Restoration:
    """Like `upscale`, but return the values with the alignment, the noise and the guide's share."""
    settings, measured = Settings(**options), as_target(target)
    photo = None if guide is None else as_guide(guide)
    return Restoration(measured[..., 0] if np.ndim(target) == 2 else measured, photo, settings)

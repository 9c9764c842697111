"""Alignment where it is not known how much of the photo the target sees."""

import numpy as np
from jaxtyping import Float

from guided_sr.alignment.estimate import align
from guided_sr.alignment.warp import sample
from guided_sr.resample import resize_on_host

_VIEWS = (1.0, 0.82, 0.67)  # Shares of the photo, as far apart as `align` reaches.


def register(
    target: Float[np.ndarray, "h w bands"], photo: Float[np.ndarray, "H W c"]
) -> Float[np.ndarray, "h w c"] | None:
    """Resample a photo on the target's pixels, or return None if no central view of it matches."""
    size, photo_size = np.array(target.shape[:2]), np.array(photo.shape[:2])
    candidates = []
    for view in _VIEWS:
        height, width = np.rint(photo_size / (view * (photo_size / size).min())).astype(int)
        resized = resize_on_host(photo, (height, width))
        top, left = corner = (np.array([height, width]) - size) // 2
        found = align(target, resized[top : top + size[0], left : left + size[1]])
        if found.verdict != "unsure":
            positions = found.motion.pixels((size[0], size[1])) + corner[:, None, None]
            candidates.append((found.confidence, sample(resized, positions)))
    return max(candidates, key=lambda pair: pair[0])[1].clip(0, 1) if candidates else None

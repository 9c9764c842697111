"""What goes wrong with real guides, for training against it and for measuring its cost."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

Guide = Float[np.ndarray, "H W channels"]

_READ_NOISE = 1.5 / 255


def misalign(
    guide: Guide, rng: np.random.Generator, shift: float, zoom: float = 0, rotation: float = 0
) -> Guide:
    """Move a guide by `shift` pixels, and scale and turn it about its centre.

    The direction of the shift, and the signs of the `zoom` (a fraction) and of the `rotation` (in
    degrees), are random. The edges are mirrored.
    """
    direction = rng.uniform(0, 2 * np.pi)
    angle = np.radians(rotation) * rng.choice([-1, 1])
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix /= 1 + zoom * rng.choice([-1, 1])
    centre = (np.array(guide.shape[:2]) - 1) / 2
    offset = centre - matrix @ centre + shift * np.array([np.sin(direction), np.cos(direction)])
    planes = [
        ndimage.affine_transform(plane, matrix, offset, order=1, mode="reflect")
        for plane in np.moveaxis(guide, -1, 0)
    ]
    return np.stack(planes, axis=-1)


def darken(guide: Guide, rng: np.random.Generator, exposure: float) -> Guide:
    """Scale a guide's values by `exposure`, and add an 8-bit camera's noise and rounding."""
    noisy = guide * exposure + _READ_NOISE * rng.standard_normal(guide.shape, np.float32)
    return np.rint(np.clip(noisy, 0, 1) * 255) / 255

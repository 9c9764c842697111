"""A picture of where edges are and which way they run, which two modalities have in common."""

import numpy as np
from jaxtyping import Complex, Float
from scipy import ndimage

Edges = Complex[np.ndarray, "h w"]

_EDGE_POWER = 0.3  # Of the mean: an edge of this power counts half.
_LOCAL_SIDE = 15


def edges(image: Float[np.ndarray, "h w c"]) -> Edges:
    """Return the normalised gradient field, less its local mean, at unit power.

    Squaring the complex gradient doubles its angle, so an edge matches whichever side is brighter.
    Dividing by its power makes strong and moderate edges count alike.
    """
    down, across = np.gradient(np.ascontiguousarray(np.moveaxis(image, -1, 0)), axis=(1, 2))
    pairs = (down, down), (across, across), (down, across)
    vertical, horizontal, mixed = (np.einsum("chw,chw->hw", *pair) for pair in pairs)
    power = vertical + horizontal
    field = np.stack([horizontal - vertical, 2 * mixed])
    field /= power + _EDGE_POWER * power.mean() + 1e-30
    field -= ndimage.uniform_filter(field, _LOCAL_SIDE, axes=(1, 2))
    real, imaginary = field / (np.sqrt(np.vdot(field, field) / power.size) + 1e-12)
    return real + 1j * imaginary

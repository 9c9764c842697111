"""Fill holes from the nearest samples that the guide puts on the same surface."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

REACH = 32
"""In pixels. Further from every sample, the fill that was given stays."""

_NEIGHBOURS = 14
_CONTRAST = 0.015  # Of the guide's range: a difference this large quarters a sample's weight.
_PATH = (0.2, 0.4, 0.6, 0.8, 1.0)
_CHUNK = 8192


def guided_fill(
    filled: Float[np.ndarray, "h w"],
    valid: Bool[np.ndarray, "h w"],
    guide: Float[np.ndarray, "h w c"],
) -> Float[np.ndarray, "h w"]:
    """Improve a smooth fill.

    Near samples count for more, and those across an edge of the guide for less. Their weighted
    median picks a surface, and a plane through the samples that agree with it gives the value.
    """
    from scipy.spatial import KDTree  # Slow to import, and seldom needed.

    if valid.all() or not valid.any():
        return filled
    nearest = ndimage.distance_transform_edt(~valid)
    samples, holes = np.argwhere(valid), np.argwhere(~valid & (nearest < REACH))
    tree, result = KDTree(samples), filled.copy()
    colours = ndimage.gaussian_filter(guide, (0.6, 0.6, 0))
    for places in np.array_split(holes, -(-len(holes) // _CHUNK)):
        distances, found = tree.query(places, _NEIGHBOURS + 1, distance_upper_bound=REACH)
        distances = np.minimum(distances, REACH)
        neighbours = samples[np.minimum(found[:, :-1], len(samples) - 1)]
        # Falling to zero at the furthest, the weights do not depend on how ties were broken.
        weights = (1 / distances[:, :-1] - 1 / distances[:, -1:]) ** 2
        weights *= _affinity(colours, places, neighbours)
        values = _surface(filled[_at(neighbours)], neighbours - places[:, None], weights)
        share = np.clip(2 - 2 * distances[:, 0] / REACH, 0, 1) * weights.any(axis=1)
        result[_at(places)] += share * (values - filled[_at(places)])
    return result


def _affinity(colours: np.ndarray, places: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """How alike the guide is at each neighbour, and on the way there."""
    own, offsets = colours[_at(places)][:, None], neighbours - places[:, None]
    stops = (places[:, None] + np.rint(share * offsets).astype(int) for share in _PATH)
    mean = np.full(colours.shape[-1], 1 / colours.shape[-1] / _CONTRAST, np.float32)
    differences = [np.abs(colours[_at(stop)] - own) @ mean for stop in stops]
    return ((1 + differences[-1]) * (1 + np.mean(differences, axis=0))) ** -2


def _surface(values: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def shares(weights: np.ndarray) -> np.ndarray:
        return weights / (weights.sum(axis=1, keepdims=True) + 1e-300)

    weights, order = shares(weights), np.argsort(values, axis=1)
    middle = np.argmax(np.take_along_axis(weights, order, 1).cumsum(axis=1) >= 0.5, axis=1)
    median = np.take_along_axis(values, np.take_along_axis(order, middle[:, None], 1), 1)
    used, values = weights > 0, values - median
    values *= used
    spread = np.abs(values).sum(axis=1, keepdims=True) / np.maximum(
        used.sum(axis=1, keepdims=True), 1
    )
    weights = shares(weights / (1 + (values / (0.4 * spread + 1e-30)) ** 2))[:, None]
    centre = weights @ offsets
    centred = offsets - centre
    moments = weights * centred.mT
    slope = np.linalg.solve(moments @ centred + np.eye(2), moments @ values[..., None])
    plane = (weights @ values[..., None] - centre @ slope)[:, 0, 0]
    return median[:, 0] + plane.clip(values.min(axis=1), values.max(axis=1))


def _at(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points[..., 0], points[..., 1]

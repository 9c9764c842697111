"""Procedural scenes: textured objects that hide one another, seen by a camera and another sensor.

As in real pairs, the two agree only in part. Paint and shadows show in the photo but not in depth;
heat follows paint only sometimes; a spectral band follows the colours, but not linearly.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from guided_sr.colour import GAMMA
from guided_sr.data import shapes
from guided_sr.data.pair import Pair

KINDS = ("spectral", "thermal", "depth")

_WAVELENGTHS = np.linspace(400, 750, 36)
_CAMERA = np.exp(-0.5 * ((_WAVELENGTHS[:, None] - [605, 545, 455]) / [35, 38, 28]) ** 2)


class _Canvas(NamedTuple):
    light: np.ndarray
    """Linear red, green, blue and one narrow band."""
    heat: np.ndarray
    nearness: np.ndarray


def draw(kind: str, seed: int, size: int = 256) -> Pair:
    """Draw the scene that a kind and a seed stand for."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    band = np.eye(len(_WAVELENGTHS))[rng.integers(8, 32)]
    sensors = np.column_stack([_CAMERA / _CAMERA.sum(axis=0), band])
    canvas = _Canvas(*(np.zeros((size, size, channels), np.float32) for channels in (4, 1, 1)))
    count = int(rng.integers(8, 40) if kind == "depth" else rng.integers(20, 110))
    _paint(rng, canvas, sensors, radius=size, order=0, backdrop=True)
    for index in range(count):
        radius = size * np.exp(rng.uniform(np.log(0.02), np.log(0.5 - 0.35 * index / count)))
        _paint(rng, canvas, sensors, float(radius), order=(index + 1) / count)

    def through_lens(image: np.ndarray, sigma: float) -> np.ndarray:
        return ndimage.gaussian_filter(image, (sigma, sigma, 0))

    light = through_lens(canvas.light, rng.uniform(0.3, 0.9))
    photo = np.clip(light[..., :3], 0, 1) ** (1 / GAMMA)
    photo += rng.uniform(0, 0.004 if kind == "spectral" else 0.015) * rng.normal(size=photo.shape)
    guide = (np.rint(np.clip(photo, 0, 1) * 255) / 255).astype(np.float32)
    name = f"{kind}_{seed}"
    if kind == "spectral":
        return Pair(name, np.clip(light[..., 3:], 0, 1), guide, peak=1.0)
    if kind == "thermal":
        return Pair(
            name, 20 + 4 * through_lens(canvas.heat, rng.uniform(0.5, 1.3)), guide, unit="°C"
        )
    return Pair(name, canvas.nearness, guide)


def _paint(
    rng: np.random.Generator,
    canvas: _Canvas,
    sensors: np.ndarray,
    radius: float,
    order: float,
    backdrop: bool = False,
) -> None:
    """Put one object in front of everything so far."""
    size = len(canvas.light)
    centre = rng.uniform(0, size, 2)
    window = tuple(
        slice(max(0, int(c - radius - 2)), min(size, int(c + radius + 3))) for c in centre
    )
    rows, columns = (np.mgrid[window] - centre[:, None, None]).astype(np.float32)
    # Made things often stand upright.
    angle = rng.uniform(0, np.pi) if rng.random() < 0.7 else rng.integers(2) * np.pi / 2
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = cos * columns + sin * rows, cos * rows - sin * columns
    distance = np.full_like(x, -size) if backdrop else shapes.outline(rng, x, y, radius)
    cover, pattern = np.clip(0.5 - distance, 0, 1), shapes.pattern(rng, x, y)
    bulge = np.sqrt(np.clip(-distance / radius, 0, 1)) * rng.integers(2)

    def slope(steepness: float) -> np.ndarray:
        return steepness * (rng.normal() * x + rng.normal() * y) / radius

    def lay(layer: np.ndarray, values: np.ndarray, cover: np.ndarray) -> None:
        layer[window] += cover[..., None] * (np.atleast_3d(values) - layer[window])

    paint = _material(rng) @ sensors
    other = paint * rng.uniform(0.2, 0.9) if rng.random() < 0.5 else _material(rng) @ sensors
    grain = rng.uniform(0, 0.12) * shapes.clouds(rng, x.shape, rng.uniform(0.4, 1.5))
    shading = np.exp(slope(0.3) + bulge - rng.uniform(0.2, 1.2) + grain)
    colours = (paint + pattern[..., None] * (other - paint)) * shading[..., None]
    role = "solid" if backdrop else rng.choice(["solid", "shadow", "warmth"], p=(0.86, 0.08, 0.06))
    if role == "solid":
        lay(canvas.light, colours, cover)
        if backdrop or rng.random() < 0.8:  # The others are stickers, flush with what they cover.
            relief = slope(0.2 * radius / size) + bulge * radius / size
            lay(canvas.nearness, 1 + order + relief, (distance < 0).astype(np.float32))
            mottle = rng.uniform(0, 0.15) * shapes.clouds(rng, x.shape, rng.uniform(1, 5))
            own = pattern * rng.normal(0, 0.4) * rng.integers(2) + slope(0.2) + 0.5 * bulge
            lay(canvas.heat, rng.laplace(0, 0.6) + own + mottle, cover)
    elif role == "shadow":
        softened = np.clip(-distance / rng.uniform(1, 6), 0, 1)
        lay(canvas.light, canvas.light[window] * rng.uniform(0.2, 0.7), softened)
    else:
        softened = np.clip(-distance / rng.uniform(1, 8), 0, 1)
        lay(canvas.heat, canvas.heat[window] + rng.exponential(1.5), softened)


def _material(rng: np.random.Generator) -> np.ndarray:
    """A smooth reflectance spectrum, from grey to strongly coloured."""
    wiggle = shapes.clouds(rng, _WAVELENGTHS.shape, 4) * rng.uniform(0, 2)
    redness = rng.normal(0.3, 1) * np.linspace(-1, 1, len(_WAVELENGTHS))
    return 1 / (1 + np.exp(-(rng.normal(-0.7, 1.3) + wiggle + redness)))

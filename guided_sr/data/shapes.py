"""Random outlines and surface patterns for procedural scenes."""

import numpy as np
from scipy import ndimage


def outline(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    """Return roughly the distance to a random shape's edge, negative inside, within `radius`."""
    squash = rng.uniform(0.3, 1)
    match rng.choice(["ellipse", "box", "polygon", "blob", "bar", "ring", "grille"], p=_ODDS):
        case "ellipse":
            return (np.hypot(x, y / squash) - radius) * squash**0.5
        case "box":
            return np.maximum(abs(x) - 0.7 * radius, abs(y) - 0.7 * radius * squash)
        case "polygon":
            sides = rng.integers(3, 7)
            angles = (np.arange(sides) + rng.uniform(-0.2, 0.2, sides)) * 2 * np.pi / sides
            edges = [x * float(np.cos(a)) + y * float(np.sin(a)) - 0.45 * radius for a in angles]
            return np.maximum(np.max(edges, axis=0), np.hypot(x, y) - radius)
        case "blob":
            angle = np.arctan2(y, x)
            waves = sum(
                np.cos(k * angle + rng.uniform(0, 7)) * rng.uniform(0, 0.25) / k**0.7
                for k in (2, 3, 5, 8, 13)
            )
            return np.hypot(x, y) - radius * 0.65 * (1 + waves)
        case "bar":
            bent = y - rng.normal(0, 0.2) * x**2 / radius
            return np.maximum(np.hypot(x, y) - radius, abs(bent) - rng.uniform(0.5, 4))
        case "ring":
            thickness = radius * rng.uniform(0.04, 0.2)
            return abs(np.hypot(x, y / squash) - radius + thickness) - thickness
    period = rng.uniform(6, 30)
    slats = abs(x % period - period / 2) - period * rng.uniform(0.1, 0.4)
    return np.maximum(slats, np.maximum(abs(x), abs(y) / squash) - 0.7 * radius)


def pattern(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a random surface pattern in 0..1."""
    period = float(np.exp(rng.uniform(np.log(3), np.log(40))))
    wave = 2 * np.pi / period
    match rng.choice(["plain", "clouds", "spots", "stripes", "checks"], p=_PATTERN_ODDS):
        case "plain":
            return np.zeros_like(x)
        case "clouds":
            field = 0.25 * clouds(rng, x.shape, period / 6)
        case "spots":
            field = (clouds(rng, x.shape, period / 6) - rng.uniform(0, 1.2)) * period / 4
        case "stripes":
            field = (np.sin(wave * x) - rng.uniform(0, 0.8)) / wave
        case _:
            field = np.sin(wave * x) * np.sin(wave * y) / wave
    return np.clip(0.5 + field, 0, 1)


def clouds(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """Return smooth noise of unit deviation, whose features are about `grain` pixels wide."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), grain, truncate=2.5)
    return noise * float(max(1, 2 * np.sqrt(np.pi) * grain))


_ODDS = (0.2, 0.22, 0.14, 0.2, 0.14, 0.05, 0.05)
_PATTERN_ODDS = (0.35, 0.25, 0.25, 0.1, 0.05)

"""The noise of real cameras, for training. Each function returns a noisy image and its level."""

import numpy as np
from scipy import ndimage

from guided_sr.data import shapes


def even(target: np.ndarray, level: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """White noise of about that level, at times with a fixed pattern or rounding."""
    height, width, _ = shape = target.shape
    noise = rng.standard_normal(shape)
    if rng.random() < 0.15:  # A camera's own filter correlates it.
        noise = (
            rng.uniform(0, 1) * noise
            + shapes.clouds(rng, shape[:2], rng.uniform(0.4, 0.8))[..., None]
        )
    if rng.random() < 0.2:
        noise *= 0.03 ** (rng.random() ** 2)
        stripes = (1, width, 1) if rng.random() < 0.7 else (height, 1, 1)
        noise += rng.uniform(0.3, 2) * rng.standard_normal(stripes)
    if rng.random() < 0.09:
        noise += (
            0.5 * 60 ** rng.random() * (-1.0) ** (np.indices(shape).sum(axis=0) + rng.integers(2))
        )
    noisy = target + level * noise / noise.std()
    if rng.random() < 0.12:
        step = level * rng.uniform(2, 3.4)
        noisy = np.rint((target + (noisy - target) / 3) / step) * step
        level = float(np.hypot(level / 3, step / np.sqrt(12)))
    return noisy, level


def along_edges(clean: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Noise that a camera's own processing has gathered where the image is steep."""
    noise = (_jitter if rng.random() < 0.45 else _filtered_grain)(clean[..., 0], rng)
    # Its level is that along the edges, where deblurring would amplify it.
    slope = ndimage.gaussian_gradient_magnitude(clean[..., 0], 1)
    return clean + noise[..., None], float(noise[slope >= np.quantile(slope, 0.75)].std())


def _filtered_grain(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An edge-preserving filter leaves grainy noise, most of it along the edges."""
    grain = shapes.clouds(rng, clean.shape, rng.uniform(0.3, 0.9))
    grain += rng.uniform(0, 1) * rng.standard_t(rng.uniform(3, 12), clean.shape)
    slope = ndimage.gaussian_gradient_magnitude(clean, 1)
    survives = slope / (slope + np.quantile(slope, rng.uniform(0.5, 0.95)) + 1e-9)
    noise = grain * (survives + 0.5 ** rng.uniform(0, 4))
    return np.ptp(clean) * 0.02 * 0.03 ** rng.random() * noise / noise.std()


def _jitter(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A camera that enlarges its frames, or merges several, takes samples a little out of place."""
    shifts = rng.normal(size=(2, *clean.shape))
    if rng.random() < 0.6:  # By the row, the column, or both.
        signs = (-1) ** np.indices(clean.shape)
        patterns = np.array([*signs, signs.prod(0)])
        shifts = 0.3 * shifts + np.tensordot(0.7 * rng.normal(size=(2, 3)), patterns, 1)
    moved = rng.uniform(0.04, 0.25) * (shifts * np.gradient(clean)).sum(axis=0)
    return moved + np.ptp(clean) * 0.005 * 0.03 ** rng.random() * rng.normal(size=clean.shape)

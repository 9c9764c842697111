"""Random sensors for training: their optics, their errors, and the samples that they lose."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from guided_sr.data import noise, shapes
from guided_sr.resample import resize_on_host
from guided_sr.sensor.degradation import TOF_BLUR, Degradation
from guided_sr.sensor.observation import Observation

_DEFOCUS = (0.5, 0.9), (1.1, 1.6)
_GLOW = (0.6, 0.85), (1.5, 2.2)


def draw_optics(scale: int, rng: np.random.Generator, max_blur: float = 1.4) -> Degradation:
    """Return a sensor that is blurred, ideal or aliased."""
    draw = rng.random()
    if draw < 0.16 and scale > 2:  # At x2, `bilinear` is `area`.
        return Degradation("area", scale, 0.0, min(rng.uniform(0.2, 3), 1.0))
    blur = 0.0 if draw < 0.34 else rng.triangular(0, 0.5, max_blur)
    return Degradation("area", scale, float(blur), 0.0)


def measure(
    truth: np.ndarray, optics: Degradation, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return a measurement with noise of about that level, and the level that it has.

    Some are not quite the Gaussian that is declared for them, as no real sensor is.
    """
    target, draw = optics.on_host(truth), rng.random() if optics.blur > 0.2 else 1
    if optics.blur < 0.1 and not optics.aliasing and rng.random() < 0.3:  # Reduced in software.
        kernel: Any = rng.choice(["bicubic", "bicubic", "lanczos"])
        target = resize_on_host(truth, (len(target), target.shape[1]), kernel=kernel)
    elif draw < 0.15:  # The focus varies over the image.
        near, far = (replace(optics, blur=optics.blur * rng.uniform(*x)) for x in _DEFOCUS)
        share = shapes.clouds(rng, target.shape[:2], rng.uniform(2, 6))[..., None].clip(-1, 1)
        target = (1 + share) / 2 * near.on_host(truth) + (1 - share) / 2 * far.on_host(truth)
    elif draw < 0.25:  # A sharp core within a wide glow.
        core, glow = (replace(optics, blur=optics.blur * rng.uniform(*x)) for x in _GLOW)
        target = 0.7 * core.on_host(truth) + 0.3 * glow.on_host(truth)
    elif draw < 0.31:  # The camera has sharpened a softer image.
        target = replace(optics, blur=np.hypot(optics.blur, 0.45)).on_host(truth)
        target += rng.uniform(0.3, 0.6) * (target - ndimage.gaussian_filter(target, (0.8, 0.8, 0)))
    return noise.even(target, level, rng) if level else (target, 0.0)


def real_sensor(
    truth: np.ndarray, scale: int, max_noise: float, rng: np.random.Generator
) -> Observation:
    """Measure through random optics and noise, and declare them as an estimator would."""
    optics = draw_optics(scale, rng)
    if optics.blur > 0.25 and rng.random() < 5 * min(max_noise, 0.05):
        target, level = noise.along_edges(optics.on_host(truth), rng)
        level *= rng.uniform(0.4, 1.1)  # Much of it passes for the scene.
    else:
        level = max_noise * 0.02 ** rng.random() * (rng.random() < 0.75)
        target, level = measure(truth, optics, level, rng)
    if rng.random() < 0.55:
        optics, level = _misjudged(optics, rng), level * np.exp(rng.normal(0, 0.2))
        texture = np.std(target - ndimage.gaussian_filter(target, (1, 1, 0)))
        level = np.hypot(level, 0.1 * rng.random() ** 2 * texture)  # It passes for noise.
    return Observation(target, None, optics, noise=max(level, 1e-4))


def _misjudged(optics: Degradation, rng: np.random.Generator) -> Degradation:
    error = rng.laplace(0, 0.05)
    if optics.aliasing:
        return replace(optics, aliasing=np.clip(optics.aliasing + 3 * error, 0, 1))
    # Through an ideal sensor, a scene that is soft in itself looks blurred.
    return replace(optics, blur=abs(optics.blur + error if optics.blur else rng.normal(0, 0.27)))


def time_of_flight(truth: np.ndarray, scale: int, rng: np.random.Generator) -> Observation:
    """Measure depth whose outlines are ragged, swollen and out of place."""
    depth, size = truth[..., 0], truth.shape[:2]
    swell = ndimage.maximum_filter if rng.random() < 0.5 else ndimage.minimum_filter
    depth = swell(depth, 2 * int(rng.uniform(0, 1) ** 2 * scale + 0.5) + 1)

    def shifts() -> np.ndarray:
        coarse = shapes.clouds(rng, (size[0] // 4, size[1] // 4), rng.uniform(0.15, 0.9) * scale)
        return ndimage.zoom(coarse, np.divide(size, coarse.shape), order=1) + rng.normal()

    positions = np.indices(size) + rng.uniform(0.05, 0.7) * scale * np.stack([shifts(), shifts()])
    depth = ndimage.map_coordinates(depth, positions, order=1, mode="reflect")
    target = Degradation("area", scale, rng.uniform(0, 0.6)).on_host(depth[..., None])
    target, level = noise.even(target, 0.006 * 0.05 ** rng.random(), rng)
    return Observation(target, None, Degradation("area", scale, TOF_BLUR, 0.0, 1.0), noise=level)


def lose_samples(observation: Observation, rng: np.random.Generator) -> Observation:
    """Make dead pixels or holes, or samples that are as wrong as their confidence is low."""
    target, draw = observation.target, rng.random()
    field = shapes.clouds(rng, target.shape[:2], rng.choice([0.1, 0.7, 1.5]))[..., None]
    lost = field > np.quantile(field, 1 - 0.7 * 0.02 ** rng.random())
    if draw < 0.7:
        return observation._replace(target=np.where(lost, np.nan, target))
    confidence = np.where(lost, rng.uniform(0, 1, target.shape), 1)
    error = (1 - confidence) * np.nanstd(target) * rng.normal(0, rng.random(), target.shape)
    return observation._replace(target=target + error, confidence=confidence)

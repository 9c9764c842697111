"""Denoise, inpaint and deblur a spectral band with the solver, guided by a photo."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage

from guided_sr import Degradation, colour, metrics, mm
from guided_sr.data import scenes

# Every 5x5 cosine pattern, as kernels (k, k, atoms, channels).
cosines = fft.dct(np.eye(5, dtype=np.float32), norm="ortho", axis=0)
DICTIONARY = np.einsum("ay,bx->yxab", cosines, cosines).reshape(5, 5, 25, 1)
TRUST = 4  # Scaling a signal and its dictionary weighs its residual: the guide has less noise.


def low_pass(image: np.ndarray, known: np.ndarray, sigma: float = 2) -> np.ndarray:
    """A local mean of the known samples. Sparse codes are not made for it."""
    parts = np.where(known, image, 0), 1.0 * known
    blurred = [ndimage.gaussian_filter(x, sigma, axes=(0, 1)) for x in parts]
    return (blurred[0] / blurred[1]).astype(np.float32)


def restore(
    target: np.ndarray, grey: np.ndarray, sensor: Degradation, sparsity: float, kappa: float
) -> np.ndarray:
    """Code the two images' detail together, and add the target's to its low pass."""
    known, seen = np.isfinite(target), np.asarray(sensor(grey))
    base, guide_base = low_pass(target, known), low_pass(seen, known)
    detail = target - sensor(base)
    # Codes that are drawn together need signals of one size, which each surface sets anew.
    guide_detail = np.where(known, seen - sensor(guide_base), np.nan)
    shared, power = (low_pass(x * guide_detail, known, 4) for x in (detail, guide_detail))
    gain = shared / (power + 0.05 * power.mean())
    guide = gain * (grey - guide_base)
    options = {"kappa": kappa, "sparsity": sparsity, "operator": sensor, "iterations": 200}
    found = mm.solve(detail, TRUST * guide, DICTIONARY, TRUST * DICTIONARY, **options)
    return base + mm.synthesise(DICTIONARY, found.target_codes)


def tasks(truth: np.ndarray) -> Iterator[tuple[str, np.ndarray, Degradation, float, float]]:
    """Each task's name, target and sensor, and its best sparsity without and with the guide."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=truth.shape).astype(np.float32)
    sharp, blurred = (Degradation("area", 1, blur=blur) for blur in (0.0, 1.5))
    yield "denoising", truth + 0.05 * noise, sharp, 0.14, 0.06
    yield "inpainting", np.where(rng.random(truth.shape) < 0.7, np.nan, truth), sharp, 0.003, 0.001
    yield "deblurring", blurred.on_host(truth) + 0.005 * noise, blurred, 0.0015, 0.0009


def scores(truth: np.ndarray, photo: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Each task's PSNR at kappa 0, where the guide has no say, and with the guide."""
    grey = np.asarray(colour.linear_light(colour.luminance(photo)))
    for name, target, sensor, alone, guided in tasks(truth):
        results = (
            restore(target, grey, sensor, alone, 0.0),
            restore(target, grey, sensor, guided, 3.0),
        )
        yield name, *(float(metrics.psnr(result, truth, data_range=1)) for result in results)


if __name__ == "__main__":
    scene = scenes.draw("spectral", seed=0, size=96)
    for name, alone, guided in scores(scene.target, scene.guide):
        print(f"{name}: {alone:.1f} dB alone, {guided:.1f} dB with the guide")
        assert guided > alone

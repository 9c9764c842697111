"""Blur and noise from a target alone, by a small network on a sample of its patches.

Each patch is described without its unit, a perceptron embeds it, and attention pools the patches.
It runs in NumPy, so that no image size needs a compilation; `training.estimator` trains it in JAX.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from guided_sr.resample import dct_matrix

WEIGHTS = Path(__file__).with_name("blind.safetensors")

SIDE, PATCHES = 8, 256
LEVELS = np.arange(-3, 17) / 10
"""The PSFs that are told apart. Above 0, a Gaussian's width; below it, more and more aliasing."""
MIN_NOISE = 3e-4
"""As a share of the range. Less than this is not told from none."""

_CANDIDATES = 1500
_MIN_CANDIDATES = 12


def sample_patches(band: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "patches 64"] | None:
    """Return patches with no holes, over the band's range: the roughest, and some of every kind."""
    if min(band.shape) < SIDE:
        return None
    windows = sliding_window_view(band, (SIDE, SIDE))
    stride = int(np.sqrt(np.isfinite(band).sum() / _CANDIDATES)) | 1  # Odd, to meet both parities.
    found = windows[::stride, ::stride].reshape(-1, SIDE, SIDE)
    found = found[np.isfinite(found).all(axis=(1, 2))]
    if len(found) < _MIN_CANDIDATES or not np.ptp(found):
        return None
    found = ((found - found.mean(axis=(1, 2), keepdims=True)) / value_range(band)).astype(
        np.float32
    )
    roughness = sum(np.square(np.diff(found, axis=axis)).sum(axis=(1, 2)) for axis in (1, 2))
    last, count = len(found) - 1, PATCHES // 2
    ranks = np.r_[np.linspace(0, last, count), np.linspace(0.88 * last, last, count)].astype(int)
    return found[np.argsort(roughness)[ranks]].reshape(PATCHES, -1)


def value_range(band: np.ndarray) -> float:
    return float(np.nanmax(band) - np.nanmin(band))


def predict(params: dict[str, Any], patches: Float[Any, "*batch patches 64"]) -> tuple[Any, Any]:
    """Return the logits of `LEVELS`, and the logarithm of the noise as a share of the range."""
    xp = patches.__array_namespace__()

    def dense(name: str, inputs: Any) -> Any:
        return inputs @ params[f"{name}/kernel"] + params[f"{name}/bias"]

    def attention(scores: Any) -> Any:
        weights = xp.exp(scores - scores.max(axis=-2, keepdims=True))
        return weights / weights.sum(axis=-2, keepdims=True)

    contrast = xp.sqrt((patches**2).mean(axis=-1, keepdims=True)) + MIN_NOISE / 3
    shapes = patches / contrast
    cosines = shapes @ np.kron(dct_matrix(SIDE), dct_matrix(SIDE)).T
    spectra = xp.log(xp.abs(cosines) + 3e-3) / 2 + 1
    # In the whole image's power spectrum, noise is a floor, even if it lies along the edges alone.
    power = ((contrast * cosines)[..., : PATCHES // 2, :] ** 2).mean(axis=-2, keepdims=True)
    power = xp.log(power[..., 1:] + MIN_NOISE**2 / 10)
    hidden = xp.concatenate([shapes, spectra, xp.log(contrast) + 4], axis=-1)
    for name in ("first", "second"):
        hidden = xp.maximum(dense(name, hidden), 0)
    # Each patch is judged again in the light of the whole image, whose noise it shares.
    context = dense("context", hidden.mean(axis=-2, keepdims=True))
    context += dense("spectrum", (power - power.mean(axis=-1, keepdims=True)) / 2)
    hidden = xp.maximum(dense("third", hidden) + context, 0)
    votes = dense("votes", hidden)
    pooled = [(attention(votes[..., i : i + 1]) * hidden).sum(axis=-2) for i in range(2)]
    summary = xp.maximum(dense("summary", xp.concatenate(pooled, axis=-1)), 0)
    outputs = dense("outputs", summary)
    noise = (attention(votes[..., 2:3]) * (xp.log(contrast) + votes[..., 3:])).sum(axis=(-2, -1))
    return outputs[..., 1:], noise + outputs[..., 0] - 1


def layer_sizes(width: int = 64) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer of `predict`."""
    square = dict.fromkeys(("second", "context", "third"), (width, width))
    ends = {"votes": (width, 4), "summary": (2 * width, width), "outputs": (width, len(LEVELS) + 1)}
    return {"first": (2 * SIDE**2 + 1, width), "spectrum": (SIDE**2 - 1, width)} | square | ends


@cache
def shipped_params() -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(WEIGHTS)

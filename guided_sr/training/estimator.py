"""Train the network of `sensor.blind` on the default model's data, and write its weights.

    python -m guided_sr.training.estimator DATA OUTPUT.safetensors

It takes about 8 minutes on one CPU core.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import safetensors.numpy
from jaxtyping import Array, PyTree
from scipy import ndimage

from guided_sr import colour
from guided_sr._support.outputs import replacing
from guided_sr.data import noise, sensors
from guided_sr.data.dataset import Dataset
from guided_sr.data.pair import Pair
from guided_sr.resample import resize_on_host
from guided_sr.sensor import blind
from guided_sr.sensor.degradation import Degradation

# Each source's dataset, folder, subset and share.
_SOURCES = (
    ("pairs", "pbvs", "", 26),
    ("pairs", "ulb17", "", 14),
    ("pairs", "tno", "", 5),
    ("pairs", "middlebury", "", 14),
    ("pairs", "nyu8", "", 3),
    ("cave", "cave", "", 10),
    ("sentinel2_chips", "sentinel2/train", "", 4),
    ("procedural", "", "thermal", 6),
    ("procedural", "", "depth", 6),
    ("procedural", "", "spectral", 4),
)
_BATCH = 32

Example = tuple[np.ndarray, float, float]
"""Patches, their place on `blind.LEVELS`, and the logarithm of their noise."""


def example(pair: Pair, rng: np.random.Generator, *, ragged: bool) -> Example | None:
    """Measure a random part of a pair's target, or of a colour of its photo, by a random sensor."""
    image = pair.guide ** rng.uniform(1, colour.GAMMA) if rng.random() < 0.2 else pair.target
    sides = np.array(image.shape[:2])
    scale = int(min(rng.choice([3, 4, 4, 4, 4, 6, 8, 8]), max(sides.min() // 28, 2)))
    size = np.maximum(sides * min(rng.uniform(0.3, 1.6), 1) // (4 * scale) * 4, 16).astype(int)
    top, left = rng.integers(sides - size * scale + 1)
    truth = image[top:, left:, rng.integers(image.shape[-1]), None][
        : size[0] * scale, : size[1] * scale
    ]
    truth = np.rot90(truth, int(rng.integers(4))) * rng.choice([-1, 1])
    if rng.random() < 0.1:  # Reduced first, it is a sharper scene.
        truth = resize_on_host(
            truth, tuple(np.maximum(np.array(truth.shape[:2]) // scale * 2 // 3, 12) * scale)
        )
    optics = sensors.draw_optics(scale, rng, max_blur=1.7)
    level = np.ptp(truth) * 0.08 * 0.01 ** rng.random() * (rng.random() < 0.8)
    target, level = sensors.measure(truth, optics, level, rng)
    if optics.blur > 0.3 and rng.random() < 0.35:
        clean = optics.on_host(truth)
        if rng.random() < 0.3:  # Heat spreads, so some scenes have no edge at all.
            softness = rng.uniform(1.5, 6)
            clean = ndimage.gaussian_filter(clean, (softness, softness, 0))
            optics = Degradation("area", scale, blind.LEVELS[-1], 0.0)
        target, level = noise.along_edges(clean, rng)
    if ragged:  # Deblurring would only sharpen edges that are in the wrong place.
        optics = Degradation("area", scale, 0.0, 0.0)
        depth = sensors.time_of_flight(truth, scale, rng)
        target = ndimage.gaussian_filter(depth.target, (*rng.uniform(0, 0.9, 1).repeat(2), 0))
        level = float(np.std(depth.target - target)) / 4
    if rng.random() < 0.08:
        target = np.minimum(target, np.quantile(target, rng.uniform(0.7, 1)))
    if rng.random() < 0.1:  # A hot spot sets the range of many thermal images.
        spot = np.zeros_like(truth)
        spot[rng.integers(len(spot)) :, rng.integers(spot.shape[1]) :][: 2 * scale, : 3 * scale] = 1
        target += optics.on_host(spot) * np.ptp(truth) * rng.uniform(1, 8)
    if (patches := blind.sample_patches(target[..., 0])) is None:
        return None
    softness = optics.blur + blind.LEVELS[0] * optics.aliasing
    return patches, softness, np.log(np.hypot(level / blind.value_range(target), blind.MIN_NOISE))


def examples(root: Path, split: str, count: int) -> list[np.ndarray]:
    """Draw examples, and stack each of their parts."""
    rng, shares = np.random.default_rng(0), np.array([source[-1] for source in _SOURCES])
    datasets = [Dataset(name, root / path, split, subset) for name, path, subset, _ in _SOURCES]

    def draw(index: int) -> Example | None:
        pair = datasets[index][int(rng.integers(len(datasets[index])))]
        depth = bool({"middlebury", "nyu8", "depth"} & {*_SOURCES[index]})
        return example(pair, rng, ragged=depth and rng.random() < 0.2)

    drawn = map(draw, rng.choice(len(shares), count, p=shares / shares.sum()).tolist())
    return [np.array(part, np.float32) for part in zip(*filter(None, drawn), strict=True)]


def loss(params: PyTree, patches: Any, level: Any, log_noise: Any) -> Array:
    logits, predicted = blind.predict(params, patches)
    spacing = blind.LEVELS[1] - blind.LEVELS[0]
    labels = jnp.maximum(
        1 - jnp.abs(level[:, None].clip(max=blind.LEVELS[-1]) - blind.LEVELS) / spacing, 0
    )
    noise_error = optax.huber_loss(predicted, log_noise, delta=0.1) / 0.1
    return jnp.mean(optax.softmax_cross_entropy(logits, labels) + 2 * noise_error)


def fit(data: Sequence[np.ndarray], steps: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    params: PyTree = {}
    for name, (inputs, outputs) in blind.layer_sizes().items():
        params[f"{name}/kernel"] = np.float32(rng.normal(0, inputs**-0.5, (inputs, outputs)))
        params[f"{name}/bias"] = np.zeros(outputs, np.float32)
    schedule = optax.warmup_cosine_decay_schedule(0, 4e-3, steps // 50, steps)
    optimizer = optax.contrib.muon(schedule, weight_decay=0.02, consistent_rms=0.2)

    @jax.jit
    def update(params: PyTree, state: PyTree, *batch: Array) -> tuple[PyTree, PyTree]:
        changes, state = optimizer.update(jax.grad(loss)(params, *batch), state, params)
        return optax.apply_updates(params, changes), state

    state = optimizer.init(params)
    for _ in range(steps):
        chosen = rng.integers(len(data[0]), size=_BATCH)
        params, state = update(params, state, *(part[chosen] for part in data))
    return {name: np.asarray(value) for name, value in params.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("output", type=Path)
    parser.add_argument("--examples", type=int, default=36_000)
    parser.add_argument("--steps", type=int, default=16_000)
    options = parser.parse_args()
    params = fit(examples(options.data, "train", options.examples), options.steps)
    with replacing(options.output) as temporary:
        temporary.write_bytes(safetensors.numpy.save(params))
    print(f"Validation loss: {loss(params, *examples(options.data, 'validation', 1000)):.3f}")


if __name__ == "__main__":
    main()

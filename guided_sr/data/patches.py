"""Training batches. Each depends on the seed and its step alone, so a run resumes exactly."""

import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import grain
import jax
import numpy as np
from jaxtyping import Float

from guided_sr import colour
from guided_sr.data import measured
from guided_sr.data.augmentation import Augmentation
from guided_sr.data.dataset import CACHED_PAIRS, Dataset
from guided_sr.data.pair import Pair
from guided_sr.errors import ConfigError
from guided_sr.resample import resize_on_host
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.observation import Observation

_PATCHES_PER_DECODE = 64


class Source(NamedTuple):
    """A dataset, its share of the patches, and how they are varied."""

    dataset: Dataset
    weight: float
    augmentation: Augmentation
    measured: bool = False
    """Whether the pairs' real measurements are the inputs, in place of simulated ones."""


class Batch(NamedTuple):
    """Patches in units of their image's data range, with NaN where a value is missing."""

    observation: Observation
    truth: Float[np.ndarray, "n H W 1"]
    uniform: Float[np.ndarray, " n"]
    """A random number in 0..1 for each patch, for a loss that needs one."""


@dataclass(frozen=True)
class Sampler:
    """Cuts, varies and degrades patches."""

    sources: Sequence[Source]
    size: int
    degradations: Sequence[Degradation]
    """They take turns, a step each."""
    batch_size: int
    seed: int

    def batches(
        self, start: int, stop: int, process: int = 0, processes: int = 1, *, workers: int = 0
    ) -> Iterator[Batch]:
        """Yield one process's share of the batch of each step from `start` up to `stop`.

        They are made ahead by a thread, or by that many `workers`, which are processes.
        """
        patches = grain.MapDataset.range(stop * self.batch_size).seed(self.seed)
        share = patches.random_map(self._patch)[start * self.batch_size + process :: processes]
        batches = share.batch(self.batch_size // processes, batch_fn=_stacked)
        ahead = batches.to_iter_dataset(grain.ReadOptions(num_threads=1, prefetch_buffer_size=16))
        if workers:
            ahead = ahead.mp_prefetch(grain.MultiprocessingOptions(workers), _outlive_sigterm)
        return iter(ahead)

    def check_sizes(self) -> None:
        """Refuse at the start an image that would stop the run later."""
        scale = self.degradations[0].scale
        if self.size % scale or self.size <= 0:
            raise ConfigError(f"data.patch_size must be a multiple of {scale}, not {self.size}.")
        for source in self.sources:
            for index in range(min(len(source.dataset), CACHED_PAIRS)):
                pair = source.dataset[index]
                self._check_size(measured.at_scale(pair, scale) if source.measured else pair)

    def _check_size(self, pair: Pair) -> None:
        height, width = pair.target.shape[:2]
        if self.size > min(height, width):
            raise ConfigError(
                f"data.patch_size is {self.size}, but the image {pair.name} is only "
                f"{width}x{height}. Lower the patch size or remove the image."
            )

    def _patch(self, index: int, rng: np.random.Generator) -> Batch:
        weights = np.array([source.weight for source in self.sources])
        source = self.sources[rng.choice(len(weights), p=weights / weights.sum())]
        degradation = self.degradations[index // self.batch_size % len(self.degradations)]
        cut = self._measured if source.measured else self._simulated
        observation, truth = cut(source, index, degradation, rng)
        observation = observation._replace(noise=np.array([observation.noise]))
        if any(each.measured or each.augmentation.describes_sensors for each in self.sources):
            observation = _with_every_field(observation, degradation)
        return Batch(observation, truth, np.array(rng.random()))

    def _simulated(
        self, source: Source, index: int, degradation: Degradation, rng: np.random.Generator
    ) -> tuple[Observation, np.ndarray]:
        dataset, augmentation = source.dataset, source.augmentation
        truth, guide = self._cut(_choose(dataset, index, rng), augmentation.zoom(rng), rng)
        if rng.random() < augmentation.wrong_guide:
            _, guide = self._cut(_choose(dataset, index, rng), np.ones(2), rng)
        truth, guide = augmentation(truth, colour.rgb(guide), rng)
        return augmentation.measure(truth, degradation, rng)._replace(guide=guide), truth

    def _measured(
        self, source: Source, index: int, degradation: Degradation, rng: np.random.Generator
    ) -> tuple[Observation, np.ndarray]:
        scale, pair = degradation.scale, _choose(source.dataset, index, rng)
        assert pair.measured is not None
        side, (*sides, bands) = self.size // scale, pair.measured.shape
        top, left = rng.integers(np.subtract(sides, side) + 1)
        window = np.s_[top : top + side, left : left + side]
        seen, truth = measured.patch(pair, scale, int(rng.integers(bands)), window)
        # Enlarged beside the truth, the measurement is flipped and turned with it.
        both = np.dstack([truth, np.repeat(seen.target, scale, 0).repeat(scale, 1)])
        both, guide = source.augmentation.geometric(both, np.asarray(seen.guide), rng)
        return seen._replace(target=both[::scale, ::scale, 1:], guide=guide), both[..., :1]

    def _cut(
        self, pair: Pair, zoom: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a random window of one band, in the unit range, and of the guide."""
        self._check_size(pair)
        *sides, bands = pair.target.shape
        # In steps of 8 pixels, the resizing matrices are few enough to stay cached.
        shape = np.minimum(self.size + np.ceil(self.size * (zoom - 1) / 8).astype(int) * 8, sides)
        patch = pair.cropped(*rng.integers(sides - shape + 1), *shape)
        truth = pair.in_unit_range(patch.target[..., [rng.integers(bands)]])
        size = (self.size, self.size)
        return resize_on_host(truth, size), resize_on_host(patch.guide, size).clip(0, 1)


def _with_every_field(observation: Observation, turn: Degradation) -> Observation:
    """Give all patches one form, so that they can share a batch and a compiled step."""
    sensor, confidence = observation.degradation, observation.confidence
    parameters = (sensor.blur, sensor.aliasing, sensor.displacement)
    blur, aliasing, displacement = (np.array([x or 0]) for x in parameters)
    return observation._replace(
        degradation=Degradation(turn.kind, turn.scale, blur, aliasing, displacement),
        confidence=np.ones_like(observation.target) if confidence is None else confidence,
    )


def _outlive_sigterm(worker: int, workers: int) -> None:
    """A scheduler signals the workers too, and the trainer needs them to finish its step."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _stacked(patches: Sequence[Batch]) -> Batch:
    return jax.tree.map(lambda *leaves: np.stack(leaves, dtype=np.float32), *patches)


def _choose(dataset: Dataset, index: int, rng: np.random.Generator) -> Pair:
    """Draw from a window that slides over a large dataset, so that few pairs need decoding."""
    if len(dataset) <= CACHED_PAIRS:
        return dataset[int(rng.integers(len(dataset)))]
    position = index // _PATCHES_PER_DECODE + int(rng.integers(CACHED_PAIRS // 2))
    # A prime stride scatters the window, whose neighbours are often frames of one video.
    return dataset[position * 1_000_003 % len(dataset)]

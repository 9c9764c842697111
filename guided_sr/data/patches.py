"""Training batches. Each depends on the seed and its step alone, so a run resumes exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import grain
import numpy as np
from jaxtyping import Float

from guided_sr.data.augmentation import Augmentation
from guided_sr.data.dataset import CACHED_PAIRS, Dataset
from guided_sr.data.pair import Pair
from guided_sr.degradation import Degradation
from guided_sr.errors import ConfigError

_PATCHES_PER_DECODE = 64


class Source(NamedTuple):
    """A dataset, its share of the patches, and how they are varied."""

    dataset: Dataset
    weight: float
    augmentation: Augmentation


class Batch(NamedTuple):
    """Patches in units of their image's data range, with NaN where a value is missing."""

    target: Float[np.ndarray, "n h w 1"]
    guide: Float[np.ndarray, "n H W 3"]
    truth: Float[np.ndarray, "n H W 1"]
    uniform: Float[np.ndarray, " n"]
    """A random number in 0..1 for each patch, for a loss that needs one."""


@dataclass(frozen=True)
class Sampler:
    """Cuts, varies and degrades patches."""

    sources: Sequence[Source]
    size: int
    degradation: Degradation
    batch_size: int
    seed: int

    def batches(self, start: int, stop: int, process: int = 0, processes: int = 1) -> Iterator[Batch]:
        """Yield one process's share of the batch of each step from `start` up to `stop`."""
        patches = grain.MapDataset.range(stop * self.batch_size).seed(self.seed)
        share = patches.random_map(self._patch)[start * self.batch_size + process :: processes]
        batches = share.batch(self.batch_size // processes)
        return iter(batches.to_iter_dataset(grain.ReadOptions(num_threads=1, prefetch_buffer_size=8)))

    def check_sizes(self) -> None:
        """Refuse at the start an image that would stop the run later."""
        if self.size % self.degradation.scale or self.size <= 0:
            raise ConfigError(
                f"data.patch_size is {self.size}, which is no multiple of the scale, "
                f"{self.degradation.scale}."
            )
        for source in self.sources:
            for index in range(min(len(source.dataset), CACHED_PAIRS)):
                self._check_size(source.dataset[index])

    def _check_size(self, pair: Pair) -> None:
        height, width = pair.target.shape[:2]
        if self.size > min(height, width):
            raise ConfigError(
                f"data.patch_size is {self.size}, but the image {pair.name} is only "
                f"{width}x{height}. Lower the patch size or remove the image."
            )

    def _patch(self, index: int, rng: np.random.Generator) -> Batch:
        weights = np.array([source.weight for source in self.sources])
        dataset, _, augmentation = self.sources[rng.choice(len(weights), p=weights / weights.sum())]
        pair = _choose(dataset, index, rng)
        patch = self._crop(pair, rng)
        guide = patch.guide
        if rng.random() < augmentation.wrong_guide:
            guide = self._crop(_choose(dataset, index, rng), rng).guide
        truth = pair.in_unit_range(patch.target[..., [rng.integers(patch.target.shape[-1])]])
        truth, guide = augmentation(truth, np.broadcast_to(guide, (*guide.shape[:2], 3)), rng)
        target = degrade(truth, self.degradation)
        return Batch(*(np.asarray(x, np.float32) for x in (target, guide, truth, rng.random())))

    def _crop(self, pair: Pair, rng: np.random.Generator) -> Pair:
        self._check_size(pair)
        top, left = (rng.integers(side - self.size + 1) for side in pair.target.shape[:2])
        return pair.cropped(top, left, self.size, self.size)


def degrade(truth: np.ndarray, degradation: Degradation) -> np.ndarray:
    """Simulate a measurement on the host. A sample that draws on a missing pixel is missing."""
    rows, columns = (degradation.matrix(side // degradation.scale) for side in truth.shape[:2])
    planes = np.moveaxis(truth, -1, 0)
    missing = np.isnan(planes)
    target = rows @ np.where(missing, 0, planes) @ columns.T
    if missing.any():
        target[abs(rows) @ missing @ abs(columns.T) > 0] = np.nan
    return np.moveaxis(target, 0, -1).astype(np.float32)


def _choose(dataset: Dataset, index: int, rng: np.random.Generator) -> Pair:
    """Draw from a window that slides over a large dataset, so that few pairs need decoding."""
    if len(dataset) <= CACHED_PAIRS:
        return dataset[int(rng.integers(len(dataset)))]
    position = index // _PATCHES_PER_DECODE + int(rng.integers(CACHED_PAIRS // 2))
    # A prime stride scatters the window, whose neighbours are often frames of one video.
    return dataset[position * 1_000_003 % len(dataset)]

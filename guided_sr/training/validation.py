"""Scores on held-out training images, beside bicubic."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import PyTree

from guided_sr import metrics
from guided_sr.data.dataset import Dataset
from guided_sr.data.pair import Pair
from guided_sr.models.baselines import Bicubic
from guided_sr.models.model import Model, estimate
from guided_sr.models.network import Network
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.observation import Observation

_MAX_IMAGES = 10
_MAX_SIDE = 256


class Restored(NamedTuple):
    """One validation image, with each model's estimate of it and that estimate's PSNR."""

    pair: Pair
    estimates: dict[str, np.ndarray]
    psnr: dict[str, float]


class Validation:
    """The centres of the first few validation images of each source."""

    def __init__(self, datasets: Mapping[str, Dataset], degradation: Degradation) -> None:
        self._degradation = degradation
        self._pairs = {
            name: _centres(list(islice(dataset, _MAX_IMAGES)), degradation.scale)
            for name, dataset in datasets.items()
            if len(dataset)
        }

    def __call__(self, model: Model) -> dict[str, list[Restored]]:
        """Restore each source's images."""
        models = {"bicubic": Model(Bicubic(), {}), "model": model}
        return {
            name: [self._restore(pair, models) for pair in pairs]
            for name, pairs in self._pairs.items()
        }

    def _restore(self, pair: Pair, models: dict[str, Model]) -> Restored:
        target = self._degradation.on_host(pair.target)
        observation = Observation(target, pair.guide, self._degradation)
        restored = Restored(pair, {}, {})
        for name, model in models.items():
            values, psnr = _run(model.network, model.params, observation, pair.target)
            restored.estimates[name], restored.psnr[name] = np.asarray(values), float(psnr)
        return restored


def mean_psnr(images: list[Restored], model: str) -> float:
    """Average one model's score over a source's images."""
    return float(np.nanmean([image.psnr[model] for image in images]))


@jax.jit(static_argnums=0)
def _run(
    network: Network, params: PyTree, observation: Observation, truth: jax.Array
) -> tuple[jax.Array, jax.Array]:
    values = estimate(network, params, observation)
    return values, metrics.psnr(values, truth, data_range=1, mask=~jax.numpy.isnan(truth))


def _centres(pairs: list[Pair], scale: int) -> list[Pair]:
    """Crop to one size, which is compiled once, and keep the middle band, in the unit range."""
    sizes = np.array([pair.target.shape[:2] for pair in pairs])
    height, width = np.minimum(sizes.min(axis=0), _MAX_SIDE) // scale * scale
    centres = []
    for pair, (rows, columns) in zip(pairs, sizes, strict=True):
        crop = pair.cropped((rows - height) // 2, (columns - width) // 2, height, width)
        band = crop.target[..., [crop.target.shape[-1] // 2]]
        centres.append(Pair(pair.name, pair.in_unit_range(band), crop.guide, peak=1.0))
    return centres

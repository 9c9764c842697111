"""Scores on held-out training images, beside bicubic."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import PyTree

from guided_sr import colour, metrics
from guided_sr.data import measured
from guided_sr.data.pair import Pair
from guided_sr.data.patches import Source
from guided_sr.models.baselines import Bicubic
from guided_sr.models.model import Model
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

    def __init__(self, sources: Mapping[str, Source], degradation: Degradation) -> None:
        self._cases = {
            name: _cases(list(islice(source.dataset, _MAX_IMAGES)), source.measured, degradation)
            for name, source in sources.items()
            if len(source.dataset)
        }

    def __call__(self, model: Model) -> dict[str, list[Restored]]:
        """Restore each source's images."""
        models = {"bicubic": Model(Bicubic(), {}), "model": model}
        return {
            name: [self._restore(*case, models) for case in cases]
            for name, cases in self._cases.items()
        }

    def _restore(self, pair: Pair, observation: Observation, models: dict[str, Model]) -> Restored:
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
    values = Model(network, params).apply(params, observation).values
    return values, metrics.psnr(values, truth, data_range=1, mask=~jax.numpy.isnan(truth))


def _cases(
    pairs: list[Pair], real: bool, degradation: Degradation
) -> list[tuple[Pair, Observation]]:
    """Crop to one size, which is compiled once, and keep the middle band, in the unit range."""
    scale, cases = degradation.scale, []
    fine = [measured.at_scale(pair, scale) if real else pair for pair in pairs]
    size = np.minimum(np.min([pair.target.shape[:2] for pair in fine], axis=0), _MAX_SIDE) // scale
    for pair, whole in zip(pairs, fine, strict=True):
        *sides, bands = whole.target.shape
        top, left = (sides - size * scale) // 2 // scale
        crop, band = whole.cropped(top * scale, left * scale, *size * scale), bands // 2
        truth, guide = pair.in_unit_range(crop.target[..., [band]]), colour.rgb(crop.guide)
        observation = Observation(degradation.on_host(truth), guide, degradation)
        if real:
            window = np.s_[top : top + size[0], left : left + size[1]]
            observation, _ = measured.patch(pair, scale, band, window)
        cases.append((Pair(pair.name, truth, guide, peak=1.0), observation))
    return cases

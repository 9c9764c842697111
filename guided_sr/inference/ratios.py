"""Reach any output size with models that each work at one whole scale."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from guided_sr.consistency import right_inverse
from guided_sr.degradation import Degradation, reduction_matrix
from guided_sr.errors import InputError, WeightsError
from guided_sr.inference.grid import MAX_RATIO, Shape
from guided_sr.inference.tiling import MAX_TILE, run_in_tiles
from guided_sr.models import registry
from guided_sr.models.baselines import Bicubic
from guided_sr.models.model import Model
from guided_sr.models.weights import load_model, shipped_scales
from guided_sr.resample import resize_on_host, separable_on_host

ModelLike = str | PathLike[str] | Model

_BOUNDING_ROUNDS = 4


@dataclass(frozen=True)
class Plan:
    """The passes that take a target to the output's size."""

    passes: tuple[Model, ...]
    kind: str
    output: Shape
    tile: int

    @property
    def uses_guide(self) -> bool:
        return not isinstance(self.passes[0].network, Bicubic)

    def __call__(
        self,
        target: Float[np.ndarray, "h w bands"],
        guide: Float[np.ndarray, "rows columns channels"] | None,
        noise: Float[np.ndarray, " bands"],
    ) -> Float[np.ndarray, "H W bands"]:
        """Run the passes, each with the guide at its own size, and resample what is left."""
        if not self.uses_guide and self.kind != "pyramid":
            return resize_on_host(target, self.output)
        values = target
        for index, model in enumerate(self.passes):
            scale = model.network.scale
            shape = (values.shape[0] * scale, values.shape[1] * scale)
            photo = None if guide is None else resize_on_host(guide, shape)
            degradation = Degradation(self.kind, scale)
            values = run_in_tiles(model, values, photo, degradation, noise * (not index), self.tile)
            if index == 0 and len(self.passes) == 1 and shape == self.output:
                return values
            if index == 0:  # The measurement, less whatever noise the model has removed.
                target = _degraded(values, self.kind, target.shape)
        if not self.passes[0].network.consistent:
            return resize_on_host(values, self.output)
        return self._resampled_consistently(values, target)

    def _resampled_consistently(self, values: np.ndarray, target: np.ndarray) -> np.ndarray:
        inverses = [
            right_inverse(self.kind, fine, coarse)
            for fine, coarse in zip(self.output, target.shape, strict=False)
        ]

        def projected(image: np.ndarray) -> np.ndarray:
            misfit = target - _degraded(image, self.kind, target.shape)
            return image + separable_on_host(misfit, *inverses)

        result = resize_on_host(values, self.output)
        if self.kind == "area":  # Neither resampling nor the correction may add ringing.
            plain = resize_on_host(values, self.output, kernel="area")
            low = ndimage.minimum_filter(plain, (3, 3, 1))
            high = ndimage.maximum_filter(plain, (3, 3, 1))
            for _ in range(_BOUNDING_ROUNDS):
                result = projected(result.clip(low, high))
            return result
        return projected(result)


def plan(model: ModelLike, kind: str, target: Shape, output: Shape, tile: int = MAX_TILE) -> Plan:
    """Choose the least scale that reaches the output, after the greatest if one will not do."""
    name = model if isinstance(model, str) and model in registry.NETWORKS else None
    if name is None:
        own = model if isinstance(model, Model) else load_model(model)
        scales, any_ratio = [own.network.scale], own.network.any_ratio
    else:
        network = registry.NETWORKS[name]
        scales = shipped_scales(name) if network.learned else list(range(1, MAX_RATIO + 1))
        any_ratio = network.any_ratio

    ratio = output[0] / target[0]
    Degradation(kind, 1)  # Refuses an unknown kind.
    if kind == "pyramid" and (not np.log2(ratio).is_integer() or output[1] != ratio * target[1]):
        raise InputError(f"The pyramid degradation halves, so it has no ratio {ratio:g}.")
    chosen: list[int] = []
    size = np.array(target)
    # A guide with a few pixels to spare is no reason for the next scale up.
    while scales and (not chosen or (chosen[-1] > 1 and np.any(size + chosen[-1] < output))):
        enough = (scale for scale in scales if np.all((size + 1) * scale > output))
        exact = [scale for scale in scales if np.all(size * scale == output)]
        chosen.append(min(exact or enough, default=max(scales)))
        size *= chosen[-1]
    if not chosen or not (any_ratio or (len(chosen) == 1 and np.all(size - chosen[0] <= output))):
        known = ", ".join(f"x{scale}" for scale in scales) or "no scale"
        raise WeightsError(
            f"{name or 'This model'} has weights for {known}, not for x{ratio:g}. "
            "The default model takes any ratio."
        )
    passes = tuple(own if name is None else load_model(name, scale) for scale in chosen)
    return Plan(passes, kind, output, tile)


def _degraded(image: np.ndarray, kind: str, shape: tuple[int, ...]) -> np.ndarray:
    sizes = zip(image.shape[:2], shape[:2], strict=True)
    return separable_on_host(image, *(reduction_matrix(kind, *pair) for pair in sizes))

"""Reach any output size with models that each work at one whole scale."""

from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
from jaxtyping import Float

from guided_sr.errors import InputError, WeightsError
from guided_sr.inference.grid import MAX_RATIO, Shape
from guided_sr.inference.tiling import Tiling
from guided_sr.models import registry
from guided_sr.models.baselines import Bicubic
from guided_sr.models.model import Model
from guided_sr.models.weights import load_model, shipped_scales
from guided_sr.resample import WHOLE, Span, inverted, resize_on_host
from guided_sr.sensor.consistency import project_resampled
from guided_sr.sensor.degradation import Degradation

ModelLike = str | PathLike[str] | Model


@dataclass(frozen=True)
class Plan:
    """The passes that take a target to the output's pixels."""

    passes: tuple[Model, ...]
    kind: str
    output: Shape
    tiling: Tiling
    spans: tuple[Span, Span] = (WHOLE, WHOLE)
    """The part of the target's extent that the guide and the output cover, down and across."""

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
            return resize_on_host(target, self.output, spans=self.spans)
        values = target
        for model in self.passes:
            degradation = Degradation(self.kind, model.network.scale)
            shape = (len(values) * degradation.scale, values.shape[1] * degradation.scale)
            photo = None if guide is None else self.on_target(guide, shape)
            values = self.tiling(model, values, photo, degradation, noise)
            if noise.any():  # From here on, the measurement is what is left without its noise.
                target, noise = degradation.on_host(values), 0 * noise
        if len(self.passes) == 1 and shape == self.output and self.spans == (WHOLE, WHOLE):
            return values
        result = resize_on_host(values, self.output, kernel="lanczos", spans=self.spans)
        if not model.network.consistent:
            return result
        return project_resampled(result, values, target, self.kind, self.spans)

    def on_target(self, guide: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Resample the guide to cover exactly the target's extent."""
        spans = inverted(self.spans[0]), inverted(self.spans[1])
        return resize_on_host(guide, (shape[0], shape[1]), kernel="lanczos", spans=spans)


def plan(
    model: ModelLike,
    kind: str,
    target: Shape,
    output: Shape,
    tiling: Tiling = Tiling(),  # noqa: B008
    spans: tuple[Span, Span] = (WHOLE, WHOLE),
    precision: str = "float32",
) -> Plan:
    """Choose the least scale that reaches the output, after the greatest if one will not do."""
    name = model if isinstance(model, str) and model in registry.NETWORKS else None
    if name is None:
        own = model if isinstance(model, Model) else load_model(model)
        scales, any_ratio = [own.network.scale], own.network.any_ratio
    else:
        network = registry.NETWORKS[name]
        scales = shipped_scales(name) if network.learned else list(range(1, MAX_RATIO + 1))
        any_ratio = network.any_ratio

    ratio, offset = output[0] / target[0], spans != (WHOLE, WHOLE)
    if kind == "pyramid" and (
        offset or not np.log2(ratio).is_integer() or output[1] != ratio * target[1]
    ):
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
    models = (own if name is None else load_model(name, scale) for scale in chosen)
    passes = tuple(replace(m, network=m.network.clone(precision=precision)) for m in models)
    return Plan(passes, kind, output, tiling, spans)

"""Choose the whole scales by which models reach a ratio."""

from dataclasses import replace
from os import PathLike

import numpy as np

from guided_sr.errors import WeightsError
from guided_sr.models import registry
from guided_sr.models.model import Model
from guided_sr.models.weights import load_model, shipped_scales
from guided_sr.sensor.grid import Shape

ModelLike = str | PathLike[str] | Model

_BASELINE_SCALES = range(1, 17)
_MIN_LAST_RATIO = 1.5  # Below it, the output's pixels could not keep the pass before.


def passes(
    model: ModelLike, target: Shape, output: Shape, precision: str = "float32"
) -> list[Model]:
    """Return the least scale that reaches the output, after greater ones if one will not do."""
    name = model if isinstance(model, str) and model in registry.NETWORKS else None
    if name is None:
        own = model if isinstance(model, Model) else load_model(model)
        scales, any_ratio = [own.network.scale], own.network.any_ratio
    else:
        network = registry.NETWORKS[name]
        scales = shipped_scales(name) if network.learned else list(_BASELINE_SCALES)
        any_ratio = network.any_ratio

    chosen, size = [], np.array(target)
    while scales:
        # A guide with a few pixels to spare is no reason for the next scale up.
        enough = [scale for scale in scales if np.all((size + 1) * scale > output)]
        if enough or max(scales) == 1:
            exact = [scale for scale in scales if np.all(size * scale == output)]
            chosen.append(min(exact or enough or scales))
            break
        short = (s for s in scales if s > 1 and np.all(size * s * _MIN_LAST_RATIO <= output))
        chosen.append(max(short, default=max(scales)))
        size *= chosen[-1]
    fits = len(chosen) == 1 and np.all((size - 1) * chosen[0] <= output)
    if not chosen or not (any_ratio or fits):
        known = ", ".join(f"x{scale}" for scale in scales) or "no scale"
        raise WeightsError(
            f"{name or 'This model'} has weights for {known}, not for x{output[0] / target[0]:g}. "
            "The default model takes any ratio."
        )
    models = (own if name is None else load_model(name, scale) for scale in chosen)
    return [replace(each, network=each.network.clone(precision=precision)) for each in models]

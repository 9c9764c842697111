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
_MAX_KEPT_SCALE = 4


def kept_scale(scale: int, learned: bool) -> int:
    """The scale at which a pass hands on its result.

    Halving an x8 network's result removes its chequerboard, which the next would take for detail.
    """
    return min(scale, _MAX_KEPT_SCALE) if learned else scale


def passes(
    model: ModelLike, target: Shape, output: Shape, precision: str = "float32"
) -> list[Model]:
    """Return the least scale that reaches the output, after greater ones if one will not do."""
    name = model if isinstance(model, str) and model in registry.NETWORKS else None
    if name is None:
        own = model if isinstance(model, Model) else load_model(model)
        scales, any_ratio, learned = [own.network.scale], own.network.any_ratio, own.network.learned
    else:
        network = registry.NETWORKS[name]
        any_ratio, learned = network.any_ratio, network.learned
        scales = shipped_scales(name) if learned else list(_BASELINE_SCALES)

    chosen, size = [], np.array(target)
    while scales:
        # A guide with a few pixels to spare is no reason for the next scale up.
        enough = [scale for scale in scales if np.all((size + 1) * scale > output)]
        if enough or max(scales) == 1:
            exact = [scale for scale in scales if np.all(size * scale == output)]
            chosen.append(min(exact or enough or scales))
            break
        room = np.min(output / size) / _MIN_LAST_RATIO
        short = (scale for scale in scales if 1 < kept_scale(scale, learned) <= room)
        chosen.append(max(short, default=max(scales)))
        size *= kept_scale(chosen[-1], learned)
    fits = len(chosen) == 1 and np.all((size - 1) * chosen[0] <= output)
    if not chosen or not (any_ratio or fits):
        known = ", ".join(f"x{scale}" for scale in scales) or "no scale"
        raise WeightsError(
            f"{name or 'This model'} has weights for {known}, not for x{output[0] / target[0]:g}. "
            "The default model takes any ratio."
        )
    models = (own if name is None else load_model(name, scale) for scale in chosen)
    return [replace(each, network=each.network.clone(precision=precision)) for each in models]

"""Every model's name."""

import dataclasses
from typing import Any

from guided_sr.errors import WeightsError
from guided_sr.models.baselines import Bicubic, GuidedFilter, Regression
from guided_sr.models.hybrid import Hybrid
from guided_sr.models.lamar import LaMAR
from guided_sr.models.mm import MMNetwork
from guided_sr.models.network import Network

NETWORKS: dict[str, type[Network]] = {
    "hybrid": Hybrid,
    "mm": MMNetwork,
    "lamar": LaMAR,
    "mm_paper": MMNetwork,
    "lamar_paper": LaMAR,
    "regression": Regression,
    "guided_filter": GuidedFilter,
    "bicubic": Bicubic,
}

_UNSTORED = ("parent", "name", "precision")


def describe(network: Network) -> dict[str, Any]:
    """Return a network's name and fields, as a config and a weight file hold them."""
    name = next(name for name, kind in NETWORKS.items() if type(network) is kind)
    fields = (f.name for f in dataclasses.fields(network) if f.name not in _UNSTORED)
    return {"name": name} | {field: getattr(network, field) for field in fields}


def build(description: dict[str, Any]) -> Network:
    """Undo `describe`."""
    fields = dict(description)
    name = fields.pop("name")
    if name not in NETWORKS:
        raise WeightsError(f"There is no model {name!r}. The models are {', '.join(NETWORKS)}.")
    if unknown := fields.keys() - describe(NETWORKS[name]()).keys():
        raise WeightsError(f"The model {name!r} has no option {', '.join(sorted(unknown))}.")
    return NETWORKS[name](**fields)

"""Results as records, paired comparisons between them, and their JSON."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from guided_sr import __version__
from guided_sr.evaluation.cases import Stress
from guided_sr.evaluation.protocols import Protocol

Scores = dict[str, float]

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Result:
    """One method's scores on one dataset, with all that it takes to repeat them."""

    model: str
    weights: str | None
    """A hash of the weights, or of a folder's files."""
    dataset: str
    subset: str
    split: str
    data_fingerprint: str
    scale: int
    protocol: Protocol
    stress: Stress | None = None
    images: dict[str, Scores] = field(default_factory=dict)

    @property
    def mean(self) -> Scores:
        """Each score's mean over the images, where every image has it."""
        rows = list(self.images.values())
        names = (name for name in rows[0] if all(name in row for row in rows))
        return {name: float(np.mean([row[name] for row in rows])) for name in names}


class Comparison(NamedTuple):
    """The mean PSNR of `model` less that of `against`, with its 95% confidence interval."""

    model: str
    against: str
    difference: float
    low: float
    high: float


def compare(results: Sequence[Result]) -> list[Comparison]:
    """Compare every two results, by Student's t on the images' differences in PSNR."""
    comparisons = []
    results = [result for result in results if result.protocol.reference]
    for against, result in itertools.combinations(results, 2):
        gaps = [row["psnr"] - against.images[name]["psnr"] for name, row in result.images.items()]
        mean, half = sum(gaps) / len(gaps), math.nan
        if len(gaps) > 1 and math.isfinite(mean):
            quantile = special.stdtrit(len(gaps) - 1, (1 + CONFIDENCE) / 2)
            half = float(quantile * np.std(gaps, ddof=1) / math.sqrt(len(gaps)))
        comparisons.append(Comparison(result.model, against.model, mean, mean - half, mean + half))
    return comparisons


def to_json(results: Sequence[Result], sweeps: Sequence[Result], asked: Sequence[str]) -> str:
    """List the results that were `asked` for, each with bicubic's mean beside its own."""
    bicubic = {r.stress: r.mean for r in (*results, *sweeps) if r.model == "bicubic"}

    def record(result: Result) -> dict[str, Any]:
        return asdict(result) | {
            "protocol": result.protocol.name,
            "protocol_settings": asdict(result.protocol),
            "stress": result.stress._asdict() if result.stress else None,
            "version": __version__,
            "mean": result.mean,
            "bicubic": bicubic[result.stress],
            "images": [{"name": name} | scores for name, scores in result.images.items()],
        }

    document = {
        "results": [record(r) for name in asked for r in results if r.model == name],
        "comparisons": [comparison._asdict() for comparison in compare(results)],
        "sweeps": [record(result) for result in sweeps],
    }
    # JSON has no infinity, which is a perfect result's PSNR, and no NaN. Both become null.
    return json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None), indent=2)

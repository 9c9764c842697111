"""Results as tables."""

from collections.abc import Sequence

from guided_sr._support.table import Cell, Table
from guided_sr.evaluation.results import CONFIDENCE, Result, compare


def score_table(results: Sequence[Result], *, per_image: bool = False) -> Table:
    """Each method's mean scores, after those of each image if asked."""
    first = results[0]
    data = " ".join(filter(None, (first.dataset, first.subset, first.split)))
    title = f"{data}, {len(first.images)} image(s), x{first.scale}, protocol {first.protocol.name}"
    names = list(first.mean)
    rows: list[list[Cell]] = []
    if per_image:
        for image in first.images:
            rows += [[image, r.model, *(r.images[image][n] for n in names)] for r in results]
    label: list[Cell] = ["mean"] if per_image else []
    rows += [[*label, result.model, *result.mean.values()] for result in results]
    return Table(title, [*["image"] * per_image, "model", *names], rows)


def comparison_table(results: Sequence[Result]) -> Table:
    """The gap in PSNR between every two methods."""
    title = f"PSNR differences (dB), with paired {CONFIDENCE:.0%} intervals"
    return Table(title, ["model", "against", "difference", "low", "high"], compare(results))


def sweep_table(results: Sequence[Result]) -> Table:
    """The mean scores at each level of each sweep."""
    rows: list[list[Cell]] = [
        [r.stress.sweep, str(r.stress.level), r.model, *r.mean.values()]
        for r in results
        if r.stress
    ]
    return Table("Stress sweeps", ["sweep", "level", "model", *results[0].mean], rows)

"""Pictures of results: crops with their errors, and scores under stress."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from guided_sr import colour
from guided_sr._support.outputs import save_figure
from guided_sr.evaluation.cases import SWEEPS, Case
from guided_sr.evaluation.results import Result

_CROP = 96
_PANEL_INCHES = 2.4


def save_crops(case: Case, estimates: Mapping[str, np.ndarray], path: Path) -> None:
    """Draw each estimate over its error, where bicubic does worst, on shared colour scales."""
    band = case.truth.target.shape[-1] // 2
    truth = case.truth.target[..., band]
    window = _hardest_window(np.nan_to_num(estimates["bicubic"][..., band] - truth))
    truth = truth[window]
    crops = {name: values[..., band][window] for name, values in estimates.items()}
    low, high = np.nanmin(truth), np.nanmax(truth)
    worst = np.nanpercentile(np.abs(crops["bicubic"] - truth), 99)

    size = (_PANEL_INCHES * (len(crops) + 1.4), _PANEL_INCHES * 2.3)
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(case.truth.name, parse_math=False)
    top, bottom = figure.subplots(2, len(crops) + 1, subplot_kw={"xticks": [], "yticks": []})
    for axes, (name, crop) in zip(top, [("truth", truth), *crops.items()], strict=True):
        shown = axes.imshow(crop, cmap="inferno", vmin=low, vmax=high)
        axes.set_title(name, parse_math=False)
    figure.colorbar(shown, ax=top).set_label(case.truth.unit or "value", parse_math=False)
    for axes, crop in zip(bottom[1:], crops.values(), strict=True):
        shown = axes.imshow(np.abs(crop - truth), cmap="viridis", vmin=0, vmax=worst)
        axes.set_title(f"RMSE {np.sqrt(np.nanmean((crop - truth) ** 2)):.3g}")
    figure.colorbar(shown, ax=bottom, label="absolute error")
    if case.guide is not None:
        bottom[0].imshow(colour.rgb(case.guide[window]).clip(0, 1))
        bottom[0].set_title("guide")
    save_figure(figure, path)


def save_sweeps(results: Sequence[Result], path: Path) -> None:
    """Plot PSNR against the level of stress, with a panel for each sweep."""
    curves: dict[str, dict[str, dict[float | str, float]]] = {}
    for result in results:
        assert result.stress
        sweep, level = result.stress
        curves.setdefault(sweep, {}).setdefault(result.model, {})[level] = result.mean["psnr"]
    figure = Figure(figsize=(4 * len(curves) + 1.5, 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False, sharey=True)[0]
    for axes, (sweep, models) in zip(panels, curves.items(), strict=True):
        for points in models.values():
            labels = [level if isinstance(level, str) else f"{level:g}" for level in points]
            axes.plot(labels, list(points.values()), marker="o")
        axes.set(title=sweep, xlabel=SWEEPS[sweep].meaning)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("PSNR (dB)")
    legend = figure.legend(axes.lines, list(models), loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)
    save_figure(figure, path)


def _hardest_window(error: np.ndarray) -> tuple[slice, ...]:
    centre = np.unravel_index(ndimage.uniform_filter(error**2, _CROP).argmax(), error.shape)
    starts = np.clip(
        np.subtract(centre, _CROP // 2), 0, np.maximum(np.subtract(error.shape, _CROP), 0)
    )
    return tuple(slice(start, start + _CROP) for start in starts)

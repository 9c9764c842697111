"""One picture by which to judge a result."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import AutoLocator
from scipy import ndimage

from guided_sr import colour
from guided_sr._support.outputs import save_figure
from guided_sr.alignment import Motion
from guided_sr.inference.restoration import Restoration
from guided_sr.resample import resize_on_host

_CROP = 24  # In target pixels.
_EDGE_SHARE = 0.07
_CENTRE: dict[str, Any] = {"marker": "+", "markersize": 18, "color": "cyan"}


def save_preview(restoration: Restoration, title: str, unit: str, path: Path) -> None:
    """Draw the first band: measured, bicubic and upscaled; then the evidence for the result."""
    measured = np.atleast_3d(restoration.target)[..., 0]
    result = np.atleast_3d(restoration.values)[..., 0]
    bicubic = resize_on_host(measured[..., None], restoration.shape)[..., 0]
    height, width = measured.shape
    frame: dict[str, Any] = {"extent": (0, width, height, 0), "interpolation": "auto"}
    low, high = np.nanpercentile(measured, [0.2, 99.8]) if np.isfinite(measured).any() else (0, 1)
    colours: dict[str, Any] = {"cmap": "inferno", "vmin": low, "vmax": high}

    figure = Figure(figsize=(14, 1 + 8.2 * np.clip(height / width, 0.4, 1.3)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    top, bottom = figure.subplots(2, 3, subplot_kw={"xticks": [], "yticks": []})
    panels = {"measured": measured, "bicubic": bicubic, "result": result}
    for axes, (name, values) in zip(top, panels.items(), strict=True):
        shown = axes.imshow(values, **colours, **frame)
        axes.set_title(f"{name}, {values.shape[1]}x{values.shape[0]}")
    _colour_bar(figure, shown, top[-1], unit)

    _hottest_spot(figure, bottom[1], measured, result, unit)
    if restoration.rejected_guide:
        top[0].plot(width / 2, height / 2, **_CENTRE)
        _rejected_photo(
            bottom[0], bottom[2], restoration, _edge_overlay(bicubic, len(result) / height)
        )
    elif restoration.guide is None:
        for axes in (bottom[0], bottom[2]):
            axes.text(0.5, 0.5, "no guide used", ha="center", color="grey")
            axes.set_axis_off()
    else:
        bottom[0].imshow(colour.rgb(restoration.guide).clip(0, 1), **frame)
        bottom[0].imshow(_edge_overlay(bicubic, len(result) / height), **frame)
        bottom[0].set_title("the measurement's edges over the photo")
        added = np.atleast_3d(restoration.contribution)[..., 0]
        reach = max(np.percentile(np.abs(np.nan_to_num(added)), 99.8), 0.02 * (high - low), 1e-12)
        shown = bottom[2].imshow(added, cmap="RdBu_r", vmin=-reach, vmax=reach, **frame)
        bottom[2].set_title("what the photo added")
        _colour_bar(figure, shown, bottom[2], unit)
    save_figure(figure, path)


def _rejected_photo(tried: Axes, plain: Axes, restoration: Restoration, edges: np.ndarray) -> None:
    """Show the whole photo twice, on axes that count pixels from its centre, as `--shift` does."""
    assert restoration.rejected_guide
    photo = colour.rgb(restoration.rejected_guide.whole()).clip(0, 1)
    height, width = photo.shape[:2]
    prior = restoration.settings.prior(width) or Motion()
    centre = width * prior.shift
    half = width * abs(prior.linear) * complex(1, len(edges) / edges.shape[1]) / 2
    first, last = centre - half, centre + half
    tried.imshow(edges, extent=(first.real, last.real, last.imag, first.imag), zorder=1)
    tried.add_patch(
        Rectangle((first.real, first.imag), 2 * half.real, 2 * half.imag, fill=False, color="cyan")
    )
    tried.plot(centre.real, centre.imag, **_CENTRE)
    tried.set_title(
        "the measurement's edges, as tried at\n"
        f"--field-of-view {abs(prior.linear):.2f} --shift {centre.real:z.0f} {centre.imag:z.0f}"
    )
    plain.set_title(
        "the rejected photo: find the centre (+)\nin it, and read --shift from the axes"
    )
    for axes in (tried, plain):
        axes.imshow(photo, extent=(-width / 2, width / 2, height / 2, -height / 2))
        axes.set(xlabel="RIGHT", ylabel="DOWN")
        axes.xaxis.set_major_locator(AutoLocator())
        axes.yaxis.set_major_locator(AutoLocator())
    plain.grid(color="white", alpha=0.4)


def _colour_bar(figure: Figure, shown: Any, axes: Axes, unit: str) -> None:
    figure.colorbar(shown, ax=axes, shrink=0.85).set_label(unit, parse_math=False)


def _hottest_spot(
    figure: Figure, axes: Axes, measured: np.ndarray, result: np.ndarray, unit: str
) -> None:
    size = np.array(measured.shape)
    side = np.minimum(max(_CROP, size.max() // 10), size)
    hottest = np.unravel_index(np.nan_to_num(measured, nan=-np.inf).argmax(), measured.shape)
    start = np.clip(hottest - side // 2, 0, size - side)
    first, last = (
        np.rint(edge * result.shape / size).astype(int) for edge in (start, start + side)
    )
    shown = axes.imshow(result[first[0] : last[0], first[1] : last[1]], cmap="inferno")
    axes.set_title(
        f"estimate around the highest reading,\n{measured[hottest]:.5g} {unit}", parse_math=False
    )
    _colour_bar(figure, shown, axes, unit)


def _edge_overlay(smooth: np.ndarray, scale: float) -> np.ndarray:
    """Thin green lines, where the slope is steep and peaks."""
    smooth = np.where(np.isnan(smooth), np.nanmedian(smooth), smooth).astype(np.float32)
    sigma = max(scale / 2, smooth.shape[1] / 500)
    slope = ndimage.gaussian_gradient_magnitude(smooth, sigma)
    crest = slope >= 0.9 * ndimage.maximum_filter(slope, int(2 * sigma) | 1)
    steep = slope > np.quantile(slope, 1 - 2 * _EDGE_SHARE)
    return (crest & steep)[..., None] * np.array([0, 255, 80, 230], np.uint8)

"""The table and the picture that a run ends with."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich.table import Table
from rich.text import Text

from guided_sr._support.outputs import save_figure
from guided_sr.training.validation import Restored, mean_psnr

_ROWS = 3


def table(validated: dict[str, list[Restored]]) -> Table:
    """Tabulate each source's validation PSNR."""
    result = Table("source", "images", "bicubic", "model", "gain", title="Validation PSNR (dB)")
    for name, images in validated.items():
        bicubic, model = mean_psnr(images, "bicubic"), mean_psnr(images, "model")
        scores = f"{bicubic:.2f}", f"{model:.2f}", f"{model - bicubic:+.2f}"
        result.add_row(Text(name), str(len(images)), *scores)
    return result


def save_picture(validated: dict[str, list[Restored]], path: Path) -> None:
    """Draw the guide, bicubic, the model and the truth for a few images of each source."""
    each = max(1, _ROWS // len(validated))
    images = [image for images in validated.values() for image in images[:each]]
    figure = Figure(figsize=(13, 3.4 * len(images)), layout="constrained")
    for row, image in zip(figure.subplots(len(images), 4, squeeze=False), images, strict=True):
        pair = image.pair
        low, high = np.nanpercentile(pair.target, [0.5, 99.5])
        row[0].imshow(pair.guide.squeeze(), cmap="gray", vmin=0, vmax=1)
        row[0].set_title(f"guide of {pair.name}", parse_math=False)
        panels = {f"{name}, {image.psnr[name]:.2f} dB": x for name, x in image.estimates.items()}
        for axes, (title, values) in zip(
            row[1:], (panels | {"truth": pair.target}).items(), strict=True
        ):
            axes.imshow(values[..., 0], cmap="inferno", vmin=low, vmax=high)
            axes.set_title(title)
        for axes in row:
            axes.set_axis_off()
    save_figure(figure, path)

"""Draw docs/example.jpg: two real camera files, with the default settings, beside bicubic.

python docs/draw_example.py DATA
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from guided_sr import upscale_file
from guided_sr.picture import palettes
from guided_sr.picture.scale import Scale

PICTURE = Path(__file__).with_name("example.jpg")
# The part of each result that is shown: left, right, bottom and top.
VIEWS = {"commons_01.jpg": (0, 400, 380, 130), "ax8.jpg": (368, 616, 315, 160)}


def main(folder: Path) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    rows = figure.subplots(len(VIEWS), 3, subplot_kw={"xticks": [], "yticks": []})
    for row, (name, view) in zip(rows, VIEWS.items(), strict=True):
        result, bicubic = (upscale_file(folder / name, model=m) for m in ("hybrid", "bicubic"))
        measured, photo = result.restoration.target[..., 0], result.restoration.guide
        (height, width), size = result.values.shape, "{1}x{0}".format(*measured.shape)
        scale, palette = Scale.equalised(result.values.ravel(), 0), palettes.named("iron")
        first = (
            {f"Measured, {size}, with no photo": palette(scale(measured))}
            if photo is None
            else {"Its photo, aligned and brightened": np.sqrt(photo.clip(0, 1))}
        )
        panels = first | {
            f"Bicubic, from {size}": palette(scale(bicubic.values)),
            f"guided_sr, x{height // len(measured)}": palette(scale(result.values)),
        }
        for axes, (title, image) in zip(row, panels.items(), strict=True):
            axes.imshow(image, extent=(0, width, height, 0), interpolation="nearest")
            axes.set(xlim=view[:2], ylim=view[2:], title=title)
    figure.savefig(PICTURE, dpi=125, pil_kwargs={"quality": 90, "subsampling": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1], "camera/flir"))

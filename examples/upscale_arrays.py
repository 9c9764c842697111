"""Upscale a procedural spectral band x8, and draw it beside bicubic as `example.jpg`."""

import numpy as np
from matplotlib.figure import Figure

import guided_sr
from guided_sr.data import scenes

scene = scenes.draw("spectral", seed=2_000_000)
target = guided_sr.Degradation("area", 8).on_host(scene.target)

bicubic = guided_sr.upscale(target, scale=8, model="bicubic")
sharp = guided_sr.upscale(target, scene.guide)

panels = {"target, 32x32": target, "guide, 256x256": scene.guide, "bicubic": bicubic}
panels |= {"guided_sr": sharp, "truth": scene.target}
figure = Figure(figsize=(12.5, 2.8), layout="constrained")
for axes, (title, image) in zip(figure.subplots(1, 5), panels.items(), strict=True):
    axes.imshow(image.squeeze(), "inferno", vmin=0, vmax=target.max(), interpolation="nearest")
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig("example.jpg", pil_kwargs={"quality": 90})

assert np.std(sharp - scene.target) < np.std(bicubic - scene.target) / 2

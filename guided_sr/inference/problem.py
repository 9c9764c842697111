"""What a model is given for a whole image, to be read by window."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from guided_sr.imaging.guided_fill import REACH, guided_fill
from guided_sr.inference.image import Image, Pixels
from guided_sr.models.model import Scene
from guided_sr.sensor.grid import Grid, Window, relative
from guided_sr.sensor.observation import Observation

GUIDED_FILL_REACH = REACH + 3


class Problem(NamedTuple):
    """An `Observation` whose images are read by window. The target is standardised and filled."""

    target: Image
    guide: Image | None
    weights: Image | None
    declared: Observation
    """The sensor and the bounds, with no images."""
    scene: Scene
    mask: Callable[[Grid], bool] | None
    """Whether the result is to be missing throughout an area, so that no model need run there."""

    def with_guided_fill(self) -> "Problem":
        """Let the guide say which surface each hole belongs to."""
        target, weights = self.target, self.weights
        if not (self.guide and weights):
            return self
        guide = self.guide.resampled(target.grid, "area")

        def read(window: Window) -> Pixels:
            wide = target.grid.padded(window, GUIDED_FILL_REACH)
            bands, valid = (np.moveaxis(image.read(wide), -1, 0) for image in (target, weights))
            photo = guide.read(wide)
            filled = [guided_fill(*band, photo) for band in zip(bands, valid > 0, strict=True)]
            return np.dstack(filled)[relative(window, wide)]

        return self._replace(target=target._replace(read=read))

    def reduced(self, grid: Grid) -> "Problem":
        """Average the samples into coarser ones."""
        if grid.shape == self.target.grid.shape:
            return self
        noise = self.declared.noise * np.float32(grid.shape[0] / self.target.grid.shape[0])
        return self._replace(
            target=self.target.resampled(grid, "area"),
            weights=self.weights and self.weights.resampled(grid, "area"),
            declared=self.declared._replace(noise=noise),
        )

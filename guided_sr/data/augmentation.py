"""Random changes that turn one patch into many."""

from dataclasses import dataclass

import numpy as np

from guided_sr.colour import GAMMA, LUMA
from guided_sr.data import corruptions


@dataclass(frozen=True)
class Augmentation:
    """How one source's patches are varied. Most fields are the share of patches affected."""

    flip: bool = True
    transpose: bool = True
    invert: float = 0.0
    """The target is negated."""
    remix: float = 0.0
    """The target is blended with the guide's colours, as a neighbouring spectral band would be."""
    recolour: float = 0.0
    """The guide's channels are shuffled and rebalanced."""
    grey: float = 0.0
    misalign: float = 0.0
    max_shift: float = 4.0
    """In pixels."""
    max_zoom: float = 0.02
    max_rotation: float = 1.0
    """In degrees."""
    dark_guide: float = 0.0
    wrong_guide: float = 0.0
    no_guide: float = 0.0

    def __call__(
        self, target: np.ndarray, guide: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vary a target of one band in about 0..1, and its RGB guide."""
        if rng.random() < self.remix:
            weights = rng.dirichlet([0.7, 0.5, 0.3, 0.2]).astype(np.float32)
            target = weights[0] * target + guide**GAMMA @ weights[1:, None]
        if rng.random() < self.invert:
            target = 1 - target
        guide = self._vary_guide(guide, rng)
        for axis in (0, 1):
            if self.flip and rng.random() < 0.5:
                target, guide = np.flip(target, axis), np.flip(guide, axis)
        if self.transpose and rng.random() < 0.5:
            target, guide = target.swapaxes(0, 1), guide.swapaxes(0, 1)
        return target, guide

    def _vary_guide(self, guide: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < self.no_guide:
            return np.zeros_like(guide)
        if rng.random() < self.recolour:
            guide = guide[..., rng.permutation(3)] * rng.uniform(0.7, 1, 3).astype(np.float32)
        if rng.random() < self.grey:
            guide = guide @ np.array(LUMA, np.float32)[:, None]
        if rng.random() < self.misalign:
            limits = (self.max_shift, self.max_zoom, self.max_rotation)
            guide = corruptions.misalign(guide, rng, *rng.uniform(0, limits))
        if rng.random() < self.dark_guide:
            guide = corruptions.darken(guide, rng, float(10 ** rng.uniform(-2, 0)))
        return np.broadcast_to(guide, (*guide.shape[:2], 3))

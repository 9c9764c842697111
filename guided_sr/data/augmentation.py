"""Random changes that turn one patch into many."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from guided_sr.colour import GAMMA, LUMA
from guided_sr.data import corruptions, sensors, shapes
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.observation import Observation

# With no antialiasing, a target is the hardest to tell from an `area` one, so it comes up twice.
_OTHER_SENSORS = ("bicubic", "gaussian", "bilinear", "bilinear")


@dataclass(frozen=True)
class Augmentation:
    """How one source's patches are varied. Most fields are the share of patches affected."""

    flip: bool = True
    transpose: bool = True
    rescale: float = 0.0
    """The patch is cut up to twice as large, or a little smaller, and resized."""
    magnify: float = 0.0
    """The patch is cut as small as half its size, and enlarged."""
    as_heat: float = 0.0
    """A depth target becomes a thermal one: each depth gets a temperature, which paint sways."""
    invert: float = 0.0
    """The target is negated."""
    remix: float = 0.0
    """The target is blended with the guide's colours, as a neighbouring spectral band would be."""
    from_photo: float = 0.0
    """The target is replaced by one of the guide's colours, which the guide then loses."""
    soften: float = 0.0
    """The target, and half the time the guide, is blurred as by a poorer lens."""
    recolour: float = 0.0
    """The guide's channels are shuffled, rebalanced and dimmed."""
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
    other_sensor: float = 0.0
    """A target that is declared `area` is blended with one of another kind."""
    noise: float = 0.0
    """The target is noisy. Under `area`, half of such patches do not declare it."""
    max_noise: float = 0.03
    """As a share of the data range."""
    real_sensor: float = 0.0
    """Under `area`, the target is blurred or aliased and noisy, and is declared with errors."""
    time_of_flight: float = 0.0
    """Under `area`, the target's edges are ragged and displaced, and are declared so."""
    lost_samples: float = 0.0
    """The target has dead pixels, holes, or samples of low confidence."""

    def __call__(
        self, target: np.ndarray, guide: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vary a target in about 0..1, and its RGB guide."""
        if rng.random() < self.as_heat:
            target = _as_heat(target, guide, rng)
        if rng.random() < self.from_photo:
            chosen, *others = rng.permutation(3)
            target = guide[..., [chosen]] ** rng.uniform(1, GAMMA)
            guide = guide[..., others] @ np.array([[1, 0.5, 0], [0, 0.5, 1]], np.float32)
        if rng.random() < self.remix:
            weights = rng.dirichlet([0.7, 0.5, 0.3, 0.2]).astype(np.float32)
            target = weights[0] * target + guide**GAMMA @ weights[1:, None]
        if rng.random() < self.invert:
            target = 1 - target
        if rng.random() < self.soften:
            sigma = (rng.uniform(0.4, 1.2),) * 2 + (0,)
            target = ndimage.gaussian_filter(target, sigma)
            guide = ndimage.gaussian_filter(guide, sigma) if rng.random() < 0.5 else guide
        return self.geometric(target, guide, rng)

    def geometric(
        self, target: np.ndarray, guide: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vary the guide, and flip and turn both. A real measurement allows no more."""
        guide = self._vary_guide(guide, rng)
        for axis in (0, 1):
            if self.flip and rng.random() < 0.5:
                target, guide = np.flip(target, axis), np.flip(guide, axis)
        if self.transpose and rng.random() < 0.5:
            target, guide = target.swapaxes(0, 1), guide.swapaxes(0, 1)
        return target, guide

    def zoom(self, rng: np.random.Generator) -> np.ndarray:
        """Return how many times the patch's height and width are to be cut from the image."""
        draw = rng.random()
        if draw >= self.rescale + self.magnify:
            return np.ones(2)
        octaves = rng.uniform(-0.2, 0.8) if draw < self.rescale else rng.uniform(-1, -0.2)
        return 2 ** (octaves + rng.uniform(-0.2, 0.2, 2))

    @property
    def describes_sensors(self) -> bool:
        """Whether its observations hold more than a kind of degradation and a noise level."""
        return bool(self.real_sensor or self.time_of_flight or self.lost_samples)

    def measure(
        self, truth: np.ndarray, degradation: Degradation, rng: np.random.Generator
    ) -> Observation:
        """Return a measurement of `truth` and what is declared with it, but no guide."""
        # An option that is off draws nothing, so that it leaves a run's other draws alone.
        draw = rng.random() if self.describes_sensors and degradation.kind == "area" else 1
        if draw < self.time_of_flight:
            observation = sensors.time_of_flight(truth, degradation.scale, rng)
        elif draw < self.time_of_flight + self.real_sensor:
            observation = sensors.real_sensor(truth, degradation.scale, self.max_noise, rng)
        else:
            target, noise = self._measure_by_kind(truth, degradation, rng)
            observation = Observation(target, None, degradation, noise=noise)
        lost = self.lost_samples and rng.random() < self.lost_samples
        return sensors.lose_samples(observation, rng) if lost else observation

    def _measure_by_kind(
        self, truth: np.ndarray, degradation: Degradation, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        target = degradation.on_host(truth)
        by_default = degradation.kind == "area"
        if by_default and rng.random() < self.other_sensor:
            other = Degradation(rng.choice(_OTHER_SENSORS), degradation.scale)
            target += min(rng.uniform(0.3, 2), 1) * (other.on_host(truth) - target)
        if rng.random() >= self.noise:
            return target, 0.0
        noise = self.max_noise * 0.05 ** rng.random()
        declared = not by_default or rng.random() < 0.5
        return target + rng.normal(0, noise, target.shape), noise * declared

    def _vary_guide(self, guide: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < self.no_guide:
            return np.zeros_like(guide)
        if rng.random() < self.recolour:
            gains = rng.uniform(0.7, 1, 3) * 0.15 ** (rng.random() ** 2)
            guide = guide[..., rng.permutation(3)] * gains.astype(np.float32)
        if rng.random() < self.grey:
            guide = guide @ np.array(LUMA, np.float32)[:, None]
        if rng.random() < self.misalign:
            limits = (self.max_shift, self.max_zoom, self.max_rotation)
            guide = corruptions.misalign(guide, rng, *rng.uniform(0, limits))
        if rng.random() < self.dark_guide:
            guide = corruptions.darken(guide, rng, float(10 ** rng.uniform(-2, 0)))
        return np.broadcast_to(guide, (*guide.shape[:2], 3))


def _as_heat(depth: np.ndarray, guide: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def clouds(grain: float) -> np.ndarray:
        return shapes.clouds(rng, depth.shape[:2], grain)[..., None]

    grey = guide.mean(axis=-1, keepdims=True)
    warmth = np.sin(rng.uniform(5, 25) * depth + rng.uniform(0, 7))
    warmth += (grey - grey.mean()) * rng.uniform(0, 1.5) * (rng.normal() + clouds(8))
    warmth += rng.uniform(0, 0.1) * clouds(rng.uniform(1, 5))
    lens = rng.uniform(0.6, 2)
    heat = ndimage.gaussian_filter(warmth, (lens, lens, 0)) + rng.uniform(0, 0.015) * clouds(0.3)
    return 0.5 + 0.25 * heat

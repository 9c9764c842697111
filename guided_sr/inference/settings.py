"""The choices that every way of upscaling shares."""

import difflib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from guided_sr.alignment import Motion
from guided_sr.errors import InputError
from guided_sr.imaging import psf
from guided_sr.inference.passes import ModelLike
from guided_sr.inference.survey import Survey
from guided_sr.io.alignment_file import Rig
from guided_sr.models.model import Model
from guided_sr.models.network import Network, check_precision
from guided_sr.picture.units import temperature
from guided_sr.sensor.degradation import KINDS, MAX_BLUR, TOF_BLUR, Degradation
from guided_sr.sensor.estimation import Sensor
from guided_sr.sensor.grid import Grid

ALIGN_MODES = ("auto", "metadata", "none")
ESTIMATED = ("auto", "tof")
MAX_KERNEL_SIDE = 129

Noise = float | Sequence[float] | np.ndarray | Literal["auto"] | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword options of `upscale`, `restore` and `upscale_file`."""

    scale: float | None = None
    """Makes the output this many times the target's size. By default it has the guide's size."""
    model: ModelLike = "hybrid"
    """A name of `docs/models.md`, such as `hybrid` or `regression`, a weight file, a workdir
    or a loaded model."""
    degradation: str = "auto"
    """`auto` is area sampling, with whichever of blur and noise is not given estimated. `tof` is
    the same for depth whose edges the guide may move. A kind of `Degradation` has no further blur
    or noise than is given."""
    blur: ArrayLike | None = None
    """The standard deviation of a Gaussian PSF in target pixels, for all bands or for each. Or the
    PSF itself, as a 2-D array with odd sides on the output's pixels."""
    noise: Noise = None
    """Its standard deviation in the target's unit, for all bands or for each; or `auto`. At 0,
    degrading the result gives back every sample, with all models but `bicubic` and
    `guided_filter`."""
    bounds: tuple[float | None, float | None] | None = None
    """The least and the most that the result may be. By default, a band with no negative value
    gets none, unless its `unit` is °C or °F."""
    unit: str | Sequence[str] = ""
    """The target's, for all bands or for each. By default, what its file or its attributes say."""
    confidence: ArrayLike | None = None
    """Each sample's weight in 0..1, as `(h, w)` or shaped like the target. With it, missing samples
    are restored too."""
    align: str = "auto"
    """`auto` places the guide by what is known, moves it where the evidence is clear, and drops it
    if it matches nowhere. `metadata` only places it; `none` also ignores a camera's own figures."""
    field_of_view: float | None = None
    """The share of the guide's width that the target sees."""
    shift: tuple[float, float] | None = None
    """Where the target's centre lies from the guide's, in the guide's pixels: right, then down."""
    motion: Motion | None = None
    """An earlier result's `alignment.motion`, to use as it is on a fixed rig. One from
    `load_motion` brings the sensor that was saved with it."""
    fill_holes: bool = False
    """Whether missing pixels are restored instead of staying NaN."""
    tile: int | None = None
    """The longest side of a tile in output pixels. It bounds memory and leaves the result alone.
    By default it is 896, or 1280 for one band above x2."""
    share_tiles: bool = False
    """Whether images of all sizes share a few tile shapes. A call then takes up to four times as
    long, but a new size seldom needs a compilation."""
    precision: str = "float32"
    """Of the learned layers; `bfloat16` is for accelerators. The measurement is kept either way."""

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Settings":
        """Like the constructor, but name a misspelt option."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            (nearest,) = difflib.get_close_matches(name, known, n=1, cutoff=0)
            raise InputError(f"There is no option {name!r}. Did you mean {nearest!r}?")
        # Results are computed later, when a caller may have reused a buffer.
        buffers = [name for name, value in options.items() if isinstance(value, np.ndarray | list)]
        return cls(**options | {name: options[name].copy() for name in buffers})

    def __post_init__(self) -> None:
        for name, kind in _TYPES.items():
            value = getattr(self, name)
            if not isinstance(value, kind):
                raise InputError(
                    f"{name} cannot be {value!r}, which is of type {type(value).__name__}."
                )
        if self.degradation not in ESTIMATED + KINDS:
            choices = ", ".join(ESTIMATED + KINDS)
            raise InputError(f"Unknown degradation {self.degradation!r}. Choose from {choices}.")
        if self.align not in ALIGN_MODES:
            raise InputError(f"align must be one of {', '.join(ALIGN_MODES)}, not {self.align!r}.")
        check_precision(self.precision)
        if not (self.noise is None or self._noise_is_auto or _within(self.noise, 0, math.inf, 1)):
            raise InputError(f"noise must be a number of 0 or more, or 'auto', not {self.noise!r}.")
        if not (self.blur is None or _within(self.blur, 0, MAX_BLUR, 1) or _is_kernel(self.blur)):
            raise InputError(
                f"blur must be a width from 0 to {MAX_BLUR:g} target pixels, one for each band, "
                f"or a 2-D kernel with a positive sum and odd sides of up to {MAX_KERNEL_SIDE}."
            )
        if not all(isinstance(unit, str) for unit in self.unit):
            raise InputError(f"unit must be a name, or one for each band, not {self.unit!r}.")
        if self.bounds is not None and not _ordered(self.bounds):
            raise InputError(f"bounds must be (low, high), in that order, not {self.bounds!r}.")
        if self.field_of_view is not None and not 0.01 <= self.field_of_view <= 4:
            raise InputError(
                "The field of view is the share of the guide's width that the target sees, such as "
                f"0.7, and not {self.field_of_view}."
            )
        if self.shift is not None and not (
            _within(self.shift, -math.inf, math.inf, 1) and np.size(self.shift) == 2
        ):
            raise InputError(f"shift must be two numbers of pixels, not {self.shift}.")

    def prior(self, guide_width: int) -> Motion | None:
        """Where the target is known to lie on the guide."""
        if self.motion or (self.field_of_view is None and self.shift is None):
            return self.motion
        return Motion(self.field_of_view or 1, complex(*self.shift or (0, 0)) / guide_width)

    @property
    def estimates(self) -> bool:
        """Whether the sensor is estimated, rather than named."""
        return self.degradation in ESTIMATED

    @property
    def kind(self) -> str:
        """Of the `Degradation`."""
        return "area" if self.estimates else self.degradation

    @property
    def deblurs(self) -> bool:
        """Whether the `operator` has a PSF, whatever is estimated."""
        return self.estimates or (self.blur is not None and bool(np.asarray(self.blur).any()))

    @property
    def fills(self) -> bool:
        """Whether missing samples are restored."""
        return self.fill_holes or self.confidence is not None

    def check_against(self, target: Grid, bands: int, output: Grid) -> None:
        """Refuse options that do not fit these images."""
        rig = (
            self.motion.sensor.blur if isinstance(self.motion, Rig) and self.motion.sensor else None
        )
        by_band: dict[str, Any] = {
            "blur": self.blur,
            "noise": self.noise,
            "unit": self.unit,
            "The saved sensor": rig,
        }
        for name, value in by_band.items():
            if np.ndim(value) == 1 and np.size(value) not in (1, bands):
                raise InputError(f"{name} has {np.size(value)} values, for {bands} band(s).")
        ratio = output.shape[0] / target.shape[0]
        whole = ratio >= 1 and output.same_pixels(target.subdivided(int(ratio)))
        if self.degradation == "pyramid" and not (whole and np.log2(ratio).is_integer()):
            raise InputError(f"The pyramid degradation halves, so it has no ratio {ratio:g}.")

    def sensor(self, bands: int, estimate: Callable[[], Sensor]) -> Sensor:
        """Take what is declared, then what was saved with the rig, and `estimate` the rest."""
        own_blur = self.degradation == "auto" and self.blur is None
        own_noise = self._noise_is_auto or (self.estimates and self.noise is None)
        found = Sensor.ideal(bands)
        if own_blur or own_noise:
            found = (self.motion.sensor if isinstance(self.motion, Rig) else None) or estimate()
        blur = TOF_BLUR * (self.degradation == "tof") if self.blur is None else self.blur
        optics = found[:2] if own_blur else (0 if _is_kernel(blur) else blur, 0)
        noise = found.noise if own_noise else 0 if self.noise is None else self.noise
        return Sensor(*(np.broadcast_to(x, bands).astype(float) for x in (*optics, noise)))

    def operator(self, sensor: Sensor, scale: int, ratio: float) -> Degradation:
        """The sensor at a model's `scale`, where the output is `ratio` times the target."""
        if not self.deblurs:
            return Degradation(self.kind, scale)
        if _is_kernel(self.blur):
            kernel = psf.rescaled(np.asarray(self.blur), scale / ratio)
            return Degradation(self.kind, scale, kernel=kernel)
        displacement = np.float32(1) if self.degradation == "tof" else None
        return replace(sensor.at(scale, self.kind), displacement=displacement)

    def band_bounds(self, network: Network, survey: Survey) -> np.ndarray:
        """The least and the most for each band of a surveyed target."""
        bounds = np.repeat([[-np.inf], [np.inf]], len(survey.low), axis=1)
        # A named kind promises every sample, which a bound can keep only if samples do not overlap.
        separate = network.models_sensor and self.degradation == "area" and self.blur is None
        if self.bounds is None and network.consistent and (self.estimates or separate):
            bounds[0, (survey.low >= 0) & ~np.vectorize(crosses_zero)(self.unit)] = 0
            bounds[1] = np.where(survey.saturated(), survey.high, np.inf)
        for row, bound in zip(bounds, () if self.bounds is None else self.bounds, strict=False):
            row[:] = row if bound is None else bound
        return bounds

    @property
    def _noise_is_auto(self) -> bool:
        return isinstance(self.noise, str) and self.noise == "auto"


def crosses_zero(unit: str) -> bool:
    """Whether it is a temperature that may be negative, though no sample is."""
    return bool((scale := temperature(unit)) and scale.offset)


_TYPES: dict[str, Any] = {
    "scale": Real | None,
    "field_of_view": Real | None,
    "model": str | PathLike | Model,
    "motion": Motion | None,
    "tile": Integral | None,
    "unit": Sequence,
    **dict.fromkeys(("degradation", "align", "precision"), str),
    **dict.fromkeys(("fill_holes", "share_tiles"), Integral | np.bool_),
}


def _within(value: Any, low: float, high: float, axes: int) -> bool:
    """Whether it is finite numbers in a range, along at most so many axes."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        return False
    numbers = array.dtype.kind in "iuf" and array.ndim <= axes and array.size > 0
    return numbers and bool(np.all(np.isfinite(array) & (array >= low) & (array <= high)))


def _is_kernel(blur: Any) -> bool:
    if not _within(blur, -math.inf, math.inf, 2) or np.ndim(blur) != 2:
        return False
    return np.sum(blur) > 0 and all(n % 2 and n <= MAX_KERNEL_SIDE for n in np.shape(blur))


def _ordered(bounds: Any) -> bool:
    if not isinstance(bounds, Sequence | np.ndarray) or len(bounds) != 2:
        return False
    low, high = (
        sign * math.inf if x is None else x for sign, x in zip((-1, 1), bounds, strict=True)
    )
    return isinstance(low, Real) and isinstance(high, Real) and low < high

"""The choices that every way of upscaling shares."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from guided_sr.alignment import Motion
from guided_sr.errors import InputError
from guided_sr.inference.ratios import ModelLike
from guided_sr.inference.tiling import MAX_TILE
from guided_sr.models.network import check_precision
from guided_sr.sensor.degradation import Degradation

ALIGN_MODES = ("auto", "metadata", "none")

Noise = float | Literal["auto"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keyword options of `upscale`, `restore` and `upscale_file`."""

    scale: float | None = None
    """Makes the output this many times the target's size. By default it has the guide's size."""
    model: ModelLike = "hybrid"
    """`hybrid`, `mm`, `lamar`, `regression`, `guided_filter`, `bicubic`, a weight file, a workdir
    or a loaded model."""
    degradation: str = "area"
    """How the sensor sampled the scene: a kind of `Degradation`."""
    noise: Noise = 0.0
    """The sensor's deviation in the target's unit, or `auto`. At 0, degrading the result gives
    back every measurement, with all models but `bicubic` and `guided_filter`."""
    align: str = "auto"
    """`auto` places the guide by what is known, moves it where the evidence is clear, and drops it
    if it matches nowhere. `metadata` only places it; `none` also ignores a camera's own figures."""
    field_of_view: float | None = None
    """The share of the guide's width that the target sees."""
    shift: tuple[float, float] | None = None
    """Where the target's centre lies from the guide's, in the guide's pixels: right, then down."""
    motion: Motion | None = None
    """An earlier result's `alignment.motion`, to use as it is on a fixed rig."""
    fill_holes: bool = False
    """Whether missing pixels get smooth values instead of staying NaN."""
    tile: int = MAX_TILE
    """The longest side of a tile in output pixels. It bounds memory and leaves the result alone."""
    share_tiles: bool = False
    """Whether images of all sizes share a few tile shapes. A call then takes up to four times as
    long, but a new size seldom needs a compilation."""
    precision: str = "float32"
    """Of the learned layers; `bfloat16` is for accelerators. The measurement is kept either way."""

    def __post_init__(self) -> None:
        Degradation(self.degradation, 1)
        if self.align not in ALIGN_MODES:
            raise InputError(f"align must be one of {', '.join(ALIGN_MODES)}, not {self.align!r}.")
        check_precision(self.precision)
        is_number = isinstance(self.noise, Real) and 0 <= float(self.noise) < math.inf
        if not is_number and str(self.noise) != "auto":
            raise InputError(f"noise must be a number of 0 or more, or 'auto', not {self.noise!r}.")
        if self.field_of_view is not None and not 0.01 <= self.field_of_view <= 4:
            raise InputError(
                "The field of view is the share of the guide's width that the target sees, such as "
                f"0.7, and not {self.field_of_view}."
            )
        if self.shift is not None and (len(self.shift) != 2 or not math.isfinite(sum(self.shift))):
            raise InputError(f"shift must be two numbers of pixels, not {self.shift}.")

    def prior(self, guide_width: int) -> Motion | None:
        """Where the target is known to lie on the guide."""
        if self.motion or (self.field_of_view is None and self.shift is None):
            return self.motion
        return Motion(self.field_of_view or 1, complex(*self.shift or (0, 0)) / guide_width)

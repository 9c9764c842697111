"""Named protocols: every choice that moves a score, other than the model and the data."""

from dataclasses import dataclass, replace
from typing import Any

from guided_sr.errors import InputError
from guided_sr.inference.settings import Noise


@dataclass(frozen=True)
class Protocol:
    """How a measurement is simulated, what a model is told, and how its result is scored.

    In all of them, images are cropped to a multiple of the scale from the top left, and the data
    range is that of an integer file's type, or else each image's own.
    """

    name: str
    degradation: str = "bicubic"
    """What the model is told. `auto` and `tof` are simulated by `area`."""
    align: str = "none"
    noise: Noise = None
    """What the model is told. No noise is added."""
    blur: float = 0.0
    """Of the sensor that is simulated, or that HQNR assumes, in target pixels."""
    declare: bool = False
    """Whether the model is told the simulated blur and noise."""
    measured: bool = False
    """Whether the dataset's real measurements are the inputs, at their own ratio."""
    reference: bool = True
    """Whether results are scored against a truth. Otherwise they get HQNR."""
    kept: float = 1.0
    """The share of the samples that the model gets. It must restore the others."""
    nodata: float | None = None
    """A value that means 'missing' in the truth."""
    misalignment: tuple[float, float, float] = (0, 0, 0)
    """The guide's shift in pixels, zoom as a fraction and rotation in degrees, in seeded ways."""
    border: int | None = None
    """Pixels dropped from each side, for all but the RMSE. None stands for the scale."""
    rmse_border: int = 0
    stored_unit: bool = False
    """Whether errors are in the unit that integer files store, rather than in 8-bit levels."""
    quantise: bool = False
    """Whether the measurement and the result are clipped and rounded to 8 bits."""
    pool_ssim: bool = False
    """Whether SSIM starts with the average pooling of its authors' MATLAB code."""
    precision: str = "float32"

    def changed(self, **settings: Any) -> "Protocol":
        """Return a variant, whose name says how it differs. Settings of None are left alone."""
        changes = {k: v for k, v in settings.items() if v is not None and v != getattr(self, k)}
        name = self.name + "".join(f"+{key}={value}" for key, value in changes.items())
        return replace(self, name=name, **changes)


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("standard"),
        Protocol("8bit", quantise=True),
        Protocol("sensor", degradation="auto", align="auto"),
        Protocol("declared", degradation="auto", align="auto", declare=True),
        Protocol("measured", degradation="auto", align="auto", measured=True, stored_unit=True),
        Protocol("wald", degradation="auto", align="auto", blur=0.4, border=4, rmse_border=4),
        Protocol(
            "full", degradation="auto", align="auto", blur=0.4, measured=True, reference=False
        ),
        Protocol("sparse", degradation="auto", kept=0.02, nodata=0, border=0, stored_unit=True),
        Protocol("cave", pool_ssim=True),
        Protocol("ulb17_vt", degradation="pyramid"),
        Protocol("ulb17_vt_misaligned", degradation="pyramid", misalignment=(4, 0.02, 1)),
        Protocol("nyu", rmse_border=6),
        Protocol("pansharpening", border=4),
    )
}


def named(name: str) -> Protocol:
    """Look a protocol up."""
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. Choose from {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]

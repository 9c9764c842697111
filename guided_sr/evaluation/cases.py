"""What a model is given for one image, under a protocol and perhaps a stress."""

import math
import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from guided_sr import colour
from guided_sr.data import corruptions
from guided_sr.data.dataset import Dataset
from guided_sr.data.pair import Pair
from guided_sr.errors import InputError
from guided_sr.evaluation.protocols import Protocol
from guided_sr.inference.settings import ESTIMATED
from guided_sr.resample import resize_on_host
from guided_sr.sensor.degradation import Degradation


class Sweep(NamedTuple):
    """A kind of stress: what its level means, and the usual levels."""

    meaning: str
    levels: tuple[float | str, ...]


NOISE_AT_BLUR = {0: 0, 0.4: 0.002, 0.7: 0.005, 1.0: 0.01}
"""The blur sweep adds noise too, as this share of the image's own range."""

SWEEPS = {
    "blur": Sweep("blur (target pixels), with noise", tuple(NOISE_AT_BLUR)),
    "misalignment": Sweep("guide's shift (pixels)", (0, 1, 2, 4, 8)),
    "noise": Sweep("noise (share of the data range)", (0, 0.005, 0.01, 0.02, 0.04)),
    "degradation": Sweep("true degradation", ("area", "bicubic", "gaussian", "bilinear")),
    "dark_guide": Sweep("guide's exposure", (1, 0.3, 0.1, 0.03, 0.01)),
    "wrong_guide": Sweep("guide", ("own", "wrong")),
    "no_guide": Sweep("guide", ("own", "grey", "none")),
}


class Stress(NamedTuple):
    """One level of one sweep."""

    sweep: str
    level: float | str


@dataclass(frozen=True)
class Case:
    """A model's inputs, and the truth that it is scored against."""

    truth: Pair
    target: Float[np.ndarray, "h w bands"]
    guide: Float[np.ndarray, "H W channels"] | None
    blur: float = 0.0
    noise: float = 0.0
    """Those of the simulated sensor."""

    @property
    def ratio(self) -> float:
        return len(self.truth.target) / len(self.target)


def parse_sweep(text: str) -> list[Stress]:
    """Read `NAME` or `NAME=LEVEL,LEVEL`."""
    name, _, listed = text.partition("=")
    if name not in SWEEPS:
        raise InputError(f"There is no sweep {name!r}. Choose from {', '.join(SWEEPS)}.")
    usual = SWEEPS[name].levels
    words = listed.split(",") if listed else []
    if isinstance(usual[0], str):
        if not set(words) <= set(usual):
            raise InputError(f"The sweep {name} takes levels among {usual}, not {listed}.")
        return [Stress(name, level) for level in words or usual]
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = [math.nan]
    if not all(0 <= number < math.inf for number in numbers):
        raise InputError(f"The sweep {name} takes numbers of 0 or more, not {listed}.")
    return [Stress(name, level) for level in numbers or usual]


def make_case(
    dataset: Dataset, index: int, scale: int, protocol: Protocol, stress: Stress | None = None
) -> Case:
    """Simulate one image's measurement. All randomness follows from the image's name."""
    pair = dataset[index]
    rng = np.random.default_rng(zlib.crc32(pair.name.encode()))
    if protocol.nodata is not None:
        pair = replace(pair, target=np.where(pair.target == protocol.nodata, np.nan, pair.target))
    truth = pair if protocol.measured else _cropped(pair, scale)
    guide, (height, width) = truth.guide, truth.target.shape[:2]
    if any(protocol.misalignment):
        guide = corruptions.misalign(guide, rng, *protocol.misalignment)
    case = (_real if protocol.measured else _simulated)(truth, guide, scale, protocol, stress)
    if protocol.kept < 1:
        kept = rng.random((*case.target.shape[:2], 1)) < protocol.kept
        case = replace(case, target=np.where(kept, case.target, np.nan))

    match stress:
        case ("misalignment", float() | int() as shift):
            case = replace(case, guide=corruptions.misalign(guide, rng, shift))
        case ("noise", float() | int() as share):
            case = _noisy(case, share * np.ptp(truth.limits), rng)
        case ("blur", float() | int() as blur):
            share = np.interp(blur, list(NOISE_AT_BLUR), list(NOISE_AT_BLUR.values()))
            case = _noisy(case, share * (np.nanmax(truth.target) - np.nanmin(truth.target)), rng)
        case ("dark_guide", float() | int() as exposure) if exposure != 1:
            case = replace(case, guide=corruptions.darken(guide, rng, exposure))
        case ("wrong_guide", "wrong"):
            # Halfway round the set, as neighbours often show one scene; alone, itself upside down.
            other = dataset[(index + len(dataset) // 2) % len(dataset)].guide
            other = other if len(dataset) > 1 else other[::-1, ::-1]
            case = replace(case, guide=resize_on_host(other, (height, width)).clip(0, 1))
        case ("no_guide", "grey"):
            case = replace(case, guide=np.asarray(colour.luminance(jnp.asarray(guide))))
        case ("no_guide", "none"):
            case = replace(case, guide=None)
    return replace(case, target=quantised(case.target, truth)) if protocol.quantise else case


def _cropped(pair: Pair, scale: int) -> Pair:
    height, width = (side // scale * scale for side in pair.target.shape[:2])
    if not height or not width:
        raise InputError(f"The image {pair.name} is too small to reduce by {scale}.")
    return pair.cropped(0, 0, height, width)


def _simulated(
    truth: Pair, guide: np.ndarray, scale: int, protocol: Protocol, stress: Stress | None
) -> Case:
    levels: dict = {"degradation": protocol.degradation, "blur": protocol.blur}
    levels |= [stress] if stress else []
    kind = "area" if levels["degradation"] in ESTIMATED else levels["degradation"]
    blur = float(levels["blur"])
    return Case(truth, Degradation(kind, scale, blur).on_host(truth.target), guide, blur)


def _real(
    truth: Pair, guide: np.ndarray, scale: int, protocol: Protocol, stress: Stress | None
) -> Case:
    if truth.measured is None:
        raise InputError(f"The protocol {protocol.name} needs a folder measured/ beside target/.")
    if stress and stress.sweep in ("blur", "degradation"):
        raise InputError(
            f"The sweep {stress.sweep} needs simulated inputs: pass --protocol sensor."
        )
    return Case(truth, truth.measured, guide)


def _noisy(case: Case, noise: float, rng: np.random.Generator) -> Case:
    return replace(
        case, target=case.target + rng.normal(0, noise, case.target.shape), noise=float(noise)
    )


def quantised(values: np.ndarray, truth: Pair) -> np.ndarray:
    """Clip and round to 256 levels over the data range."""
    low, high = truth.limits
    return low + np.rint(truth.in_unit_range(values).clip(0, 1) * 255) * ((high - low) / 255)

"""One axis of a sensor, as matrices. They depend on sizes alone, so they are built in NumPy."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr import pyramid
from guided_sr.resample import WHOLE, Extent, Kernel, Matrix, blur_matrix, inverted, resize_matrix

PSF_REACH = 12
"""In samples: four standard deviations of the widest blur."""

_GAUSSIAN_KIND_BLUR = 0.4
_MIN_GAIN = 0.15  # Near a ratio of 1, the output cannot hold some patterns of samples at all.


class Axis(NamedTuple):
    """`samples` measurements of `pixels` output pixels, which cover an `extent` of them."""

    kind: str
    pixels: int
    samples: int
    extent: Extent = WHOLE

    @property
    def ratio(self) -> float:
        return self.pixels / self.samples / (self.extent[1] - self.extent[0])

    def enlarging(self, kernel: Kernel = "bicubic") -> Matrix:
        """Interpolate, with each sample where it was taken."""
        shift = phase(self.kind, self.pixels / self.samples)
        return resize_matrix(self.samples, self.pixels, kernel, extent=self.extent, shift=shift)


def phase(kind: str, ratio: float) -> float:
    """How far a kind's samples lie before their pixels' centres, in target pixels."""
    return (1 - 1 / ratio) / 2 if kind == "pyramid" else 0.0


@lru_cache(maxsize=64)
def sampling(axis: Axis) -> Matrix:
    """Take the samples. All kinds but `pyramid` allow any ratio and any extent."""
    sizes, extent = (axis.pixels, axis.samples), inverted(axis.extent)
    match axis.kind:
        case "area" | "bicubic":
            return resize_matrix(*sizes, axis.kind, extent=extent)
        case "bilinear":
            return resize_matrix(*sizes, "linear", extent=extent, antialias=False)
        case "gaussian":
            psf = blur_matrix(axis.pixels, _GAUSSIAN_KIND_BLUR * axis.pixels / axis.samples)
            return sampling(axis._replace(kind="area")) @ psf
    matrix = Matrix(np.eye(axis.samples))
    while matrix.shape[1] < axis.pixels:
        matrix = matrix @ pyramid.reduce_matrix(2 * matrix.shape[1])
    return matrix


@lru_cache(maxsize=64)
def right_inverse(axis: Axis) -> Matrix:
    """Interpolate by the one bicubic curve whose `sampling` gives back the samples."""
    round_trip = (sampling(axis) @ axis.enlarging()).toarray()
    if axis.extent == WHOLE and axis.ratio.is_integer():
        inverse = np.linalg.inv(round_trip)
    else:
        left, gains, right = np.linalg.svd(round_trip)
        inverse = right.T * (gains / np.maximum(gains, _MIN_GAIN) ** 2) @ left.T
    return axis.enlarging() @ Matrix(np.where(np.abs(inverse) < 1e-9, 0, inverse))


@lru_cache(maxsize=32)
def shift_responses(axis: Axis, kind: str) -> tuple[np.ndarray, Float[np.ndarray, "shifts n"]]:
    """The gain at each DCT frequency of `right_inverse`, a shift, and sampling by `kind`.

    A PSF is a weighted sum of shifts, so its transfer function is the same sum of these rows. The
    shifts, in samples, are returned first.
    """
    scale, count = math.ceil(axis.ratio - 1e-6), 4 * PSF_REACH + 1
    long = Axis(axis.kind, count * scale, count)
    taps = sampling(long._replace(kind=kind)).toarray()[count // 2]
    shifts = np.arange(-PSF_REACH * scale, PSF_REACH * scale + 1)
    impulses = np.stack([np.roll(taps, shift) for shift in shifts]) @ right_inverse(long)
    angles = np.outer(np.arange(count) - count // 2, np.pi * np.arange(axis.samples) / axis.samples)
    return shifts / scale, (impulses @ np.cos(angles)).astype(np.float32)

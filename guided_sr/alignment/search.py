"""The global search over shift and zoom, and how clearly one answer stands out."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float
from scipy import fft, ndimage

from guided_sr.alignment.edges import Edges
from guided_sr.resample import filter_matrix

MAX_SHIFT = 0.15
"""As a share of the frame."""
ZOOMS = np.exp(np.linspace(-0.125, 0.125, 11))

_RIVAL_DISTANCE = 3


class Match(NamedTuple):
    """The target's point `p` shows in the guide at `zoom * p + shift`, from the frames' centres."""

    zoom: float
    shift: np.ndarray
    """Down and across, as shares of the frame."""
    significance: float
    """The best correlation, in deviations of all correlations."""
    margin: float
    """The best correlation over the best one elsewhere, which is near 1 for a repeating scene."""
    unmoved: float
    """The significance of the best correlation within a step of no motion."""


def search(target: Edges, guide: Edges) -> Match:
    """Correlate the two at every shift, for each of a range of zooms."""
    shape = np.array(target.shape)
    reach = np.ceil(MAX_SHIFT * shape).astype(int) + 1
    padded = [fft.next_fast_len(int(size)) for size in shape + reach]
    target, guide = _whitened(target), _whitened(guide)
    spectra = fft.fft2(_zoomed(guide), padded) * fft.fft2(target, padded).conj()
    rows, columns = (np.arange(-r, r + 1) for r in reach)
    scores = fft.ifft2(spectra).real[:, rows[:, None], columns]

    best, row, column = np.unravel_index(scores.argmax(), scores.shape)
    # An edge that lies off-centre matches at many zooms, each with its own shift. That ridge is
    # one answer, so a rival must be a peak of its own.
    envelope = scores.max(axis=0)
    peaks = envelope == ndimage.maximum_filter(envelope, 3)
    peaks &= np.hypot(rows[:, None] - rows[row], columns - columns[column]) > _RIVAL_DISTANCE
    height, deviation = float(envelope.max()), float(scores.std()) + 1e-12
    near_rest = scores[tuple(slice(size // 2 - 1, size // 2 + 2) for size in scores.shape)]
    return Match(
        float(ZOOMS[best]),
        ZOOMS[best] * np.array([rows[row], columns[column]]) / shape,
        significance=height / deviation,
        margin=height / (float(envelope[peaks].max(initial=0)) + 1e-12),
        unmoved=float(near_rest.max()) / deviation,
    )


def _whitened(field: Edges) -> Edges:
    """Flatten the spectrum, or long straight edges would match in any two pictures of a street."""
    spectrum = fft.fft2(field)
    amplitude = np.sqrt(ndimage.gaussian_filter(np.abs(spectrum) ** 2, 1, mode="wrap"))
    return fft.ifft2(spectrum / (amplitude + 0.3 * amplitude.mean() + 1e-12))


def _zoomed(field: Edges) -> Complex[np.ndarray, "zooms h w"]:
    rows, columns = map(_zoom_matrices, field.shape)
    real, imaginary = (rows @ part.copy() @ columns.mT for part in (field.real, field.imag))
    return real + 1j * imaginary


@lru_cache(maxsize=8)
def _zoom_matrices(size: int) -> Float[np.ndarray, "zooms size size"]:
    def matrix(zoom: float) -> np.ndarray:
        centres = (np.arange(size) - (size - 1) / 2) * zoom + (size - 1) / 2
        inside = np.abs(centres - (size - 1) / 2) < size / 2
        blur = filter_matrix(size, centres, lambda x: np.exp(-1.5 * x**2), 2)
        return blur.toarray() * inside[:, None]

    return np.array([matrix(zoom) for zoom in ZOOMS], np.float32)

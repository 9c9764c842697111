"""Improve a motion that is already right to within a few pixels."""

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize

from guided_sr.alignment.edges import Edges
from guided_sr.alignment.motion import Motion, centres
from guided_sr.resample import resize_matrix

_REACH = 4
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_BLOCKS_ACROSS = 16
_PARALLAX_LENGTH = 0.12  # Of the width: how far parallax stays alike.
_STIFFNESS = 0.003
_WIDTHS = (1.2, 0.6)  # The correlations are smoothed less and less, to step over small peaks.


def refine(target: Edges, moved: Edges, motion: Motion, *, parallax: bool) -> Motion:
    """Return the motion that best matches blocks of the target with the guide, `moved` by `motion`.

    It maximises the blocks' summed correlation. Parallax has a Gaussian-process prior, so it stays
    near zero wherever the two images share no edges.
    """
    height, width = target.shape
    grid = (max(round(_BLOCKS_ACROSS * height / width), 2), _BLOCKS_ACROSS)
    volume = _correlations(target, moved, grid)
    volume /= np.maximum(volume.max(axis=(1, 2)), 0).sum() + 1e-12
    down, across = centres(grid)
    points = np.ravel(across + 1j * down[:, None] * (height / width) / (grid[0] / grid[1]))
    basis = np.column_stack([np.ones(len(points)), 3 * points])
    if parallax:
        bumps = np.exp(-(np.abs(points[:, None] - points) ** 2) / _PARALLAX_LENGTH**2)
        basis = np.column_stack([basis, bumps / np.linalg.norm(bumps, axis=1).mean()])
    stiffness = np.where(np.arange(basis.shape[1]) < 2, 1e-4, _STIFFNESS)

    def cost(flat: np.ndarray, smoothing: float) -> tuple[float, np.ndarray]:
        weights = flat.view(complex)
        score, slope = _interpolated(volume, basis @ weights, smoothing)
        gradient = 2 * stiffness * weights - (slope.conj() @ basis).conj()
        return stiffness @ np.abs(weights) ** 2 - score, gradient.view(float)

    flat = np.zeros(2 * basis.shape[1])
    for smoothing in _WIDTHS:
        options = {"maxiter": 15, "ftol": 1e-4}
        flat = optimize.minimize(cost, flat, (smoothing,), "L-BFGS-B", jac=True, options=options).x
    weights = flat.view(complex) * motion.linear / width
    return Motion(
        motion.linear + 3 * weights[1],
        motion.shift + weights[0],
        (basis[:, 2:] @ weights[2:]).reshape(grid),
    )


def _correlations(
    target: Edges, moved: Edges, grid: tuple[int, int]
) -> Float[np.ndarray, "blocks down across"]:
    """Each block's correlation at every small offset."""
    rows, columns = (
        resize_matrix(size, blocks, "area").toarray().astype(np.float32)
        for size, blocks in zip(target.shape, grid, strict=True)
    )
    own = np.stack([target.real, target.imag])
    padded = np.pad([moved.real, moved.imag], ((0, 0), (_REACH, _REACH), (_REACH, _REACH)))
    shifted = sliding_window_view(padded, target.shape, axis=(1, 2))
    sums = [
        rows @ (own[0] * shifted[0, down] + own[1] * shifted[1, down]) @ columns.T
        for down in range(len(_OFFSETS))
    ]
    return np.reshape(sums, (len(_OFFSETS), len(_OFFSETS), -1)).transpose(2, 0, 1).astype(float)


def _interpolated(
    volume: np.ndarray, offsets: np.ndarray, smoothing: float
) -> tuple[float, np.ndarray]:
    """The summed correlation at each block's complex offset, and its slope for each block."""
    distances = (_OFFSETS - np.stack([offsets.imag, offsets.real])[..., None]) / smoothing
    down, across = bells = np.exp(-0.5 * distances**2) / (smoothing * np.sqrt(2 * np.pi))
    down_slope, across_slope = bells * distances / smoothing
    by_row = np.einsum("bda,ba->bd", volume, across)
    by_column = np.einsum("bda,bd->ba", volume, down)
    slope = (by_column * across_slope).sum(axis=1) + 1j * (by_row * down_slope).sum(axis=1)
    return float((by_row * down).sum()), slope

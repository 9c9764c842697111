"""A grid of pixels: its size, and where it lies on a map or on another image."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

Shape = tuple[int, int]
Window = tuple[slice, slice]
Extent = tuple[float, float]
"""Where one grid starts and ends along an axis, as shares of another."""


class Grid(NamedTuple):
    """Pixels are areas. With the default transform, the unit of length is the pixel itself."""

    shape: Shape
    transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)
    """`(a, b, c, d, e, f)`: column `i` and row `j` start at `(a i + b j + c, d i + e j + f)`."""
    crs: str = ""
    """As well-known text, or empty if there is none."""

    @property
    def matrix(self) -> Float[np.ndarray, "3 3"]:
        return np.vstack([np.reshape(self.transform, (2, 3)), [0, 0, 1]])

    @property
    def whole(self) -> Window:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    def window(self, window: Window) -> "Grid":
        """Return some of the rows and columns. They may lie beyond the edges."""
        rows, columns = window
        shape = rows.stop - rows.start, columns.stop - columns.start
        return self._mapped(shape, [[1, 0, columns.start], [0, 1, rows.start]])

    def resized(self, shape: tuple[int, ...]) -> "Grid":
        """Return the same area, divided into another number of pixels."""
        down, across = np.divide(self.shape, shape[:2])
        return self._mapped((shape[0], shape[1]), [[across, 0, 0], [0, down, 0]])

    def subdivided(self, scale: int) -> "Grid":
        return self.resized((scale * self.shape[0], scale * self.shape[1]))

    def blocks(self, shape: Shape) -> list[Window]:
        """Cover the grid, row by row, with windows of at most a shape."""
        rows, columns = (
            [slice(*ends) for ends in itertools.pairwise([*range(0, size, side), size])]
            for size, side in zip(self.shape, shape, strict=True)
        )
        return list(itertools.product(rows, columns))

    def padded(self, window: Window, margin: int) -> Window:
        """Widen a window by a margin, and cut it to the grid."""
        rows, columns = (
            slice(max(part.start - margin, 0), min(part.stop + margin, size))
            for part, size in zip(window, self.shape, strict=True)
        )
        return rows, columns

    def same_pixels(self, other: "Grid") -> bool:
        return self.shape == other.shape and self.within(other) == ((0, 1), (0, 1))

    def nearest_in(self, other: "Grid") -> tuple[np.ndarray, ...]:
        """Index the pixels of a parallel grid in which the centres of this one's lie."""
        axes = zip(self.within(other), self.shape, other.shape, strict=True)
        centres = (n * (a + (np.arange(m) + 0.5) * (b - a) / m) for (a, b), m, n in axes)
        return np.ix_(
            *(
                np.clip(x + 1e-6, 0, n - 1).astype(int)
                for x, n in zip(centres, other.shape, strict=True)
            )
        )

    def within(self, outer: "Grid") -> tuple[Extent, Extent]:
        """Return where this grid lies, down and across, on one whose axes are parallel to its."""
        (across, _, left), (_, down, top), _ = np.linalg.solve(outer.matrix, self.matrix)

        def extent(start: float, step: float, axis: int) -> Extent:
            end, size = start + step * self.shape[axis], outer.shape[axis]
            # Transforms are seldom exact, and a grid that fits should need no resampling.
            fits = math.isclose(start, 0, abs_tol=1e-3) and math.isclose(end, size, abs_tol=1e-3)
            return (0.0, 1.0) if fits else (float(start / size), float(end / size))

        return extent(top, down, 0), extent(left, across, 1)

    def centred_in(self, other: "Grid") -> Window:
        """Return the rows and columns whose centres lie within a parallel grid."""
        edges = np.multiply(other.within(self), np.reshape(self.shape, (2, 1)))
        rows, columns = (slice(*ends) for ends in np.ceil(edges - 0.5 - 1e-6).astype(int).tolist())
        return rows, columns

    def under(self, other: "Grid", margin: int = 0) -> Window:
        """`centred_in`, widened by a margin and cut to this grid."""
        return self.padded(self.centred_in(other), margin)

    def parallel_to(self, other: "Grid") -> bool:
        """Whether the axes of two grids in one coordinate system run the same ways."""
        (across, skew, _), (shear, down, _), _ = np.linalg.solve(other.matrix, self.matrix)
        return bool(max(abs(skew), abs(shear)) <= 1e-9 and min(across, down) > 0)

    def _mapped(self, shape: Shape, rows: list[list[float]]) -> "Grid":
        matrix = self.matrix @ [*rows, [0, 0, 1]]
        return Grid(shape, tuple(matrix[:2].ravel().tolist()), self.crs)


def relative(window: Window, outer: Window) -> Window:
    """Where a window lies within a wider one."""
    rows, columns = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(window, outer, strict=True)
    )
    return rows, columns


def overlap(window: Window, other: Window) -> Window:
    """What two windows share, which may be no pixel."""
    rows, columns = (
        slice(start := max(a.start, b.start), max(min(a.stop, b.stop), start))
        for a, b in zip(window, other, strict=True)
    )
    return rows, columns

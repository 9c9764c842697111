"""Where each point of the target shows in the guide."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from guided_sr.resample import resize_matrix


@dataclass(frozen=True, eq=False)
class Motion:
    """A similarity and a smooth parallax, at any resolution.

    Points are complex numbers, `across + 1j * down`, from an image's centre in units of its width.
    The target's point `p` shows in the guide at `linear * p + shift + parallax(p)`.
    """

    linear: complex = 1
    """The zoom is its modulus, and the rotation its argument."""
    shift: complex = 0
    parallax: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), complex))
    """A coarse image that covers the frame."""

    def __call__(self, shape: tuple[int, int]) -> np.ndarray:
        """Map the centre of each pixel of a frame of this shape."""
        return np.matmul(*self._factors(shape))

    def after(self, other: "Motion") -> "Motion":
        """Return the motion that applies `other` and then this one, which has no parallax."""
        linear = self.linear
        return Motion(
            linear * other.linear, linear * other.shift + self.shift, linear * other.parallax
        )

    def pixels(
        self, shape: tuple[int, int], guide: tuple[int, ...] | None = None
    ) -> Float[np.ndarray, "2 h w"]:
        """The same as rows and columns of a guide, with its first pixel's centre at zero."""
        height, width = (guide or shape)[:2]
        by_row, by_column = self._factors(shape)
        by_row *= width
        by_row[:, 0] += complex(width - 1, height - 1) / 2
        return np.stack([by_row.imag, by_row.real]) @ by_column

    def distance(self, other: "Motion", aspect: float) -> float:
        """The mean distance from `other`, in widths of a frame whose height is `aspect` widths."""
        shape = (max(round(32 * aspect), 1), 32)
        return float(np.abs(self(shape) - other(shape)).mean() / abs(other.linear))

    def _factors(self, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """A complex and a real matrix whose product is the map. The first term is a constant."""
        rows, columns = (
            resize_matrix(size, new, "linear").toarray()
            for size, new in zip(self.parallax.shape, shape, strict=True)
        )
        down, across = centres(shape)
        offset, slope = 1j * self.linear * down + self.shift, np.full(len(down), self.linear)
        return (
            np.column_stack([offset, slope, rows @ self.parallax]).astype(np.complex64),
            np.vstack([np.ones(len(across)), across, columns.T], dtype=np.float32),
        )


def centres(shape: tuple[int, int]) -> list[np.ndarray]:
    """Where the centres of a frame's rows lie, and those of its columns."""
    return [(np.arange(size) - (size - 1) / 2) / shape[1] for size in shape]

"""Where each point of the target shows in the guide."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from guided_sr.resample import resize_matrix


@dataclass(frozen=True, eq=False)
class Motion:
    """A similarity and a smooth parallax, at any resolution.

    Points are complex numbers, `across + 1j * down`, from the frame's centre in units of its width.
    The target's point `p` shows in the guide at `linear * p + shift + parallax(p)`.
    """

    linear: complex = 1
    """The zoom is its modulus, and the rotation its argument."""
    shift: complex = 0
    parallax: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), complex))
    """A coarse image that covers the frame."""

    def __call__(self, shape: tuple[int, int]) -> np.ndarray:
        """Map the centre of each pixel of a frame of this shape."""
        rows, columns = (
            resize_matrix(size, new, "linear").astype(np.float32)
            for size, new in zip(self.parallax.shape, shape, strict=True)
        )
        parallax = rows @ self.parallax.astype(np.complex64) @ columns.T
        return complex(self.linear) * centres(shape) + complex(self.shift) + parallax

    def pixels(self, shape: tuple[int, int]) -> Float[np.ndarray, "2 h w"]:
        """The same as rows and columns of the guide, with the first pixel's centre at zero."""
        points = self(shape) * shape[1]
        return np.stack([points.imag + (shape[0] - 1) / 2, points.real + (shape[1] - 1) / 2])

    def distance(self, shape: tuple[int, int]) -> float:
        """How far it moves the pixels of a frame of this shape, on average."""
        coarse = (max(round(32 * shape[0] / shape[1]), 1), 32)
        return float(np.abs(self(coarse) - centres(coarse)).mean() * shape[1])


def centres(shape: tuple[int, int]) -> np.ndarray:
    """The points at the centres of a frame's pixels."""
    down, across = (
        (np.arange(size, dtype=np.float32) - (size - 1) / 2) / shape[1] for size in shape
    )
    return across + 1j * down[:, None]

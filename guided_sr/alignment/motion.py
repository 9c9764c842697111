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
        rows, columns = (
            resize_matrix(size, new, "linear").toarray().astype(np.float32)
            for size, new in zip(self.parallax.shape, shape, strict=True)
        )
        parallax = rows @ self.parallax.astype(np.complex64) @ columns.T
        return complex(self.linear) * centres(shape) + complex(self.shift) + parallax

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
        points = self(shape) * width
        return np.stack([points.imag + (height - 1) / 2, points.real + (width - 1) / 2])

    def distance(self, other: "Motion", aspect: float) -> float:
        """The mean distance from `other`, in widths of a frame whose height is `aspect` widths."""
        shape = (max(round(32 * aspect), 1), 32)
        return float(np.abs(self(shape) - other(shape)).mean() / abs(other.linear))


def centres(shape: tuple[int, int]) -> np.ndarray:
    """The points at the centres of a frame's pixels."""
    down, across = (
        (np.arange(size, dtype=np.float32) - (size - 1) / 2) / shape[1] for size in shape
    )
    return across + 1j * down[:, None]

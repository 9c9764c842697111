"""Products with a banded matrix, as one batch of small dense products along its band."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int
from scipy import sparse

from guided_sr._xla.fusion import barrier

_BLOCK_SIDE = 32
_WHOLE_SIDE = 128  # A smaller matrix is one block, since cutting the image would cost more.


class Band(NamedTuple):
    """Where a matrix's blocks lie. They have one shape, and each starts below the one before."""

    shape: tuple[int, int]
    """The matrix's outputs and inputs."""
    rows: int
    columns: int
    starts: Int[np.ndarray, " blocks"]
    """Each block's first column."""

    @classmethod
    def whole(cls, outputs: int, inputs: int) -> "Band":
        """One block."""
        return cls((outputs, inputs), outputs, inputs, np.zeros(1, int))

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Band":
        """The narrowest blocks that hold all of a matrix's entries."""
        outputs, inputs = matrix.shape
        side = math.sqrt(outputs * inputs)
        if side <= _WHOLE_SIDE:
            return cls.whole(outputs, inputs)
        rows = math.ceil(outputs * _BLOCK_SIDE / side)
        used = np.split(matrix.indices, matrix.indptr[rows:-1:rows])
        starts = np.array([block.min(initial=inputs - 1) for block in used])
        columns = int(max([block.max(initial=0) for block in used] - starts)) + 1
        return cls(matrix.shape, rows, columns, np.minimum(starts, inputs - columns))

    def widened(self, margin: int) -> "Band":
        """Take in more columns on both sides, within the matrix."""
        columns = min(self.columns + 2 * margin, self.shape[1])
        starts = np.clip(self.starts - margin, 0, self.shape[1] - columns)
        return self._replace(columns=columns, starts=starts)

    @property
    def inputs(self) -> Int[np.ndarray, "blocks columns"]:
        """The columns of each block."""
        return self.starts[:, None] + np.arange(self.columns)

    def blocks(self, matrix: sparse.csr_array) -> Float[np.ndarray, "blocks rows columns"]:
        """Cut the blocks out of a matrix. The last is filled up with zeros."""
        entries = matrix.tocoo()
        block, row = np.divmod(entries.row, self.rows)
        blocks = np.zeros((len(self.starts), self.rows, self.columns))
        np.add.at(blocks, (block, row, entries.col - self.starts[block]), entries.data)
        return blocks


class Banded(NamedTuple):
    """A banded matrix, whose blocks may be traced and may differ over a batch."""

    band: Band
    blocks: Float[Any, "*batch blocks rows columns"]

    @classmethod
    def of(cls, matrix: "sparse.csr_array | np.ndarray | Banded") -> "Banded":
        """Cut a sparse matrix into blocks. A dense one is a single block."""
        if isinstance(matrix, Banded):
            return matrix
        if isinstance(matrix, np.ndarray):
            return cls(Band.whole(*matrix.shape), matrix[None])
        band = Band.of(matrix)
        return cls(band, band.blocks(matrix))

    def down(self, planes: Float[Array, "*batch h w"]) -> Float[Array, "*batch outputs w"]:
        """Multiply each column of each plane."""
        parts = self._parts(planes, -2)
        # As a batch of products, this needs no transposition.
        shape = (*parts.shape[:-2], *self.blocks.shape[-2:])
        products = _product(jnp.broadcast_to(self.blocks.astype(planes.dtype), shape), parts)
        joined = products.reshape(*planes.shape[:-2], -1, planes.shape[-1])
        return joined[..., : self.band.shape[0], :]

    def across(self, planes: Float[Array, "*batch h w"]) -> Float[Array, "*batch h outputs"]:
        """Multiply each row of each plane."""
        blocks = self.blocks.astype(planes.dtype).mT
        blocks = blocks.reshape((1,) * (planes.ndim + 1 - blocks.ndim) + blocks.shape)
        parts = jnp.moveaxis(self._parts(planes, -1), -2, 0)
        products = _product(parts, jnp.moveaxis(blocks, -3, 0))
        joined = jnp.moveaxis(products, 0, -2).reshape(*planes.shape[:-1], -1)
        return joined[..., : self.band.shape[0]]

    def _parts(self, planes: Array, axis: int) -> Array:
        """Replace an axis with two: the blocks, and each one's inputs."""
        if self.band.inputs.shape == (1, planes.shape[axis]):
            return jnp.expand_dims(planes, axis - 1)
        return jnp.take(barrier(planes), self.band.inputs, axis, mode="clip")


def _product(left: Array, right: Array) -> Array:
    return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)

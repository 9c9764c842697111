"""Tell an alpha band from a band of data that was tagged as one."""

from collections.abc import Iterable

import numpy as np


def opaque_level(chunks: Iterable[np.ndarray], dtype: np.dtype) -> float | None:
    """Return the value that means opaque, or None if the band holds data.

    GDAL and tifffile tag the last of any four bands as alpha unless they are told otherwise. A real
    one is opaque or transparent, apart from a feathered edge.
    """
    levels: list[float] = [
        255,
        4095,
        32767,
        65535,
        np.iinfo(dtype).max if dtype.kind in "iu" else 1,
    ]
    counts, peak, zeros, size = np.zeros(len(levels), int), 0.0, 0, 0
    for chunk in chunks:
        counts += [np.count_nonzero(chunk == level) for level in levels]
        peak = max(peak, float(np.fmax.reduce(chunk, axis=None, initial=0)))
        zeros += int(np.count_nonzero(~(chunk > 0)))
        size += chunk.size
    if peak not in levels:
        return None
    opaque = counts[levels.index(peak)]
    partial = size - zeros - opaque
    return peak if not partial or (zeros and opaque > partial) else None

"""A dask array's chunks, of any sizes, as images that tasks read by window."""

import itertools
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask import delayed
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.io.coordinates import footprint, full_turn
from guided_sr.sensor.grid import Grid, Window, overlap, relative

WARP_REACH = 5
"""What `warping.onto` reads beyond an area, in pixels of either grid."""


class Chunks:
    """One reading of an image whose `read` returns dask arrays.

    A reading that starts `after` some tasks computes its chunks anew. If readings shared them, the
    scheduler would hold the whole image from the first to the last.
    """

    def __init__(self, image: Image, after: Any = None) -> None:
        (array,) = dask.optimize(da.asarray(image.whole()).rechunk({2: -1}))
        edges = (itertools.pairwise(itertools.accumulate(x, initial=0)) for x in array.chunks[:2])
        windows: Any = itertools.product(*([slice(*ends) for ends in axis] for axis in edges))
        chunks = array.to_delayed(optimize_graph=False).ravel().tolist()
        chunks = chunks if after is None else _again(array, chunks, delayed(_gate)(after))
        self._image, self._chunks = (
            (image.grid, image.bands),
            list(zip(windows, chunks, strict=True)),
        )

    def around(self, area: Grid | Delayed) -> Delayed:
        """A task that gives the image, with only what covers an area at hand."""
        covering, chunks = partial(_covering, self._image[0]), self._chunks
        if isinstance(area, Delayed):
            window = delayed(covering)(area)
        else:
            window = covering(area)
            shares = (overlap(place, window) for place, _ in chunks)
            touching = (all(part.stop > part.start for part in share) for share in shares)
            chunks = list(itertools.compress(chunks, touching))
        pieces = [delayed(partial(_crop, place))(chunk, window) for place, chunk in chunks]
        return delayed(partial(_assemble, *self._image))(window, *pieces)


def _again(array: da.Array, chunks: list[Delayed], gate: Any) -> list[Delayed]:
    """Copy the tasks behind an array, so that they wait for a gate. Data and futures are shared.

    This is `dask.graph_manipulation.bind`, which does not follow the references in a `Task`.
    """
    name, graph = f"{array.name}-{gate.key}", dict(array.dask)
    tasks = {key: node for key, node in graph.items() if isinstance(node, Task | Alias)}
    keys: dict[Any, Any] = {key: (name, index) for index, key in enumerate(tasks)}
    copies = {
        keys[key]: node.substitute(keys, keys[key])
        if node.dependencies & keys.keys()
        else Task(keys[key], _second, TaskRef(gate.key), node)
        for key, node in tasks.items()
    }
    layers = HighLevelGraph.from_collections(name, graph | copies, dependencies=[gate])
    return [Delayed(keys.get(chunk.key, chunk.key), layers, layer=name) for chunk in chunks]


def _gate(_: Any) -> None:
    """It holds nothing, so it costs nothing to send."""


def _second(_: None, value: Any) -> Any:
    return value


def _covering(grid: Grid, area: Grid) -> Window:
    ends = np.floor(np.nan_to_num(footprint(area, grid))).astype(int).tolist()
    columns, rows = (slice(first - WARP_REACH, last + WARP_REACH + 1) for first, last in ends)
    if full_turn(grid.crs) and not 0 <= columns.start < columns.stop <= grid.shape[1]:
        columns = grid.whole[1]  # A map of the whole world goes on at its other side.
    return overlap((rows, columns), grid.whole)


def _crop(place: Window, chunk: Pixels, window: Window) -> tuple[Window, Pixels]:
    share = overlap(place, window)
    return share, chunk[relative(share, place)].copy()  # A view would keep the chunk alive.


def _assemble(grid: Grid, bands: int, window: Window, *pieces: tuple[Window, Pixels]) -> Image:
    dtype = pieces[0][1].dtype if pieces else np.float32
    return Image.at(grid, window, gather((x for x in pieces if x[1].size), window, bands, dtype))

"""A dask array's chunks, of any sizes, as images that tasks read by window."""

import itertools
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from guided_sr.inference.image import Image, Pixels, gather
from guided_sr.io.coordinates import footprint, full_turn
from guided_sr.sensor.grid import Grid, Window, overlap, relative

WARP_REACH = 5
"""What `warping.onto` reads beyond an area, in pixels of either grid."""

_FEW = 9  # A chunk and its neighbours.


class Graph:
    """Tasks that are added one by one."""

    def __init__(self) -> None:
        self.tasks: dict[Any, Any] = {}
        self._name = uuid4().hex

    def add(self, name: str, function: Callable, *arguments: Any) -> TaskRef:
        key = f"{name}-{self._name}", len(self.tasks)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def array(self, blocks: list[Task], chunks: tuple[tuple[int, ...], ...]) -> da.Array:
        """The float32 array of which each of these tasks gives a chunk, row by row."""
        name = f"upscale-{uuid4().hex}"
        keys = ((name, *place) for place in np.ndindex(*map(len, chunks)))
        own = {key: block.substitute({}, key) for key, block in zip(keys, blocks, strict=True)}
        layers = HighLevelGraph.from_collections(name, self.tasks | own)
        return da.Array(layers, name, chunks, np.float32)


class Chunks:
    """An image whose `read` returns dask arrays.

    If it is `streamed`, each task computes for itself the chunks that it reads. Were they shared,
    the scheduler would hold the whole image from its survey until its last window.
    """

    def __init__(self, graph: Graph, image: Image, *, streamed: bool) -> None:
        (array,) = dask.optimize(da.asarray(image.whole()).rechunk({2: -1}))
        self._graph, self._grid, self._bands = graph, image.grid, image.bands
        graph.tasks.update(tasks := dict(array.dask))
        own = {key: node for key, node in tasks.items() if isinstance(node, Task | Alias)}
        # Data and futures stay shared, and so does what many chunks need, such as a global mean.
        uses = Counter(key for node in own.values() for key in node.dependencies)
        private = streamed and array.npartitions > _FEW
        own = {key: node for key, node in own.items() if private and uses[key] <= _FEW}
        edges = (itertools.pairwise(itertools.accumulate(x, initial=0)) for x in array.chunks[:2])
        places: Any = itertools.product(*([slice(*ends) for ends in axis] for axis in edges))
        keys = ((array.name, *place) for place in np.ndindex(array.numblocks))
        self._chunks = list(zip(places, (_inlined(key, own) for key in keys), strict=True))

    def around(self, area: Grid | TaskRef) -> Task:
        """An argument for a task: the image, with only what covers an area at hand."""
        covering = partial(_covering, self._grid)
        if isinstance(area, TaskRef):
            window: Any = self._graph.add("window", covering, area)
            pieces: list[Any] = [self._graph.add("crop", _crop, *x, window) for x in self._chunks]
        else:
            window = covering(area)
            touching = (x for x in self._chunks if _any_pixel(overlap(x[0], window)))
            pieces = [Task(None, _crop, *x, window) for x in touching]
        return Task(None, _assemble, self._grid, self._bands, window, *pieces)


def _inlined(key: Any, own: dict[Any, Any]) -> Any:
    """One task that does all of a key's `own` work, or a reference if it has none."""
    needed, waiting = {}, [key]
    while waiting:
        if (next_key := waiting.pop()) in own and next_key not in needed:
            needed[next_key] = own[next_key]
            waiting += own[next_key].dependencies
    return Task.fuse(*needed.values()) if needed else TaskRef(key)


def _any_pixel(window: Window) -> bool:
    return all(part.stop > part.start for part in window)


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

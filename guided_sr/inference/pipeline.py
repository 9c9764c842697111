"""Compute windows on other threads, while the caller's reads the next and writes the last."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import jax

from guided_sr.inference.image import Pixels

_THREADS = 2  # Many of a network's steps use one core, so a second window takes the idle ones.


def in_order(tasks: Iterable[Callable[[], Pixels]], *, alone: bool) -> Iterator[Pixels]:
    """Yield each task's result. Tasks are drawn only just before they are needed.

    A task that is `alone` runs on the caller's thread.
    """
    if alone:
        yield from (task() for task in tasks)
        return
    device = jax.config.values["jax_default_device"]  # Each thread has its own.

    def run(task: Callable[[], Pixels]) -> Pixels:
        with jax.default_device(device):
            return task()

    with ThreadPoolExecutor(_THREADS) as pool:
        running: deque[Future] = deque()
        for task in tasks:
            running.append(pool.submit(run, task))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

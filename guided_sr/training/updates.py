"""Keeps the devices fed with batches, and watches what comes back."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from guided_sr.data.patches import Batch
from guided_sr.errors import DivergedError
from guided_sr.training.run import Run
from guided_sr.training.step import TrainState

_ACCELERATOR_STEPS = 10


class Update(NamedTuple):
    """The outcome of one dispatch."""

    step: int
    state: TrainState
    metrics: dict[str, np.ndarray]
    """A value for each of the dispatch's steps."""
    starved: float
    """At most this many seconds, the devices stood idle for want of the next batches."""


def updates(run: Run, start: int, state: TrainState) -> Iterator[Update]:
    """Yield each dispatch's outcome, once it is known to be finite."""
    feed = _feed(run, start)
    step, batches = start, next(feed, None)
    while batches:
        state, metrics = run.dispatch(state, batches)
        step, clock = step + len(batches), time.perf_counter()
        batches = next(feed, None)  # Fetched and placed while the devices work.
        starved = (time.perf_counter() - clock) * metrics["pixel"].is_ready()  # type: ignore[attr-defined]
        values = jax.tree.map(np.atleast_1d, jax.device_get(metrics))
        if broken := np.count_nonzero(~np.isfinite(sum(values.values()))):
            raise DivergedError(
                f"The loss or its gradient is not finite at step {step + 1 - broken}. The last "
                "good checkpoint is kept. Lower optimizer.learning_rate, or check the data."
            )
        yield Update(step, state, values, starved)


def _feed(run: Run, start: int) -> Iterator[list[Batch]]:
    """Group the batches so that no dispatch runs past a step that is logged, scored or saved."""
    config = run.config
    asked = config.steps_per_dispatch or (
        1 if jax.default_backend() == "cpu" else _ACCELERATOR_STEPS
    )
    size = math.gcd(asked, config.log_every, config.validate_every, config.checkpoint_every)
    share = jax.process_index(), jax.process_count()
    batches = run.sampler.batches(start, config.steps, *share, workers=config.data.workers)
    step = start
    while step < config.steps:
        count = size if step % size == 0 and step + size <= config.steps else 1
        yield [run.place(batch) for batch in itertools.islice(batches, count)]
        step += count

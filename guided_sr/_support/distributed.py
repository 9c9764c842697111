"""Share independent jobs among a host's devices, and among the processes of `jax.distributed`."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from guided_sr.errors import GuidedSRError, InputError


def is_primary() -> bool:
    """Whether this is the one process that prints results and writes shared files."""
    return jax.process_index() == 0


def own_share[Job](jobs: Sequence[Job]) -> Sequence[Job]:
    """Return the jobs that fall to this process."""
    return jobs[jax.process_index() :: jax.process_count()]


def map_devices[Job, Outcome](
    work: Callable[[Job], Outcome], jobs: Sequence[Job]
) -> Iterator[Outcome]:
    """Yield the outcomes in order, from a thread for each of this process's devices."""
    if jax.local_device_count() == 1:
        yield from map(work, jobs)
        return
    free: SimpleQueue = SimpleQueue()
    for device in jax.local_devices():
        free.put(device)

    def run(job: Job) -> Outcome:
        try:
            with jax.default_device(device := free.get()):
                return work(job)
        finally:
            free.put(device)

    with ThreadPoolExecutor(jax.local_device_count()) as pool:
        yield from pool.map(run, jobs)


def map_all_hosts[Job, Outcome](
    work: Callable[[Job], Outcome], jobs: Sequence[Job]
) -> list[Outcome]:
    """Share the jobs among all processes, and give each all the outcomes, or the first error."""
    if jax.process_count() == 1:
        return list(map_devices(work, jobs))
    outcomes, complaint = [], ""
    try:
        outcomes = list(map_devices(work, own_share(jobs)))
    except GuidedSRError as error:  # Raised at once, it would leave the others waiting.
        complaint = str(error)
    shares, complaints = zip(*all_gather([outcomes, complaint]), strict=True)
    if any(complaints):
        raise InputError(next(filter(None, complaints)))
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(jobs))]


def all_gather(value: Any) -> list[Any]:
    """Return every process's `value`, which JSON must be able to hold. All of them must call it."""
    if jax.process_count() == 1:
        return [value]
    text = json.dumps(value).encode()
    longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
    texts = multihost_utils.process_allgather(np.frombuffer(text.ljust(longest), np.uint8))
    return [json.loads(row.tobytes()) for row in texts]

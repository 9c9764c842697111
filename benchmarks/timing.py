"""Clocks and memory gauges."""

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

Work = Callable[[], Any]


def race(contenders: Sequence[Work], rounds: int) -> np.ndarray:
    """Return each contender's seconds in each round. They take turns, after one to warm up."""
    seconds = np.empty((1 + rounds, len(contenders)))
    for turn, index in np.ndindex(seconds.shape):
        time.sleep(0.05)  # Lets the last contender's threads stop spinning.
        start = time.perf_counter()
        jax.block_until_ready(contenders[index]())
        seconds[turn, index] = time.perf_counter() - start
    return seconds[1:].T


def spread(seconds: np.ndarray) -> str:
    """Give the median, the least and the most, in milliseconds."""
    low, median, high = 1000 * np.percentile(seconds, [0, 50, 100])
    digits = int(median < 10)
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def peak_mebibytes(work: Work) -> str:
    """How far the process's resident memory rises during the work. It needs Linux."""

    def gauge(name: str) -> int:
        return int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = gauge("VmRSS")
    jax.block_until_ready(work())
    return f"{(gauge('VmHWM') - before) / 1024:.0f}"


@cache
def matrix_rate() -> float:
    """This machine's floating-point operations a second, in a large matrix product."""
    side = 2048
    matrix, product = jax.numpy.ones((side, side)), jax.jit(lambda x: x @ x)
    return 2 * side**3 / race([lambda: product(matrix)], 9).min()

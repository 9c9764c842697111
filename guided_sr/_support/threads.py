"""Keeps BLAS on one thread while many small products run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)
_limiting = threading.RLock()  # Two threads at once would restore each other's limit.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The products are tiny, and idle threads spin on the cores that other work needs."""
    with _limiting, _pools().limit(limits=1, user_api="blas"):
        yield

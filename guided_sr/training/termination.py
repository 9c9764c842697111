"""Lets a run finish its step when a scheduler asks it to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from guided_sr._support import distributed

EXIT_STATUS = 128 + signal.SIGTERM


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Hold SIGTERM back, and yield a test of whether any process has had one."""
    asked = threading.Event()

    def agreed() -> bool:
        return any(distributed.all_gather(asked.is_set()))

    if threading.current_thread() is not threading.main_thread():  # It gets no signals.
        yield agreed
        return
    before = signal.signal(signal.SIGTERM, lambda *_: asked.set())
    try:
        yield agreed
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)

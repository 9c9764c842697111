"""Locks between commands. The system releases one when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(lock: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock file and then remove it. Without `wait`, one that is held is a `TimeoutError`."""
    from filelock import FileLock  # It is slow to import.

    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows, releasing it removes it.
                lock.unlink()

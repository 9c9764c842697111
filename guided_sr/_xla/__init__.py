"""Workarounds for XLA's CPU back end. They change the speed of a result, and not its value."""

import os


def plain() -> bool:
    """Whether `GUIDED_SR_PLAIN_XLA` turns them all off, which leaves plain `lax` operations."""
    return os.environ.get("GUIDED_SR_PLAIN_XLA", "0") not in ("", "0")

"""Where prepared datasets and compiled programs are kept. All of it is safe to delete."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

MAX_COMPILED_BYTES = 2**30


def cache_folder() -> Path:
    """Return `GUIDED_SR_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("GUIDED_SR_CACHE") or platformdirs.user_cache_dir("guided_sr"))


def compiled_folder() -> Path:
    """Return where the commands keep their programs."""
    return cache_folder() / "compiled"


def prune_compiled(limit: int = MAX_COMPILED_BYTES) -> None:
    """Remove the programs that were used longest ago, until the rest fit within `limit` bytes."""
    with suppress(OSError):  # The folder may be absent or read-only, or another command prunes it.
        entries = [(entry.stat(), entry.path) for entry in os.scandir(compiled_folder())]
        entries.sort(key=lambda entry: -max(entry[0].st_atime, entry[0].st_mtime))
        for status, path in entries:
            if (limit := limit - status.st_size) < 0:
                Path(path).unlink(missing_ok=True)


def forget_compiled(program: str) -> None:
    """Remove what JAX keeps under a program's name. It never replaces an entry itself."""
    with suppress(OSError):
        for path in list(compiled_folder().iterdir()):
            if path.name.startswith(f"{program}-"):
                path.unlink(missing_ok=True)

"""Where prepared datasets and compiled programs are kept. All of it is safe to delete."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Return `GUIDED_SR_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("GUIDED_SR_CACHE") or platformdirs.user_cache_dir("guided_sr"))


def compiled_folder() -> Path:
    """Return where the commands keep their programs."""
    return cache_folder() / "compiled"

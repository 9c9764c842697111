"""Process-wide settings, which a command may make and a library must not."""

import argparse
import ctypes
import math
import os
import platform
import re
import warnings
from typing import Any

from guided_sr._support import cache, slurm
from guided_sr.errors import InputError

_BY_HAND = "Give all of --coordinator HOST:PORT, --processes N and --process-id, from 0 to N - 1."
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -3, -4, -8  # From <malloc.h>.
_DAMAGED = "Error reading persistent compilation cache entry for '(.*?)'"


def cache_compilations() -> None:
    """Keep compiled programs between runs, unless the user has chosen a place for them."""
    import jax

    # Only process 0 writes the cache. If it alone found a program there, the others would wait
    # for its share of the tuning for ever.
    if jax.config.values["jax_compilation_cache_dir"] or jax.distributed.is_initialized():
        return
    jax.config.update("jax_compilation_cache_dir", str(cache.compiled_folder()))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # JAX's own limit would miss the traced programs, and scans the folder for every new entry.
    chosen = jax.config.values["jax_compilation_cache_max_size"]
    cache.prune_compiled(chosen if chosen >= 0 else cache.MAX_COMPILED_BYTES)
    _repair_on_warning()


def _repair_on_warning() -> None:
    """JAX tells of a damaged entry only by a warning, just before it compiles and stores anew."""
    show = warnings.showwarning

    def repair(message: Warning | str, *arguments: Any, **keywords: Any) -> None:
        if damaged := re.match(_DAMAGED, str(message)):
            cache.forget_compiled(damaged[1])
        else:
            show(message, *arguments, **keywords)

    warnings.filterwarnings("always", _DAMAGED)
    warnings.showwarning = repair


def reuse_memory(*, bands: int = 1) -> None:
    """Have glibc keep freed blocks. It would map XLA's scratch space afresh for every window.

    Several `bands` use one large scratch space in turn, which would fragment the heap if kept.
    """
    settings = {_TRIM_THRESHOLD: 2**31 - 1, _MMAP_THRESHOLD: 2**25, _ARENA_MAX: 1}
    if platform.libc_ver()[0] == "glibc":
        for setting in (settings | {_MMAP_MAX: 0 if bands == 1 else 2**16}).items():
            ctypes.CDLL(None).mallopt(*setting)


def split_cpu(batch_size: int) -> None:
    """Make the CPU's cores separate devices, unless the user has chosen their number.

    A patch's convolutions are too small to share among threads, so on one device most cores idle.
    """
    import jax

    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    # Every process must have as many devices as the next, and hosts differ.
    if chosen or jax.config.values["jax_num_cpu_devices"] >= 0 or jax.distributed.is_initialized():
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    devices = max(math.gcd(batch_size, count) for count in range(1, (cores or 1) + 1))
    jax.config.update("jax_num_cpu_devices", devices)


def join_processes(options: argparse.Namespace) -> None:
    """Start `jax.distributed`, only if asked: it opens a port, and may probe for a cluster."""
    by_hand = options.coordinator, options.processes, options.process_id
    if not options.distributed and by_hand == (None, None, None):
        return
    import jax

    if by_hand == (None, None, None):
        devices = slurm.local_device_ids(os.environ)
        try:
            jax.distributed.initialize(local_device_ids=devices)
        except ValueError as error:
            raise InputError(f"--distributed found no cluster ({error}). {_BY_HAND}") from error
    elif None in by_hand or not 0 <= options.process_id < options.processes:
        raise InputError(_BY_HAND)
    else:
        jax.distributed.initialize(
            *by_hand,
            coordinator_bind_address=options.coordinator,
            cluster_detection_method="deactivate",
        )

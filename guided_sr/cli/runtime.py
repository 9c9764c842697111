"""Process-wide JAX settings, which a command may make and a library must not."""

import math
import os

from guided_sr.cache import cache_folder


def cache_compilations() -> None:
    """Keep compiled programs between runs, unless the user has chosen a place for them."""
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def split_cpu(batch_size: int) -> None:
    """Make the CPU's cores separate devices, unless the user has chosen their number.

    A patch's convolutions are too small to share among threads, so on one device most cores idle.
    """
    import jax

    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and jax.config.values["jax_num_cpu_devices"] < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        devices = max(math.gcd(batch_size, count) for count in range(1, (cores or 1) + 1))
        jax.config.update("jax_num_cpu_devices", devices)

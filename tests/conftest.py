import os
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

from guided_sr.cli import main
from guided_sr.data import scenes

# Most of a test's time is LLVM's. Its work pays only on large images, and its last passes never do.
jax.config.update("jax_disable_most_optimizations", True)
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"
)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One for the whole run, or for several, so that nothing is prepared or compiled twice."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    shared = Path(os.environ.get("GUIDED_SR_TEST_CACHE", shared))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GUIDED_SR_CACHE", str(shared / "cache"))
        # In a folder of our choosing, calls take the library's plain `jit`, with no trace cache.
        jax.config.update("jax_compilation_cache_dir", str(shared / "programs"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("GUIDED_SR_DATA"):
        pytest.skip("set GUIDED_SR_DATA to the folder of real images (see docs/data.md)")
    return Path(os.environ["GUIDED_SR_DATA"]).resolve()


@pytest.fixture
def optimised():
    """For a test whose time goes on running its programs, not on compiling them."""
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture
def plain_xla(monkeypatch):
    """For a test whose time goes on compiling: without the CPU's workarounds there is less."""
    monkeypatch.setenv("GUIDED_SR_PLAIN_XLA", "1")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def random(rng):
    return lambda *shape: rng.standard_normal(shape, np.float32)


@pytest.fixture(scope="session")
def pairs_folder(tmp_path_factory):
    """Five 64x64 pairs, with 16-bit targets."""
    root = tmp_path_factory.mktemp("pairs")
    for part in ("target", "guide"):
        (root / part).mkdir()
    for seed in range(5):
        pair = scenes.draw("spectral", seed, size=64)
        target = (pair.target[..., 0] * 65535).astype(np.uint16)
        Image.fromarray(target).save(root / "target" / f"scene{seed}.png")
        Image.fromarray((pair.guide * 255).astype(np.uint8)).save(root / f"guide/scene{seed}.png")
    return root


@pytest.fixture
def command(capsys, monkeypatch):
    """Run `guided-sr` in this process, and return its status and all that it printed."""
    monkeypatch.setattr("guided_sr.cli.runtime.split_cpu", lambda batch_size: None)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run

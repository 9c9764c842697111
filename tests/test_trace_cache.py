"""Programs that are kept between commands, which must save the tracing and never go stale."""

import jax
import numpy as np
import pytest

from guided_sr._support.cache import compiled_folder
from guided_sr._xla import trace_cache
from guided_sr.models.baselines import Bicubic

ONES = np.ones(3, np.float32)


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """Call one function as a new command would, and return its result and whether it was traced."""
    monkeypatch.setenv("GUIDED_SR_CACHE", str(tmp_path))
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(compiled_folder()))

    def call(network, values):
        traces = []
        scaled = trace_cache.jit(lambda network, _, x: traces.append(1) or network.scale * x)
        return scaled(network, "values", values).tolist(), bool(traces)

    yield call
    jax.config.update("jax_compilation_cache_dir", before)


def test_other_values_reuse_a_program_and_other_networks_or_shapes_do_not(afresh):
    assert afresh(Bicubic(scale=2), ONES) == ([2, 2, 2], True)
    assert afresh(Bicubic(scale=2), 5 * ONES) == ([10, 10, 10], False)
    assert afresh(Bicubic(scale=3), ONES) == ([3, 3, 3], True)
    assert afresh(Bicubic(scale=2), ONES[:1]) == ([2], True)


def test_a_changed_source_or_setting_is_traced_again(afresh, monkeypatch):
    afresh(Bicubic(), ONES)
    with jax.default_matmul_precision("highest"):
        assert afresh(Bicubic(), ONES)[1]
    monkeypatch.setattr(trace_cache, "_source_digest", lambda: "another")
    assert afresh(Bicubic(), ONES)[1]


def test_a_damaged_program_is_replaced(afresh):
    afresh(Bicubic(), ONES)
    (path,) = compiled_folder().glob("traced-*")
    path.write_bytes(path.read_bytes()[:-9])
    assert afresh(Bicubic(), ONES) == ([4, 4, 4], True)
    assert afresh(Bicubic(), ONES) == ([4, 4, 4], False)


def test_a_cache_that_cannot_be_written_only_costs_time(afresh):
    compiled_folder().write_text("in the way")
    assert [afresh(Bicubic(), ONES) for _ in range(2)] == [([4, 4, 4], True)] * 2


def test_nothing_is_kept_of_ones_own_network_or_outside_a_command(afresh):
    class Own(Bicubic):
        pass

    assert afresh(Own(), ONES) == ([4, 4, 4], True)
    jax.config.update("jax_compilation_cache_dir", None)
    assert afresh(Bicubic(), ONES) == ([4, 4, 4], True)
    assert not list(compiled_folder().glob("traced-*"))

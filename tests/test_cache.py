"""The folder of compiled programs is bounded, and repairs itself."""

import os

from processes import finish, start

from guided_sr._support import cache

PROGRAM = """
import jax
from guided_sr.cli.runtime import cache_compilations
cache_compilations()
print(jax.jit(lambda x: 6 * x)(7))
"""


def test_the_programs_that_were_used_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("GUIDED_SR_CACHE", str(tmp_path))
    cache.compiled_folder().mkdir()
    used_and_written = {"a-cache": (9, 1), "traced-b": (2, 2), "c-cache": (3, 3), "d-cache": (4, 4)}
    for name, times in used_and_written.items():
        (path := cache.compiled_folder() / name).write_bytes(bytes(100))
        os.utime(path, times)
    cache.prune_compiled(250)
    assert {path.name for path in cache.compiled_folder().iterdir()} == {"a-cache", "d-cache"}


def test_a_command_replaces_a_damaged_program_and_bounds_the_cache(tmp_path):
    def run():
        return finish(start(program=("-c", PROGRAM), GUIDED_SR_CACHE=str(tmp_path)))

    run()
    (entry,) = (tmp_path / "compiled").glob("*lambda*")
    sound = entry.read_bytes()
    entry.write_bytes(sound[:50])
    with (old := tmp_path / "compiled/traced-old").open("wb") as file:
        file.truncate(2**30 + 1)
    os.utime(old, (1, 1))
    assert run().split()[-1] == "42"
    assert (entry.stat().st_size > 0.9 * len(sound), old.exists()) == (True, False)

"""Check a GPU or a TPU: the tests, the benchmark and a short training run, with one report.

    pip install -e ".[test,cuda]"  # or ".[test,tpu]"
    python benchmarks/accelerator.py [STEP ...]

Each step is a process of its own, as a TPU serves one process at a time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
_DEVICES = "import jax; print('JAX', jax.__version__, [d.device_kind for d in jax.devices()])"


def steps(scratch: str) -> dict[str, tuple[list[str], int]]:
    """Each step's arguments to Python, and how many of its last lines the report quotes."""
    training = ["train.py", "--config=quickstart", f"--workdir={scratch}"]
    # The others start further processes, which would compete for the device.
    on_the_device = "solver unfolded conv sensor models gradients stored upscale tiles real_sensors"
    tests = [f"tests/test_{name}.py" for name in on_the_device.split()]
    return {
        "devices": (["-c", _DEVICES], 1),
        "tests": (["-m", "pytest", "-q", "--tb=line", "-m", "not manual", *tests], 12),
        "benchmark": (["benchmarks/speed.py", "--quick"], 30),
        "training": (training, 9),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", help=f"of {', '.join(steps(''))} (default: all)")
    chosen, failures = parser.parse_args().steps or list(steps("")), 0
    if unknown := set(chosen) - steps("").keys():
        parser.error(f"there is no step {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            (arguments, lines), start = steps(scratch)[name], time.perf_counter()
            done = subprocess.run(
                [sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True
            )
            failures += bool(done.returncode)
            verdict = "FAILED" if done.returncode else "passed"
            print(f"## {name}: {verdict} in {time.perf_counter() - start:.0f} s\n")
            quoted = done.stdout.splitlines()[-lines:]
            quoted += done.stderr.splitlines()[-12:] if done.returncode else []
            print("```", *quoted, "```\n", sep="\n", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main())

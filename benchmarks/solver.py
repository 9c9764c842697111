"""Measure the solver's accuracy, its speed beside SPORCO and scikit-learn, and the guide's gain.

    pip install -e ".[benchmark]"
    python benchmarks/solver.py DATA [TABLE ...]

It writes the tables of docs/solver.md. Run it on an idle machine.
"""

import argparse
import bisect
import runpy
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pages
from pages import Rows
from scipy import optimize
from sklearn.decomposition import sparse_encode
from sporco import signal, util
from sporco.admm.cbpdn import ConvBPDN
from timing import race

from guided_sr import colour, mm
from guided_sr.data.dataset import Dataset

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/solver.md"
WITHIN = 1.001
_ROUNDS = 5
_TRIAL_SIGNALS = 200
COUNTS = np.unique(np.geomspace(5, 500, 49).astype(int))


def accuracy(data: Path) -> Rows:
    yield ["signals", "updates", "worst objective above the optimum", "worst gap reported"]
    rng = np.random.default_rng(1)
    for label, active in (("6 of 60 atoms", 6), ("not sparse", 60)):
        problems = [_random_problem(rng, active) for _ in range(20)]
        best = np.array([_linear_programme(*problem) for problem in problems])
        for updates in ("joint", "alternating"):
            found = [mm.solve(*p, alternating=updates == "alternating") for p in problems]
            excess = np.abs(np.array([each.objective for each in found]) / best - 1)
            yield [label, updates, f"{excess.max():.4%}", f"{max(f.gap for f in found):.4%}"]


def speed(data: Path) -> Rows:
    yield ["problem", "sparsity", "ours, s", "the other", "its s", "ratio"]
    pair = Dataset("cave", data / "cave", "validation")[0].cropped(128, 128, 256, 256)
    images = pair.in_unit_range(pair.target), np.asarray(colour.luminance(pair.guide))
    images = [signal.tikhonov_filter(x[..., 0], 10, 16)[1].astype(np.float32) for x in images]
    atoms = util.convdicts()["G:8x8x32"].astype(np.float32)
    kernels = np.pad(atoms[::-1, ::-1], ((0, 1), (0, 1), (0, 0)))[..., None]
    for weight in (0.01, 0.05):
        ours = _ours(*(image[..., None] for image in images), kernels, weight)
        theirs = [_sporco(image, atoms, weight) for image in images]
        yield _row("two 256x256 images, 32 atoms of 8x8", weight, ours, "ConvBPDN", theirs)

    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(64, 256)).astype(np.float32)
    matrix /= np.linalg.norm(matrix, axis=0)
    codes = rng.normal(size=(2, 10_000, 256)) * (rng.random((10_000, 256)) < 0.04)
    signals = (codes @ matrix.T + 0.02 * rng.normal(size=(2, 10_000, 64))).astype(np.float32)
    for weight in (0.02, 0.2):
        name = min(("lasso_cd", "lasso_lars"), key=partial(_trial, signals[0], matrix, weight))
        theirs = [_sklearn(x, matrix, weight, name) for x in signals]
        ours = _ours(*signals, matrix, weight)
        yield _row("two sets of 10,000 signals, 64x256", weight, ours, name, theirs)


def guide(data: Path) -> Rows:
    yield ["task", "kappa 0", "with the guide", "gain"]
    scores = runpy.run_path(str(ROOT / "examples/guided_restoration.py"))["scores"]
    pairs = (pair.cropped(128, 128, 256, 256) for pair in Dataset("cave", data / "cave"))
    table = [list(scores(pair.in_unit_range(pair.target), pair.guide)) for pair in pairs]
    for rows in zip(*table, strict=True):
        alone, guided = np.mean([row[1:] for row in rows], axis=0)
        yield [rows[0][0], f"{alone:.2f}", f"{guided:.2f}", f"{guided - alone:+.2f}"]


def _random_problem(rng: np.random.Generator, active: int) -> tuple[np.ndarray, ...]:
    dy, dz = (rng.normal(size=(samples, 60)) / samples**0.5 for samples in (20, 40))
    codes = rng.permuted(rng.normal(size=60) * (np.arange(60) < active))
    return dy @ codes, dz @ (codes * rng.normal(1, 0.3, 60)), dy, dz


def _linear_programme(y: np.ndarray, z: np.ndarray, dy: np.ndarray, dz: np.ndarray) -> float:
    """Each of a, b and a - b is the difference of two vectors with no negative entry."""
    eye = np.eye(dy.shape[1])
    rows = np.block([[dy, 0 * dy, 0 * dy], [0 * dz, dz, 0 * dz], [eye, -eye, -eye]])
    sides = np.concatenate([y, z, 0 * eye[0]])
    return optimize.linprog(np.ones(6 * len(eye)), A_eq=np.hstack([rows, -rows]), b_eq=sides).fun


def _ours(y: np.ndarray, z: np.ndarray, dictionary: np.ndarray, weight: float) -> Callable:
    """At kappa 0, the two modalities are the two problems that the other library is given."""
    solve = partial(mm.solve, y, z, dictionary, dictionary, kappa=0.0, sparsity=weight)
    best = solve(iterations=int(COUNTS[-1])).objective.sum()
    enough = _least(lambda count: solve(iterations=count).objective.sum() <= WITHIN * best)
    return partial(solve, iterations=enough)


def _sporco(image: np.ndarray, atoms: np.ndarray, weight: float) -> Callable:
    """Its borders wrap round where ours are zero, so each is held to its own optimum."""

    def solve(count: int, **options: bool) -> ConvBPDN:
        settings = ConvBPDN.Options({"MaxMainIter": count, "RelStopTol": 0} | options)
        (solver := ConvBPDN(atoms, image, weight, settings)).solve()
        return solver

    objectives = np.array(solve(400, AuxVarObj=True).getitstat().ObjFun)
    return partial(
        solve, 1 + int(np.argmax(objectives <= WITHIN * objectives.min())), FastSolve=True
    )


def _sklearn(signals: np.ndarray, matrix: np.ndarray, weight: float, name: str) -> Callable:
    encode = partial(sparse_encode, dictionary=matrix.T, algorithm=name, alpha=weight)

    def objective(count: int) -> float:
        codes = encode(some := signals[:_TRIAL_SIGNALS], max_iter=count)
        return np.sum((codes @ matrix.T - some) ** 2) / 2 + weight * np.abs(codes).sum()

    best = objective(int(COUNTS[-1]))
    enough = _least(lambda count: objective(count) <= WITHIN * best)
    return partial(encode, signals, max_iter=enough, n_jobs=-1)


def _trial(signals: np.ndarray, matrix: np.ndarray, weight: float, name: str) -> float:
    return race([_sklearn(signals[:_TRIAL_SIGNALS], matrix, weight, name)], 1).item()


def _least(suffices: Callable[[int], bool]) -> int:
    return int(COUNTS[bisect.bisect_left(COUNTS.tolist(), True, key=suffices)])


def _row(label: str, weight: float, ours: Callable, name: str, theirs: list[Callable]) -> list[str]:
    own, *parts = np.median(race([ours, *theirs], _ROUNDS), axis=1)
    return [label, f"{weight}", f"{own:.2f}", name, f"{sum(parts):.2f}", f"{sum(parts) / own:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("tables", nargs="*", help="by default, all of them")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # scikit-learn's, for being stopped as soon as it is close.
    for name in options.tables or pages.table_names(PAGE):
        pages.publish(PAGE, name, globals()[name](options.data))


if __name__ == "__main__":
    main()

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import optimize, signal

from guided_sr import mm
from guided_sr.errors import InputError


@pytest.mark.parametrize("kappa", [0.0, 0.3, 1.0, 2.5])
def test_prox_equals_brute_force(kappa, rng):
    u, side, mu = rng.uniform(-3, 3, 300), rng.uniform(-2, 2, 300), rng.uniform(0, 1, 300)
    side[:30] = 0
    v = np.linspace(-3, 3, 12001)[:, None]
    costs = (v - u) ** 2 / 2 + mu * (abs(v) + kappa * abs(v - side))
    np.testing.assert_allclose(mm.prox_l1_l1(u, side, mu, kappa), v[costs.argmin(0), 0], atol=6e-4)


@pytest.mark.parametrize("kappa", [0.4, 1.0, 2.0])
def test_prox_derivatives_equal_finite_differences(kappa, rng):
    with jax.enable_x64():
        u, side = rng.normal(size=(2, 200))
        check_grads(mm.prox_l1_l1, (u, side, 0.2, np.float64(kappa)), 1, eps=1e-7)
        check_grads(lambda *x: mm.prox_l1_l1(*x, kappa), (u, side, 0.2), 1, eps=1e-7)


def test_prox_passes_on_a_nan_in_any_argument():
    results = mm.prox_l1_l1(*np.where(np.eye(3, 4), np.nan, 1.0))
    assert np.isnan(results).tolist() == [True, True, True, False]


def coupled_problem(rng, target_samples=20, guide_samples=40, atoms=60, active=6, batch=()):
    """Two signals whose sparse codes share their support and most of their values."""
    dictionaries = [rng.normal(size=(n, atoms)) / n**0.5 for n in (target_samples, guide_samples)]
    codes = rng.permuted(rng.normal(size=(*batch, atoms)) * (np.arange(atoms) < active), axis=-1)
    guide_codes = codes * (1 + 0.3 * rng.normal(size=codes.shape) * (rng.random(codes.shape) < 0.2))
    return codes, (codes @ dictionaries[0].T, guide_codes @ dictionaries[1].T, *dictionaries)


def best_cost(dictionary, samples, side, kappa):
    """The least `|a| + kappa |a - side|` with `dictionary a = samples`, as a linear programme."""
    atoms, eye = len(side), np.eye(len(side))
    equalities = np.block(
        [[dictionary, -dictionary, np.zeros((len(samples), 2 * atoms))], [eye, -eye, -eye, eye]]
    )
    costs = np.repeat([1, 1, kappa, kappa], atoms)
    return optimize.linprog(costs, A_eq=equalities, b_eq=np.concatenate([samples, side])).fun


@pytest.mark.parametrize("kappa", [0.0, 0.5, 1.0, 2.0])
def test_constraints_hold_and_each_subproblem_is_optimal(kappa, rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    solution = mm.solve(y, z, dy, dz, kappa=kappa, iterations=20000)
    a, b = np.asarray(solution.target_codes), np.asarray(solution.guide_codes)
    assert solution.residuals.shape == (20000, 2)
    assert solution.residuals[-1].max() < 1e-4 < solution.residuals[0].min()
    sides = zip((a, b), (b, a), (dy, dz), (y, z), solution.multipliers, strict=True)
    for codes, side, dictionary, samples, multiplier in sides:
        np.testing.assert_allclose(dictionary @ codes, samples, atol=1e-3)
        cost = abs(codes).sum() + kappa * abs(codes - side).sum()
        assert cost == pytest.approx(best_cost(dictionary, samples, side, kappa), rel=2e-3)
        # Stationarity: minus D^T rho is a subgradient, so a proximal step stays put.
        stepped = mm.prox_l1_l1(codes - 0.1 * dictionary.T @ multiplier, side, 0.1, kappa)
        np.testing.assert_allclose(stepped, codes, atol=1e-3)


def test_the_guide_improves_sparse_recovery(rng):
    codes, problem = coupled_problem(rng, target_samples=14, batch=(20,))

    def error(kappa):
        found = mm.solve(*problem, kappa=kappa, iterations=3000).target_codes
        return np.linalg.norm(found - codes) / np.linalg.norm(codes)

    assert error(1.0) < 0.5 * error(0.0)


def test_convergence_does_not_depend_on_the_unit(rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    small, large = (mm.solve(k * y, k * z, dy, dz, iterations=50).target_codes for k in (1, 1000))
    np.testing.assert_allclose(large / 1000, small, atol=1e-4)


def test_kernels_equal_their_toeplitz_matrix(random):
    images, kernels = random(2, 6, 5, 1), random(2, 3, 3, 4, 1)

    def matrix(kernel):
        units = np.eye(6 * 5 * 4).reshape(-1, 6, 5, 4)
        columns = [
            sum(signal.correlate2d(unit[..., i], kernel[..., i, 0], "same") for i in range(4))
            for unit in units
        ]
        return np.reshape(columns, (-1, 30)).T

    by_kernels = mm.solve(*images, *kernels, iterations=60, eta=1.0, lipschitz=90.0)
    flat = images.reshape(2, -1)
    by_matrix = mm.solve(*flat, *map(matrix, kernels), iterations=60, eta=1.0, lipschitz=90.0)
    assert np.abs(by_matrix.target_codes).max() > 0.1
    np.testing.assert_allclose(by_kernels.target_codes.ravel(), by_matrix.target_codes, atol=1e-4)
    assert mm.solve(*images, *kernels, iterations=3000).residuals[-1].max() < 5e-3


@pytest.mark.parametrize("convolutional", [False, True])
def test_jit_vmap_grad_and_jvp(convolutional, rng):
    shapes = [(3, 5, 4, 1), (3, 3, 6, 1)] if convolutional else [(3, 8), (8, 12)]
    with jax.enable_x64():
        (y, z), (dy, dz) = (jnp.asarray(rng.normal(size=(2, *shape))) for shape in shapes)

        @jax.jit
        def codes(y, z, dy, kappa):
            return mm.solve(y, z, dy, dz, kappa=kappa, iterations=15).target_codes

        mapped = jax.vmap(codes, (0, 0, None, None))(y, z, dy, 0.7)
        np.testing.assert_allclose(mapped, codes(y, z, dy, 0.7), atol=1e-9)
        check_grads(codes, (y, z, dy, 0.7), 1, modes=("fwd", "rev"), eps=1e-7)


def test_a_zero_signal_has_zero_codes_and_finite_gradients(random):
    dictionary, zeros = random(4, 6), jnp.zeros(4)

    def total(y):
        solution = mm.solve(y, zeros, dictionary, dictionary, iterations=5)
        return abs(solution.target_codes).sum() + solution.residuals.sum()

    assert total(zeros) == 0
    assert np.isfinite(jax.grad(total)(zeros)).all()


def test_mismatched_shapes_are_named(random):
    with pytest.raises(InputError, match="does not fit"):
        mm.solve(random(5), random(4), random(4, 6), random(4, 6))
    with pytest.raises(InputError, match="same atoms"):
        mm.solve(random(4), random(4), random(4, 6), random(4, 7))


def test_a_zero_dictionary_gives_zero_codes_and_leaves_the_other_signal_solved(rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    solution = mm.solve(y, z, 0 * dy, dz, kappa=0.0)
    np.testing.assert_array_equal(solution.target_codes, 0)
    np.testing.assert_allclose(dz @ solution.guide_codes, z, atol=0.01)


def test_a_missing_sample_is_recovered_from_the_others(rng):
    _, (y, z, dy, dz) = coupled_problem(rng, target_samples=40)
    solution = mm.solve(np.where(np.arange(40) == 3, np.nan, y), z, dy, dz, kappa=0.0)
    np.testing.assert_allclose(dy @ solution.target_codes, y, atol=0.01)


@pytest.mark.parametrize("unit", [1e20, 1e-24])
def test_the_answer_is_the_same_in_an_extreme_unit(unit, rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    plain, extreme = (mm.solve(k * y, k * z, dy, dz) for k in (1.0, unit))
    np.testing.assert_allclose(extreme.target_codes / unit, plain.target_codes, atol=1e-3)
    np.testing.assert_allclose(extreme.residuals / unit, plain.residuals, atol=1e-3)

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from scipy import optimize, signal
from sklearn.linear_model import Lasso

from guided_sr import Degradation, mm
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
def test_the_papers_updates_make_each_code_optimal_given_the_other(kappa, rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    solution = mm.solve(y, z, dy, dz, kappa=kappa, iterations=20000, alternating=True)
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


def test_the_papers_updates_are_its_equations(rng):
    _, (y, z, dy, dz) = coupled_problem(rng)
    a, b, rho, sigma = np.zeros(60), np.zeros(60), 0 * y, 0 * z
    for _ in range(5):
        a = mm.prox_l1_l1(a - dy.T @ (rho + 9 * (dy @ a - y)) / 80, b, 1 / 80, 0.5)
        rho = rho + 9 * (dy @ a - y)
        b = mm.prox_l1_l1(b - dz.T @ (sigma + 9 * (dz @ b - z)) / 80, a, 1 / 80, 0.5)
        sigma = sigma + 9 * (dz @ b - z)
    found = mm.solve(y, z, dy, dz, kappa=0.5, iterations=5, eta=9, lipschitz=80, alternating=True)
    for actual, expected in zip((*found[:2], *found.multipliers), (a, b, rho, sigma), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_the_joint_prox_equals_brute_force(rng):
    u, v = rng.uniform(-2, 2, (2, 60))
    mu, nu, kappa = rng.uniform([[0.05], [0.05], [0]], [[0.6], [0.6], [3]], (3, 60))
    a, b = (x.reshape(-1, 1) for x in np.meshgrid(*2 * [np.linspace(-2, 2, 401)]))
    costs = (a - u) ** 2 / (2 * mu) + (b - v) ** 2 / (2 * nu) + abs(a) + abs(b) + kappa * abs(a - b)
    best = costs.argmin(0)
    np.testing.assert_allclose(
        mm.prox_coupled(u, v, mu, nu, kappa), [a[best, 0], b[best, 0]], atol=0.02
    )


@pytest.mark.parametrize(("kappa", "active"), [(1.0, 6), (1.0, 60), (0.3, 12), (2.5, 12)])
def test_the_default_reaches_the_joint_optimum_and_its_gap_bounds_the_distance(kappa, active, rng):
    for _ in range(5):
        _, (y, z, dy, dz) = coupled_problem(rng, active=active)
        eye = np.eye(60)
        rows = np.block([[dy, 0 * dy, 0 * dy], [0 * dz, dz, 0 * dz], [eye, -eye, -eye]])
        costs, sides = np.tile(np.repeat([1, 1, kappa], 60), 2), np.concatenate([y, z, 0 * eye[0]])
        best = optimize.linprog(costs, A_eq=np.hstack([rows, -rows]), b_eq=sides).fun
        early, late = (mm.solve(y, z, dy, dz, kappa=kappa, iterations=n) for n in (15, 500))
        a, b = late.target_codes, late.guide_codes
        assert (abs(a) + abs(b) + kappa * abs(a - b)).sum() == pytest.approx(best, rel=2e-3)
        np.testing.assert_allclose(dy @ a, y, atol=5e-3)
        assert late.gap < early.gap / 3
        for found in (early, late):
            assert found.objective - best <= (found.gap + 1e-5) * found.objective


@pytest.mark.parametrize("sparsity", [0.01, 0.1, 1.0])
def test_with_a_sparsity_and_no_coupling_it_is_the_lasso(sparsity, rng):
    _, (y, z, dy, dz) = coupled_problem(rng, target_samples=30)
    y, z = (x + 0.02 * rng.normal(size=x.shape) for x in (y, z))
    y[:3] = np.nan
    found = mm.solve(y, z, dy, dz, kappa=0.0, sparsity=sparsity)
    for codes, samples, dictionary in zip(found, (y[3:], z), (dy[3:], dz), strict=False):
        lasso = Lasso(sparsity / len(samples), fit_intercept=False, tol=1e-12, max_iter=10**6)
        np.testing.assert_allclose(codes, lasso.fit(dictionary, samples).coef_, atol=1e-4)
        np.testing.assert_array_equal(codes == 0, lasso.coef_ == 0)
    assert found.gap < 1e-3


def test_with_a_sparsity_it_minimises_the_stated_objective(rng):
    _, (y, z, dy, dz) = coupled_problem(rng, 6, 9, atoms=12, active=5)
    signs = np.kron([1, -1], np.eye(36))  # From positive and negative parts to a, b and a - b.

    def objective(parts):
        a, b, _ = np.split(signs @ parts, 3)
        penalty = np.tile(np.repeat([1, 1, 0.7], 12), 2) @ parts
        return np.sum((dy @ a - y) ** 2) / 2 + np.sum((dz @ b - z) ** 2) / 2 + 0.1 * penalty

    tied = optimize.LinearConstraint(np.kron([1, -1, -1], np.eye(12)) @ signs, 0, 0)
    best = optimize.minimize(
        objective, np.zeros(72), bounds=[(0, None)] * 72, constraints=tied, tol=1e-10
    )
    found = mm.solve(y, z, dy, dz, kappa=0.7, sparsity=0.1)
    assert found.objective == pytest.approx(best.fun, rel=1e-4)
    np.testing.assert_allclose(np.concatenate(found[:2]), (signs @ best.x)[:24], atol=2e-3)


def test_an_operator_equals_its_product_with_the_dictionary(rng):
    _, (y, z, dy, dz) = coupled_problem(rng, target_samples=40, batch=(3,))
    matrix = rng.normal(size=(25, 40)) / 5
    problem, options = (y @ matrix.T, z), {"sparsity": 0.05, "iterations": 2000}
    by_operator = mm.solve(*problem, dy, dz, operator=lambda x: x @ matrix.T, **options)
    folded = mm.solve(*problem, matrix @ dy, dz, **options)
    np.testing.assert_allclose(by_operator.target_codes, folded.target_codes, atol=1e-3)


@pytest.mark.slow
def test_a_degradation_is_an_operator_whose_blur_is_traced(random):
    kernels, scene = random(3, 3, 4, 1), random(8, 8, 1)

    @jax.jit
    @jax.value_and_grad
    def misfit(blur):
        target, sensor = Degradation("area", 2, blur=0.5)(scene), Degradation("area", 2, blur=blur)
        found = mm.solve(target, scene, kernels, kernels, kappa=3.0, operator=sensor)
        return jnp.mean((mm.synthesise(kernels, found.target_codes) - scene) ** 2)

    (low, falling), (right, _), (high, rising) = map(misfit, (0.35, 0.5, 0.65))
    assert right < 0.01 * min(low, high)
    assert falling < 0 < rising


def test_single_steps_and_a_warm_start_go_on_where_the_solver_stopped(rng):
    _, arguments = coupled_problem(rng, active=20)
    solve = partial(mm.solve, *arguments, sparsity=0.05)
    early, done = solve(iterations=15), solve()
    problem, step = mm.Problem.of(*arguments, sparsity=0.05), jax.jit(mm.Problem.step)
    iterate = problem.start(early)
    for _ in range(600):
        iterate = step(problem, iterate)
    np.testing.assert_allclose(iterate.codes.target, done.target_codes, atol=1e-3)
    assert solve(iterations=15, start=done).gap < 1e-3 < early.gap
    assert solve(iterations=15, start=early).objective < early.objective


@pytest.mark.slow
def test_the_gradients_memory_hardly_grows_with_the_iterations(random):
    signals, dictionary = random(50, 16), random(16, 200)

    def memory(iterations):
        solve = partial(mm.solve, signals, signals, dictionary, iterations=iterations)
        gradient = jax.jit(jax.grad(lambda atoms: solve(atoms).target_codes.sum()))
        return gradient.lower(dictionary).compile().memory_analysis().temp_size_in_bytes

    assert memory(2048) < 2 * memory(64)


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


@pytest.mark.parametrize("convolutional", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_jit_vmap_grad_and_jvp(convolutional, rng):
    shapes = [(3, 5, 4, 1), (3, 3, 6, 1)] if convolutional else [(3, 8), (8, 12)]
    with jax.enable_x64():
        (y, z), (dy, dz) = (jnp.asarray(rng.normal(size=(2, *shape))) for shape in shapes)

        @jax.jit
        def codes(y, z, dy, kappa):
            return mm.solve(y, z, dy, dz, kappa=kappa, iterations=18).target_codes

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
    fitting = random(4), random(4), random(4, 6), random(4, 6)
    with pytest.raises(InputError, match=r"operator turns \(4,\) into \(2,\)"):
        mm.solve(*fitting, operator=lambda x: x[::2])
    with pytest.raises(InputError, match="`sparsity` must be 0 or more"):
        mm.solve(*fitting, sparsity=-1)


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


@pytest.mark.parametrize(("channels", "side"), [(1, 3), (2, 5), (1, 11)])
def test_with_kernels_it_is_the_lasso_of_their_matrix(channels, side, random):
    kernels, image = random(side, side, 4, channels) / side, random(9, 8, channels)
    matrix = mm.synthesise(kernels, np.eye(288, dtype=np.float32).reshape(-1, 9, 8, 4))
    lasso = Lasso(0.1 / image.size, fit_intercept=False, tol=1e-8, max_iter=100_000)
    expected = lasso.fit(np.array(matrix, float).reshape(288, -1).T, image.ravel()).coef_
    found = mm.solve(image, image, kernels, kernels, kappa=0.0, sparsity=0.1, iterations=3000)
    np.testing.assert_allclose(found.target_codes.ravel(), expected, atol=2e-3)

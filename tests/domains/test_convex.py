import copy
import pickle

import cvxpy as cp
import numpy as np
import pytest
from oracles import CONVEX, minimum, random_domain
from scipy import stats

from bco_gym import InputError, domains


@pytest.fixture(params=[(kind, dim) for kind in CONVEX for dim in (2, 7)], ids=str)
def case(request):
    kind, dim = request.param
    rng = np.random.default_rng([CONVEX.index(kind), dim])
    return *random_domain(kind, rng, dim), rng


def test_projection_and_linear_minimisation_agree_with_cvxpy(case):
    domain, constraints, rng = case
    for distance in (0.5, 3, 30):
        y, cost = domain.center + distance * rng.normal(size=domain.dim), rng.normal(size=domain.dim)
        nearest, vertex = domain.project(y), domain.minimize_linear(cost)
        assert domain.contains(nearest) and domain.contains(vertex)
        least, _ = minimum(lambda x, y=y: cp.norm(x - y), constraints, domain.dim)
        assert np.linalg.norm(nearest - y) == pytest.approx(least, abs=1e-6)
        assert cost @ vertex == pytest.approx(minimum(lambda x, c=cost: c @ x, constraints, domain.dim)[0], abs=1e-6)


@pytest.mark.parametrize("size", [1e8, 1e20, 1e100])
def test_distant_points_project_to_the_extreme_point(case, size):
    domain, _, rng = case
    direction = rng.uniform(-1, 1, domain.dim)
    nearest = domain.project(size * direction)
    assert domain.contains(nearest)
    assert nearest == pytest.approx(domain.minimize_linear(-direction), abs=1e-5)


def test_barrier_derivatives_agree_with_finite_differences(case):
    domain, _, rng = case
    x = 0.2 * domain.center + 0.8 * domain.sample(rng)
    _, gradient, hessian = domain.barrier(x)
    for step in 1e-6 * domain.basis:
        (above, slope_above, _), (below, slope_below, _) = domain.barrier(x + step), domain.barrier(x - step)
        assert (above - below) / 2 == pytest.approx(gradient @ step, rel=1e-5, abs=1e-12)
        assert (slope_above - slope_below) / 2 == pytest.approx(hessian @ step, rel=1e-4, abs=1e-10)
    assert domain.barrier(domain.center)[1] == pytest.approx(0, abs=1e-8)


def test_dikin_ellipsoids_are_inside_and_nu_bounds_the_decrement(case):
    domain, _, rng = case
    for _ in range(30):
        edge = domain.minimize_linear(rng.normal(size=domain.dim))
        x = edge + 10 ** rng.uniform(-4, 0) * (domain.sample(rng) - edge)
        _, gradient, hessian = domain.barrier(x)
        gradient, hessian = domain.basis @ gradient, domain.basis @ hessian @ domain.basis.T
        step = np.linalg.solve(hessian, rng.normal(size=domain.rank))
        assert domain.contains(x + step @ domain.basis / np.sqrt(step @ hessian @ step))
        assert gradient @ np.linalg.solve(hessian, gradient) <= domain.nu * (1 + 1e-6)


def test_stated_sizes_hold(case):
    domain, _, rng = case
    costs = rng.normal(size=(40, domain.dim))
    extremes = np.array([domain.minimize_linear(cost) for cost in costs])
    low, high = domain.span(costs.T)
    assert (low <= np.diag(costs @ extremes.T) + 1e-12).all() and (costs @ extremes.T <= high[:, None] + 1e-12).all()
    assert (domain.low - 1e-12 <= extremes).all() and (extremes <= domain.high + 1e-12).all()
    assert np.linalg.norm(extremes - domain.center, axis=1).max() <= domain.radius + 1e-12
    assert [domain.gauge(x) for x in extremes] == pytest.approx(np.ones(40))
    for u in stats.uniform_direction(domain.rank).rvs(20, rng) if domain.rank > 1 else np.ones((1, 1)):
        assert domain.contains(domain.center + domain.inner_radius * u @ domain.basis)
        assert domain.contains(domain.center + domain.rounding @ u)


def test_samples_are_uniform(case):
    domain, _, rng = case
    shrunk_volumes = [domain.gauge(domain.sample(rng)) ** domain.rank for _ in range(600)]
    assert stats.kstest(shrunk_volumes, "uniform").pvalue > 1e-3


def test_arrays_stay_read_only_in_copies(case):
    for domain in (case[0], copy.deepcopy(case[0]), pickle.loads(pickle.dumps(case[0]))):
        assert not any(value.flags.writeable for value in vars(domain).values() if isinstance(value, np.ndarray))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: domains.Ball(0), "at least 1"),
        (lambda: domains.Ball(2.5), "whole number"),
        (lambda: domains.Ball(10**6), "limit"),
        (lambda: domains.Ball(2, -1), "positive"),
        (lambda: domains.Ball(2, center=[0, np.nan]), r"center\[1\] is nan"),
        (lambda: domains.Box([0, 2], [1, 1]), "empty.*index 1"),
        (lambda: domains.Box([0, 0], [1, 1, 1]), "2 entries"),
        (lambda: domains.Box([0, 0], [1, np.inf]), "finite"),
        (lambda: domains.Ellipsoid([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: domains.Simplex(1), "at least 2"),
        (lambda: domains.Ball(2).project([1, 2, 3]), "3 entries"),
        (lambda: domains.Ball(2).barrier([1, 1]), "interior"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()

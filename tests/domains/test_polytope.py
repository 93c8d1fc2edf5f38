"""Polytopes as people write them."""

import numpy as np
import pytest
from oracles import rotation
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from bco_gym import InputError
from bco_gym.domains import Polytope, Simplex


def cube(dim):
    return np.vstack([np.eye(dim), -np.eye(dim)]), np.ones(2 * dim)


@pytest.mark.parametrize("seed", range(8))
def test_redundant_repeated_and_scaled_rows_change_nothing(seed):
    rng = np.random.default_rng(seed)
    hull = ConvexHull(rng.normal(size=(12, 3)))
    A, b = hull.equations[:, :-1], -hull.equations[:, -1]
    mix = rng.exponential(size=(25, len(A))) * (rng.random((25, len(A))) < 0.15)  # some touch an edge or vertex
    rows, limits = np.vstack([A, A[:5], mix @ A, A[:2]]), np.concatenate([b, b[:5], mix @ b, b[:2] + 1e9])
    scales, order = 10 ** rng.uniform(-6, 6, len(rows)), rng.permutation(len(rows))
    clean, messy = Polytope(A, b), Polytope((scales[:, None] * rows)[order], (scales * limits)[order])
    assert messy.nu == clean.nu == len(A)
    assert messy.center == pytest.approx(clean.center, abs=1e-9)
    assert messy.low == pytest.approx(hull.min_bound) and messy.high == pytest.approx(hull.max_bound)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shift", [0, 1e6])
def test_equalities_may_be_stated_or_implied(seed, shift):
    rng = np.random.default_rng(seed)
    turn, origin = rotation(rng, 5), shift * rng.normal(size=5)
    A = np.vstack([-np.eye(5), np.ones(5), -np.ones(5)]) @ turn.T
    b = np.append(np.zeros(5), [1, -1]) + A @ origin
    scales = 10 ** rng.uniform(-6, 6, 7)
    for domain in (Polytope(scales[:, None] * A, scales * b), Polytope(A[:5], b[:5], A[5:], b[5:])):
        assert (domain.rank, domain.nu) == (4, 5)
        assert domain.center == pytest.approx(origin + turn @ np.full(5, 0.2), abs=1e-7, rel=0)
        y = rng.normal(size=5)
        expected = origin + turn @ Simplex(5).project(y)
        assert domain.project(origin + turn @ y) == pytest.approx(expected, abs=1e-7, rel=0)


def test_an_equality_may_follow_from_three_rows():
    A, b = cube(3)
    domain = Polytope(np.vstack([A, [[-1, 0, 0], [0, -1, 0], [1, 1, 0]]]), np.append(b, [0, 0, 0]))
    assert domain.rank == 1
    assert domain.project([1, 1, 5]) == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("aspect", "shift"), [(1e6, 0), (1e9, 0), (1e3, 1e7), (1e6, 1e4), (1, 1e9)])
def test_thin_and_distant_boxes(seed, aspect, shift):
    rng = np.random.default_rng(seed)
    turn, origin, half = rotation(rng, 4), shift * rng.normal(size=4), np.geomspace(1, 1 / aspect, 4)
    A = cube(4)[0] @ turn.T
    domain, error = Polytope(A, np.tile(half, 2) + A @ origin), 1e-14 * (1 + shift)
    assert (domain.rank, domain.nu) == (4, 8)
    assert (np.abs((domain.center - origin) @ turn) <= 1e-5 * half + error).all()
    for y in rng.normal(size=(10, 4)):
        nearest = domain.project(origin + turn @ y)
        assert (nearest - origin) @ turn == pytest.approx(y.clip(-half, half), abs=1e-6 + 10 * error)
        assert domain.contains(nearest) and domain.contains(domain.sample(rng))


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_tiny_and_huge_sets(size):
    A, b = cube(3)
    assert Polytope(A, size * b).project([2 * size, 0, -3 * size]) / size == pytest.approx([1, 0, -1])


def test_degenerate_vertices_do_not_stall():
    signs = np.array(np.meshgrid(*[[-1, 1]] * 7)).reshape(7, -1).T  # 64 facets meet at each vertex
    domain, rng = Polytope(signs, np.ones(128)), np.random.default_rng(0)
    assert domain.nu == 128
    for cost in rng.normal(size=(30, 7)):
        assert cost @ domain.minimize_linear(cost) == pytest.approx(-np.abs(cost).max())
        assert np.abs(domain.project(9 * cost)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1], [-1]], [0, -1]), "empty"),
        (([[1, 0], [-1, 0]], [0, -1e-9]), "empty"),
        (([[0, 0], *cube(2)[0]], [-1, 1, 1, 1, 1]), "empty"),
        ((*cube(2), [[1, 0]], [2]), "empty"),
        ((*cube(2), [[1, 1], [1, 1]], [0, 0.5]), "empty"),
        (([[1, 0], [0, 1]], [1, 1]), "unbounded"),
        (([[1, 0], [-1, 0]], [1, 1]), "unbounded"),
        (([[1, 0], [-1, 0], [0, 1]], [1, 1, 1]), "unbounded"),
        (([[1, 1], [-1, -1]], [1, -1]), "unbounded"),
        (([[1], [-1]], [1, -1]), "single point"),
        ((cube(2)[0], [1, 1]), "4 rows, but b has 2"),
        ((*cube(2), [[1, 1]]), "both"),
        ((np.ones((5001, 2)), np.ones(5001)), "limit of 5,000"),
    ],
)
def test_bad_polytopes_are_refused_with_the_reason(arguments, message):
    with pytest.raises(InputError, match=message):
        Polytope(*arguments)


def test_alike_costs_solved_together_match_a_linear_programme():
    rng = np.random.default_rng(0)
    A, b = np.vstack([np.eye(8), -np.eye(8), rng.normal(size=(12, 8))]), np.ones(28)
    costs = rng.normal(size=(70, 8)).cumsum(axis=0)
    points = Polytope(A, b).minimize_each(costs)
    least = [linprog(cost, A, b, bounds=(None, None)).fun for cost in costs]
    assert (points * costs).sum(axis=1) == pytest.approx(least, rel=1e-9) and (points @ A.T <= b + 1e-12).all()


@pytest.mark.parametrize("linear", [False, True])
def test_a_walk_from_the_last_end_ends_where_a_fresh_one_does(linear):
    from bco_gym.numerics.active_set import new_facets, new_warm_start, optimise, walk_again

    rng = np.random.default_rng(0)
    rows = np.vstack([np.eye(12), -np.eye(12), rng.normal(size=(12, 12)) / 2])
    facets, pull = new_facets(rows, np.ones(36)), rng.normal(size=12)
    warm_start = new_warm_start(facets)
    for _ in range(400):
        target = (pull + rng.normal(size=12) * rng.choice([0.05, 2])) * rng.choice([0.01, 1, 1e4])
        walk_again(warm_start, facets, target, linear)
        np.testing.assert_allclose(warm_start.point, optimise(facets, np.zeros(12), target, linear=linear), atol=1e-9)
        assert (rows @ warm_start.point).max() < 1 + 1e-11

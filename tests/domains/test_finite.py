import itertools
import math

import numpy as np
import pytest
from scipy import stats

from bco_gym import BCOEnv, InputError, domains, losses, play
from bco_gym.domains.sampler import random_action
from bco_gym.numerics.sampling import new_stream

# Parallel edges, a series, a dead end and an edge that the source cannot reach.
EDGES = [
    ("s", "a"),
    ("s", "a"),
    ("a", "b"),
    ("s", "b"),
    ("b", "c"),
    ("c", "t"),
    ("a", "t"),
    ("a", "x"),
    ("y", "b"),
]
POINTS = np.random.default_rng(0).normal(size=(7, 2)) @ [[1, 0, 1], [0, 1, 1]] + 5


def all_paths(edges, node, target):
    if node == target:
        return [np.zeros(len(edges))]
    unit = np.eye(len(edges))
    return [unit[i] + rest for i, (a, b) in enumerate(edges) if a == node for rest in all_paths(edges, b, target)]


def subsets(dim, m=None):
    return [a for a in itertools.product([0.0, 1.0], repeat=dim) if m in (None, sum(a))]


CASES = {
    "arms": lambda: (domains.Arms(4), np.eye(4)),
    "hypercube": lambda: (domains.Hypercube(4), subsets(4)),
    "msets": lambda: (domains.MSets(6, 2), subsets(6, 2)),
    "all but one": lambda: (domains.MSets(4, 3), subsets(4, 3)),
    "paths": lambda: (domains.Paths(EDGES, "s", "t"), all_paths(EDGES, "s", "t")),
    "grid": lambda: (grid := domains.Paths.grid(3, 4), all_paths(grid.edges, (0, 0), (2, 3))),
    "points": lambda: (domains.Finite(np.vstack([POINTS, POINTS[:2]])), POINTS),
}


@pytest.fixture(params=CASES)
def case(request):
    domain, actions = CASES[request.param]()
    return domain, np.array(actions), np.random.default_rng(1)


def test_against_brute_force(case):
    domain, actions, rng = case
    assert domain.size == len(actions)
    assert domain.rank == np.linalg.matrix_rank(actions - actions[0])
    assert domain.radius == pytest.approx(np.linalg.norm(actions - domain.center, axis=1).max())
    assert all(map(domain.contains, actions)) and not domain.contains(domain.center)
    vectors = rng.normal(size=(40, domain.dim))
    assert domain.span(vectors.T)[1] == pytest.approx((actions @ vectors.T).max(axis=0))
    for v in vectors:
        assert (domain.minimize_linear(v) == actions[(actions @ v).argmin()]).all()
        y = domain.center + v
        assert (domain.project(y) == actions[np.linalg.norm(actions - y, axis=1).argmin()]).all()
        bits = (v > 0).astype(float)
        assert domain.contains(bits) == (actions == bits).all(axis=1).any()
    costs = rng.normal(size=(50, domain.dim))
    run = play(BCOEnv(domain, losses.Linear(costs)), "uniform")
    assert run.best_loss == pytest.approx((actions @ costs.sum(axis=0)).min())
    assert run.projected_rounds == 0


def test_samples_are_uniform_and_random_actions_have_their_mean(case):
    domain, actions, rng = case
    counts = np.unique([domain.sample(rng) for _ in range(1500)], axis=0, return_counts=True)[1]
    assert len(counts) == len(actions) and stats.chisquare(counts).pvalue > 1e-3
    mean = rng.dirichlet(np.ones(len(actions))) @ actions
    mean = mean if domain.has_barrier else domain.center  # the only one for listed points
    drawn, region, stream = np.empty((1500, domain.dim)), domain.compiled_region(), new_stream(rng)
    for action in drawn:
        random_action(action, region, mean, stream)
    assert all(map(domain.contains, drawn[:100]))
    assert (np.abs(drawn.mean(axis=0) - mean) <= 4 * drawn.std(axis=0) / 1500**0.5 + 1e-9).all()


@pytest.mark.parametrize("name", ["msets", "all but one", "paths", "grid"])
def test_hulls_match_the_general_presolve(name):
    domain, actions = CASES[name]()
    _, values, rows = np.linalg.svd(np.array(actions) - actions[0])
    normals, unit = rows[(values > 1e-9).sum() :], np.eye(domain.dim)
    general = domains.Polytope(np.vstack([-unit, unit]), np.repeat([0, 1], domain.dim), normals, normals @ actions[0])
    assert domain.nu == general.nu
    assert domain.center == pytest.approx(general.center, abs=1e-9)


def test_huge_sets_are_never_listed():
    rng = np.random.default_rng(2)
    for domain, size, ones in (
        (domains.MSets(50, 10), math.comb(50, 10), 10),
        (domains.Paths.grid(20), math.comb(38, 19), 38),
    ):
        assert domain.size == size
        for action in (domain.sample(rng), domain.project(rng.normal(size=domain.dim))):
            assert domain.contains(action) and action.sum() == ones
        assert play(BCOEnv(domain, losses.Linear(rng.normal(size=(20, domain.dim)))), "center").projected_rounds == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: domains.Paths([(0, 1), (1, 0), (1, 2)], 0, 2), "cycle"),
        (lambda: domains.Paths([(0, 1), (2, 3)], 0, 3), "No path"),
        (lambda: domains.Paths([(0, 1)], 0, 1), "Only one path"),
        (lambda: domains.Paths([(0, 1, 2)], 0, 1), "pairs"),
        (lambda: domains.MSets(3, 3), "limit of 2"),
        (lambda: domains.Finite([[1, 2], [1, 2]]), "two different"),
        (lambda: domains.Finite(POINTS).barrier(POINTS[0]), "no barrier"),
        (lambda: BCOEnv(domains.Arms(2), losses.Quadratic(np.eye(2))), "only Linear"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()

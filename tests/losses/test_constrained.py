import itertools

import cvxpy as cp
import numpy as np
import pytest
from oracles import CONVEX, FAMILIES, random_domain, random_losses
from own_domains import Brick, HalfDisc, Spectraplex
from scipy.optimize import linprog

from bco_gym import InputError, domains, losses
from bco_gym.losses.hindsight import Comparator
from bco_gym.losses.schedules.block import Draws
from bco_gym.losses.sequence import LossSequence

ROUNDS = 40


def solve(domain, loss, constraints, horizon=ROUNDS):
    return Comparator(LossSequence(domain, loss, horizon, constraints), Draws([0], horizon), 10).solve()


def random_problem(kind, family, seed):
    """Up to three constraints of random families, which one random point keeps. The centre often does not."""
    rng = np.random.default_rng([CONVEX.index(kind), FAMILIES.index(family), seed])
    dim = int(rng.integers(2, 7))
    domain, inside = random_domain(kind, rng, dim)
    loss, each = random_losses(family, rng, domain, ROUNDS)
    kept, x = cp.Constant((domain.sample(rng) + domain.center) / 2), cp.Variable(dim)
    constraints, limits = [], []
    for other in rng.choice(FAMILIES, rng.integers(1, 4)):
        cost, costs = random_losses(other, rng, domain, ROUNDS)
        level, unit = costs(kept).value.mean() + rng.uniform(0.003, 0.03), 10.0 ** rng.integers(-4, 5)
        constraints.append(unit * (cost + -level))
        limits.append((unit, cp.sum(costs(x)) <= ROUNDS * level))
    problem = cp.Problem(cp.Minimize(cp.sum(each(x))), [*inside(x), *(limit for _, limit in limits)])
    return domain, loss, each, constraints, x, problem, limits


def check_against_cvxpy(kind, family, seed=0):
    domain, loss, each, constraints, x, problem, limits = random_problem(kind, family, seed)
    found = solve(domain, loss, constraints)
    best = problem.solve(solver=cp.CLARABEL)
    duals = np.array([limit.dual_value for _, limit in limits]).ravel()
    assert not found.solver_failed and found.gap <= 1e-5 * ROUNDS
    assert found.best_losses[-1] == pytest.approx(best, abs=found.gap + 2e-7 * (abs(best) + ROUNDS))
    assert found.multipliers * [unit for unit, _ in limits] == pytest.approx(duals, abs=5e-3 * (1 + duals.max()))
    x.value = found.best_point
    assert domain.contains(found.best_point) and all(limit.expr.value <= 1e-8 for _, limit in limits)
    assert found.best_losses == pytest.approx(each(x).value.cumsum()[found.rounds - 1])
    x.value = domain.center
    assert found.center_costs == pytest.approx([unit * limit.expr.value for unit, limit in limits])
    assert found.center_regret == pytest.approx(problem.objective.value - best, abs=found.gap + 1e-4)
    return found


@pytest.mark.parametrize(("kind", "family"), list(itertools.product(CONVEX, FAMILIES)))
def test_the_optimum_and_its_multipliers_agree_with_cvxpy(kind, family):
    check_against_cvxpy(kind, family)


def plane(vector, offset=0.0):
    return losses.Linear(losses.Constant(vector), offset)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["arms", "cube", "sets", "listed"])
def test_on_a_finite_set_it_is_the_best_mixture_of_actions(kind, seed):
    rng, corners = np.random.default_rng(seed), np.array(list(itertools.product([0.0, 1.0], repeat=6)))
    domain, actions = {
        "arms": (domains.Arms(6), np.eye(6)),
        "cube": (domains.Hypercube(6), corners),
        "sets": (domains.MSets(6, 2), corners[corners.sum(axis=1) == 2]),
        "listed": (domains.Finite(listed := rng.normal(size=(30, 6))), listed),
    }[kind]
    prices, kept = rng.normal(size=(4, ROUNDS, 6)), rng.dirichlet(np.ones(len(actions))) @ actions
    prices[1:] -= prices[0] / 2
    levels, totals = prices[1:].mean(axis=1) @ kept, prices.sum(axis=1) @ actions.T
    found = solve(domain, losses.Linear(prices[0]), list(map(losses.Linear, prices[1:], -levels)))
    best = linprog(totals[0], totals[1:], ROUNDS * levels, np.ones((1, len(actions))), [1])
    assert found.best_losses[-1] == pytest.approx(best.fun, abs=1e-8) and found.gap < 1e-8
    assert found.multipliers == pytest.approx(-best.ineqlin.marginals) and found.multipliers.any()


@pytest.mark.parametrize("in_python", ["loss", "constraint"])
@pytest.mark.parametrize("gradient", [True, False])
@pytest.mark.parametrize("power", [1, 2])
def test_functions_with_and_without_kinks_and_gradients(power, gradient, in_python):
    rng, x = np.random.default_rng(power), cp.Variable(3)
    centers, cost = rng.normal(0.2, 0.1, (8, 3)), np.array([1.0, 2.0, -0.5])
    function = losses.Function(
        lambda t, x: (np.abs(x - centers[t]) ** power).sum(),
        8,
        gradient=(lambda t, x: power * np.sign(x - centers[t]) * np.abs(x - centers[t]) ** (power - 1))
        if gradient
        else None,
    )
    curved, flat = sum(cp.sum(cp.abs(x - center) ** power) for center in centers), 8 * cost @ x
    if in_python == "loss":
        found, goal, limit = solve(domains.Ball(3), function, [plane(cost, -0.1)], 8), curved, flat <= 0.8
    else:
        found, goal, limit = solve(domains.Ball(3), plane(cost), [function + -0.4], 8), flat, curved <= 3.2
    best = cp.Problem(cp.Minimize(goal), [limit, cp.norm(x) <= 1]).solve(solver=cp.CLARABEL)
    assert found.gap < 1e-4 if gradient else found.gap == np.inf
    assert found.best_losses[-1] == pytest.approx(best, abs=found.gap + 1e-7 if gradient else 2e-3)
    assert found.multipliers[0] == pytest.approx(limit.dual_value, rel=0.02)


FAR_BALL = losses.Distance(losses.Constant([3.0, 0.0]))


@pytest.mark.parametrize(
    ("domain", "constraints"),
    [
        (domains.Ball(2), [plane([1, 0], 1.001)]),
        (domains.Ball(2), [plane([1, 1], 0.1), plane([-1, -1], -0.0999)]),
        (domains.Box([-1, -1], 1), [plane([0, 1], -5), FAR_BALL + -1.9]),
        (
            domains.Ball(2),
            [losses.Function(lambda t, x: np.abs(x).sum() + 0.01, ROUNDS, gradient=lambda t, x: np.sign(x))],
        ),
        (domains.Arms(2), [plane([1, 0], -0.4), plane([0, 1], -0.59)]),
    ],
)
def test_an_instance_with_no_feasible_point_is_refused(domain, constraints):
    with pytest.raises(InputError, match=r"No point of the domain keeps .* breaks constraints\[\d\]"):
        solve(domain, plane([0.3, 1]), constraints)


BOWL = losses.Quadratic(losses.Constant([0.6, 0.8]))


@pytest.mark.parametrize(
    ("domain", "loss", "constraints", "point", "multipliers"),
    [
        (domains.Ball(2), BOWL, [plane([1, 0], -0.7), plane([0, 0], -1), plane([0, 0])], [0.6, 0.8], [0, 0, 0]),
        (domains.Ball(2), BOWL, [plane([3, 4])], [0, 0], [0.2]),  # the centre is best
        (domains.Ball(2), BOWL, [plane([1, 0], -0.1), plane([-5, 0], 0.5)], [0.1, 0.8], None),  # an equality
        (domains.Ball(2), losses.Distance(losses.Constant([0, 0])), [plane([0, 2], 1)], [0, -0.5], [0.5]),
        (domains.Ball(2), plane([0, 0]), [plane([1, 0], 0.9)], None, [0]),
        (domains.Ball(2, 1e6), BOWL + 1e6, [plane([0, 1], -0.3)], [0.6, 0.3], [0.5]),
        (domains.Ball(2, 1e3), plane([1, 0]), [BOWL + -0.5], [-0.4, 0.8], [1]),
        (domains.Box([0, 0], 1), plane([-1, -2]), [plane([1, 0]), plane([0, 1], -0.5)], [0, 0.5], None),  # only a face
    ],
)
def test_awkward_instances(domain, loss, constraints, point, multipliers):
    found = solve(domain, loss, constraints)
    assert not found.solver_failed and found.gap < 1e-2
    assert point is None or found.best_point == pytest.approx(point, abs=1e-3)
    assert multipliers is None or found.multipliers == pytest.approx(multipliers, abs=1e-3)
    assert (found.center_regret == 0) == (point in ([0, 0], None))


def test_a_failed_search_still_has_an_honest_gap(monkeypatch):
    monkeypatch.setattr("bco_gym.losses.minimise._NEWTON_STEPS", 1)
    monkeypatch.setattr("bco_gym.losses.multipliers._UPDATES", 1)
    found = solve(domains.Ball(2), FAR_BALL, [plane([1, 0], -0.9)])
    assert found.solver_failed and 0.1 < found.best_losses[-1] - 2.1 * ROUNDS <= found.gap


@pytest.mark.parametrize(
    ("constraint", "least"),
    [
        (losses.Absolute(losses.Constant([1, 0]), 0.2) + plane([1, 0], -0.2), -0.2 - 0.96**0.5),
        (
            losses.Function(lambda t, x: max(x[0] - 0.2, 0), ROUNDS, gradient=lambda t, x: [x[0] > 0.2, 0]),
            -0.2 - 0.96**0.5,
        ),
        (losses.Absolute(losses.Constant([1, 0]), 0.2), -0.2 - 0.96**0.5),
        (losses.Distance(losses.Constant([0.2, 0.3])), -0.5),
        (losses.Quadratic(losses.Constant([0.2, 0.3])), -0.5),
        (plane([1, 0], 1), 1),
    ],
)
def test_a_constraint_that_can_only_just_be_kept(constraint, least):
    found = solve(domains.Ball(2), plane([-1, -1]), [constraint])
    assert abs(found.best_losses[-1] - ROUNDS * least) <= found.gap < 0.1


def test_many_constraints_on_a_loss_with_flat_directions():
    rng, x = np.random.default_rng(0), cp.Variable(50)
    walls, features, targets = rng.normal(size=(30, 50)), rng.normal(size=(ROUNDS, 50)), rng.normal(size=ROUNDS)
    found = solve(domains.Box(-np.ones(50), 1), losses.Absolute(features, targets), [plane(a, -0.1) for a in walls])
    problem = cp.Problem(cp.Minimize(cp.norm1(features @ x - targets)), [walls @ x <= 0.1, cp.abs(x) <= 1])
    assert found.best_losses[-1] == pytest.approx(problem.solve(solver=cp.SCIPY), abs=1e-4) and found.gap < 1e-4


@pytest.mark.parametrize("family", ["linear", "matrix", "absolute"])
@pytest.mark.parametrize("domain", [HalfDisc(), Spectraplex(2), Brick([1, 0.2, 3]), domains.L1Ball(4)], ids=repr)
def test_a_domain_of_ones_own(domain, family):
    rng, x = np.random.default_rng(FAMILIES.index(family)), cp.Variable(domain.dim)
    inside = domain.constraints(x, cp) if hasattr(domain, "constraints") else [cp.norm1(x) <= 1]
    center = LossSequence(domain, plane(np.zeros(domain.dim)), 1).domain.center
    loss, each = random_losses(family, rng, domain, ROUNDS)
    cp.Problem(goal := cp.Minimize(cp.sum(each(x))), inside).solve(solver=cp.CLARABEL)
    near = center + 0.1 * (x.value - center)[::-1]
    radius = np.linalg.norm(x.value - near) / 2
    limit = ROUNDS * cp.norm(x - near) <= ROUNDS * radius
    best = cp.Problem(goal, [*inside, limit]).solve(solver=cp.CLARABEL)
    found = solve(domain, loss, [losses.Distance(losses.Constant(near), -radius)])
    assert not found.solver_failed and found.best_losses[-1] == pytest.approx(best, abs=found.gap + 1e-5)
    assert found.multipliers[0] == pytest.approx(limit.dual_value, rel=0.01)

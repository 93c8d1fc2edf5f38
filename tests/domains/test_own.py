"""Sets that give only a centre, a projection and linear minimisation; and the two built-in sets with no barrier."""

import copy
import dataclasses
import gc
import pickle

import cvxpy as cp
import numpy as np
import pytest
from oracles import CONVEX, FAMILIES, minimum, random_domain, random_losses
from own_domains import Brick, HalfDisc, Spectraplex, Stretched, onto_simplex

import bco_gym
from bco_gym import BCOEnv, domains, losses, play
from bco_gym.domains import region
from bco_gym.inputs import InputError
from bco_gym.losses.hindsight import Comparator
from bco_gym.losses.schedules.block import Draws
from bco_gym.numerics.states import stack, view

SETS = {
    "half-disc": HalfDisc,
    "spectraplex": lambda: Spectraplex(3),
    "brick": lambda: Brick([1, 0.01, 30]),
    "l1": lambda: domains.L1Ball(6, 2),
    "nuclear": lambda: domains.NuclearBall(3, 2, 2),
}
each_set = pytest.mark.parametrize("domain", [make() for make in SETS.values()], ids=SETS)


def constraints_of(domain):
    if isinstance(domain, domains.L1Ball):
        return lambda x: [cp.norm1(x) <= domain.radius]
    if isinstance(domain, domains.NuclearBall):
        return lambda x: [cp.normNuc(cp.reshape(x, (domain.rows, domain.columns), order="C")) <= domain.radius]
    return lambda x: domain.constraints(x, cp)


@each_set
def test_the_two_methods_agree_with_cvxpy(domain):
    rng, constraints = np.random.default_rng(0), constraints_of(domain)
    for vector in rng.normal(size=(3, domain.dim)) * [[0.1], [1], [10]]:
        target = domain.center + vector
        distance, _ = minimum(lambda x, target=target: cp.norm(x - target), constraints, domain.dim)
        assert np.linalg.norm(domain.project(target) - target) == pytest.approx(distance, abs=1e-6)
        assert domain.contains(domain.project(target))
        assert domain.contains(target) == (distance < 1e-6)
        least, _ = minimum(lambda x, vector=vector: vector @ x, constraints, domain.dim)
        assert vector @ domain.minimize_linear(vector) == pytest.approx(least, abs=1e-5)
        assert domain.span(vector[:, None])[0] == pytest.approx([least], abs=1e-5)
    assert domain.contains(domain.minimize_linear(np.zeros(domain.dim)))


@pytest.mark.parametrize("kind", [*CONVEX, *SETS, "arms", "cube", "paths", "points"])
def test_kernels_minimise_a_linear_cost_on_every_set(kind):
    rng = np.random.default_rng(1)
    makers = SETS | {
        "arms": lambda: domains.Arms(4),
        "cube": lambda: domains.Hypercube(4),
        "paths": lambda: domains.Paths.grid(3),
        "points": lambda: domains.Finite(rng.normal(size=(9, 3))),
    }
    domain = makers[kind]() if kind in makers else random_domain(kind, rng, 4)[0]
    point, compiled = np.empty(domain.dim), domain.compiled_region()
    for cost in rng.normal(size=(10, domain.dim)) * ([[1]] * 9 + [[0]]):
        region.minimize_linear(point, compiled, cost)
        assert cost @ point == pytest.approx(cost @ domain.minimize_linear(cost))
        assert domain.contains(point)


def test_the_measured_geometry_is_the_true_one():
    half = HalfDisc()
    assert (half.dim, half.rank, half.low.tolist(), half.high.tolist()) == (2, 2, [-1, 0], [1, 1])
    assert (half.inner_radius, half.radius) == pytest.approx((0.4, 1.16**0.5), rel=1e-3)
    brick = Brick([1, 2, 4])
    assert (brick.inner_radius, brick.radius) == pytest.approx((0.3, 0.7 * 21**0.5))
    states = Spectraplex(4)  # too many dimensions for a hull, so the balls are bounds
    assert states.rank == 9
    assert 12**-0.5 / 3 <= states.inner_radius <= 12**-0.5
    assert 0.75**0.5 <= states.radius <= 3 * 0.75**0.5


@each_set
def test_the_inner_ball_and_ellipsoid_are_inside(domain):
    directions = np.random.default_rng(2).normal(size=(200, domain.rank))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for axes in (domain.inner_radius * domain.basis, domain.rounding.T):
        assert all(map(domain.contains, domain.center + (1 - 1e-8) * directions @ axes))


def test_samples_are_uniform():
    rng, half = np.random.default_rng(3), HalfDisc()
    points = play(BCOEnv(half, losses.Linear(losses.Constant([1.0, 0.0])), horizon=3000), "uniform", record=True).points
    assert points.mean(axis=0) == pytest.approx([0, 4 / (3 * np.pi)], abs=0.03)
    assert (points**2).mean(axis=0) == pytest.approx([0.25, 0.25], abs=0.02)
    assert half.contains(half.sample(rng))
    ball = domains.L1Ball(3, 2)
    points = np.array([ball.sample(rng) for _ in range(3000)])
    assert np.mean(np.abs(points).sum(axis=1) <= 1) == pytest.approx(1 / 8, abs=0.02)
    assert np.abs(points.mean(axis=0)).max() < 0.05


@each_set
@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in ("wealth", "matrices", "hinge")])
def test_the_optimum_is_certified(domain, family):
    rounds, constraints = 40, constraints_of(domain)
    sequence, each = random_losses(family, np.random.default_rng(FAMILIES.index(family)), domain, rounds)
    env = BCOEnv(domain, sequence)
    run, bound = play(env, "center"), env.problem.bound
    best, _ = minimum(lambda x: cp.sum(each(x)), constraints, domain.dim)
    assert 0 < run.gap <= 1e-5 * run.regret
    assert abs(run.best_loss - best) <= run.gap + 2e-8 * rounds * bound  # the second term is cvxpy's error
    assert domain.contains(run.best_point)
    assert np.abs(each(cp.Constant(run.best_point)).value).max() <= bound
    t = run.curve.rounds[10]
    prefix, _ = minimum(lambda x: cp.sum(each(x)[:t]), constraints, domain.dim)
    expected = each(cp.Constant(domain.center)).value[:t].sum() - prefix
    assert run.curve.regret[10] == pytest.approx(expected, abs=1.1e-6 * t * bound)


@each_set
def test_the_optimum_of_a_python_function_with_kinks_is_certified(domain):
    centers = domain.center + np.random.default_rng(4).normal(size=(6, domain.dim)) + 0.4
    function = losses.Function(
        lambda t, x: np.abs(x - centers[t]).sum(), 6, gradient=lambda t, x: np.sign(x - centers[t])
    )
    run = play(BCOEnv(domain, function), "center")
    best, _ = minimum(lambda x: sum(cp.norm1(x - m) for m in centers), constraints_of(domain), domain.dim)
    assert abs(run.best_loss - best) <= run.gap + 1e-6 < 1e-4


def test_large_norm_balls_have_the_optimum_that_shrinkage_gives():
    """With each entry observed once, the best point is the projection of the observations."""
    rng = np.random.default_rng(5)
    target = rng.normal(size=(20, 20))
    left, values, right = np.linalg.svd(target)
    env = BCOEnv(domains.NuclearBall(20, 20, 9), losses.Squared(np.eye(400), target.ravel()))
    run = Comparator(env.sequence, Draws([0], 400), points=1).solve()
    assert run.best_point == pytest.approx((left * 9 * onto_simplex(values / 9) @ right).ravel(), abs=1e-5)
    assert run.gap < 1e-8 * run.center_regret
    target = rng.normal(size=1000)
    run = play(BCOEnv(domains.L1Ball(1000, 9), losses.Quadratic(losses.Constant(target)), horizon=50), "fkm")
    assert run.best_point == pytest.approx(np.sign(target) * 9 * onto_simplex(np.abs(target) / 9))
    assert run.projected_rounds == 0


def bowl_on(domain, rounds=1500):
    rng = np.random.default_rng(6)
    lowest = domain.minimize_linear(-np.ones(domain.dim) + 0.3 * rng.normal(size=domain.dim))
    return BCOEnv(domain, losses.Quadratic(lowest + 0.1 * rng.normal(size=(rounds, domain.dim))))


@pytest.mark.parametrize("name", ["half-disc", "spectraplex", "l1", "nuclear"])
@pytest.mark.parametrize(
    ("agent", "most"),
    [("auto", 0.15), ("anneal", 0.15), ("guarded", 0.2), ("fkm", 0.9), ("lin-ts", 0.2), ("cma-es", 0.2)],
)
def test_learners_learn_and_stay_inside(name, agent, most):
    run = play(bowl_on(SETS[name]()), agent)
    assert run.projected_rounds == 0
    assert run.relative_regret < most
    assert run.compiled or agent == "cma-es"
    assert not run.regret > run.regret_bound


@pytest.mark.parametrize("agent", ["scrible", "hazan-levy", "adabco-smooth-centered", "online-newton"])
def test_learners_that_need_a_barrier_decline(agent):
    with pytest.raises(bco_gym.Unsupported, match=r"needs a barrier, and HalfDisc\(dim=2\) has none"):
        play(bowl_on(HalfDisc(), 10), agent)


@pytest.mark.parametrize("agent", ["auto", "anneal", "cma-es"])
def test_searches_are_indifferent_to_the_units_of_a_coordinate(agent):
    def regret(units):
        domain = Stretched(units)
        centers = np.random.default_rng(7).normal([-0.9, 0.1], 0.1, size=(1000, 2)) * units
        run = play(BCOEnv(domain, losses.Quadratic(centers, np.diag(1 / np.square(units)))), agent)
        assert run.projected_rounds == 0
        return run.relative_regret

    assert regret([30.0, 0.01]) < 3 * regret([1.0, 1.0]) < 0.3


def test_frank_wolfe_never_projects():
    problem = bco_gym.Problem(domain := Counted(), horizon=400, bound=2, lipschitz=1)
    agent = bco_gym.make_agent("frank-wolfe", problem, seed=0)
    before = domain.calls
    for _ in range(400):
        agent.observe(float(agent.act()[0]))
    assert domain.calls == before
    assert agent.point[0] < -0.1
    assert 20 <= agent.figures()["oracle_calls"] <= 16 * 400


def test_a_set_in_python_is_played_as_its_compiled_twin_is():
    class Diamond(domains.Domain):
        center, radius, inner_radius = np.zeros(6), 2.0, 2 / 6**0.5
        project, minimize_linear = staticmethod(SETS["l1"]().project), staticmethod(SETS["l1"]().minimize_linear)

    twin = play(bowl_on(SETS["l1"](), 300), "fkm", record=True)
    assert play(bowl_on(Diamond(), 300), "fkm", record=True).points == pytest.approx(twin.points, abs=1e-12)
    with bco_gym.interpreted():
        assert play(bowl_on(Diamond(), 300), "fkm", record=True).points == pytest.approx(twin.points, abs=1e-12)


class Counted(HalfDisc):
    calls, fails = 0, False

    def project(self, x):
        self.calls += 1
        if self.fails:
            raise ZeroDivisionError("mine")
        return super().project(x)


def test_only_a_point_in_the_measured_inner_ball_is_spared_a_call():
    declared = type("Declared", (Counted,), {"radius": 1.1, "inner_radius": 0.4, "rounding": 0.4 * np.eye(2)})()
    for domain, calls in ((Counted(), 0), (declared, 1)):
        compiled, before = domain.compiled_region(), domain.calls
        assert region.inside(compiled, np.array([0.1, 0.05])) and domain.calls - before == calls
        assert not region.inside(compiled, np.array([0.0, -1e-6]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_state_calls_its_own_copy_of_the_set(duplicate):
    first = Counted()
    second, regions = duplicate((first, stack([first.compiled_region()] * 2)))
    before, point = first.calls, np.array([3.0, -1.0])
    region.project(point, view(regions, 1))
    assert (first.calls, second.calls, point.tolist()) == (before, before + 1, [1, 0])
    lone = stack([Counted().compiled_region()]), duplicate(Counted().compiled_region())
    gc.collect()
    assert all(region.inside(each, np.array([0.0, 0.5])) for each in (view(lone[0], 0), lone[1]))


def test_an_error_in_a_method_passes_through_compiled_code():
    env = bowl_on(Counted(), 10)
    env.sequence.domain.fails = True
    with pytest.raises(ZeroDivisionError, match="mine"):
        play(env, "fkm")


def altered(**members):
    return type("Mine", (HalfDisc,), members)()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"center": [0.0, 2.0]}, "its `center`, and so must be in the set"),
        ({"center": [0, 0]}, "center is on the boundary"),
        ({"center": np.eye(2)}, "Mine.center must be a vector"),
        ({"center": vars(domains.Domain)["center"]}, "Mine needs a `center`"),
        ({"project": lambda self, x: None}, r"Mine.project\(.*\) returned None, but must return a vector of 2"),
        ({"project": lambda self, x: x[:, None]}, r"returned an array of shape \(2, 1\)"),
        ({"project": lambda self, x: x}, "methods disagree"),
        ({"project": lambda self, x: HalfDisc.project(self, 0.9 * x)}, "must be in the set"),
        ({"project": lambda self, x: x / max(1, np.linalg.norm(x))}, "methods disagree"),
        ({"project": lambda self, x: (x / max(1, np.linalg.norm(x))).clip([-1, 0])}, "not the nearest point"),
        ({"minimize_linear": lambda self, cost: HalfDisc.minimize_linear(self, -cost)}, "not a minimum"),
        ({"minimize_linear": lambda self, cost: -cost / np.linalg.norm(cost)}, "an answer of minimize_linear"),
        ({"minimize_linear": lambda self, cost: cost * np.nan}, "finite numbers"),
        ({"minimize_linear": lambda self, cost: self.center}, "one point for every cost"),
        ({"radius": 1}, "Mine.radius is 1, but .* has a point 1.07703 away"),
        ({"inner_radius": 0.5}, "Mine.inner_radius is 0.5"),
        ({"low": -1}, "Mine.low is -1"),
        ({"high": np.array([1, 0.5])}, "Mine.high"),
        ({"rank": 1}, "Mine.rank is 1"),
        ({"dim": 3}, "Mine.dim is 3"),
        ({"finite": True}, "Use Finite"),
    ],
)
def test_a_wrong_set_is_refused_before_the_first_round(members, message):
    with pytest.raises(InputError, match=message):
        BCOEnv(altered(**members), losses.Linear(losses.Constant([1.0, 0.0])), horizon=5)


def test_a_minimum_that_is_wrong_only_for_the_runs_own_cost_gives_no_certificate():
    def rarely_wrong(self, cost):
        return [1, 0] if abs(cost[0] - 0.3 * cost[1]) < 1e-6 else HalfDisc.minimize_linear(self, cost)

    with pytest.raises(InputError, match="methods disagree"):
        play(
            BCOEnv(altered(minimize_linear=rarely_wrong), losses.Linear(losses.Constant([-0.3, -1.0])), horizon=5),
            "center",
        )


def test_a_subclass_of_a_built_in_set_may_not_change_it():
    class Half(domains.Ball):
        def project(self, x):
            return np.abs(super().project(x))

    with pytest.raises(InputError, match="For a set of your own"):
        BCOEnv(Half(2), losses.Linear(losses.Constant([1.0, 0.0])), horizon=5)


def test_a_frozen_dataclass_with_an_inexact_projection_plays():
    @dataclasses.dataclass(frozen=True)
    class Disc(domains.Domain):
        radius: float
        kind: type
        center = (0, 0)

        def project(self, point):
            return (point / max(1, np.linalg.norm(point) / self.radius)).astype(self.kind)

        def minimize_linear(self, c):
            return -self.radius * c / np.linalg.norm(c)

    run = play(BCOEnv(Disc(2.0, np.float32), losses.Distance(losses.Constant([3.0, 4.0])), horizon=300), "anneal")
    assert (run.projected_rounds, run.best_loss) == (0, pytest.approx(900))
    assert run.gap < 1e-4 * 600


def test_the_optimum_under_a_constraint_is_certified():
    low_enough = losses.Linear(losses.Constant([0.0, 1.0]), losses.Constant(-0.6))
    run = play(
        BCOEnv(HalfDisc(), losses.Linear(losses.Constant([-1.0, -2.0])), horizon=50, constraints=[low_enough]), "center"
    )
    assert run.best_point == pytest.approx([0.8, 0.6], abs=1e-5)
    assert run.gap < 1e-5


def test_a_set_that_calls_a_solver_plays():
    class Lens(domains.Domain):
        center = np.array([0.5, 0.0])

        def __init__(self):
            self.x, self.given = cp.Variable(2), cp.Parameter(2)
            within = [cp.norm(self.x) <= 1, cp.norm(self.x - [1, 0]) <= 1]
            self.nearest = cp.Problem(cp.Minimize(cp.norm(self.x - self.given)), within)
            self.lowest = cp.Problem(cp.Minimize(self.given @ self.x), within)

        def solve(self, problem, given):
            self.given.value = given
            problem.solve(solver=cp.CLARABEL)
            return self.x.value

        def project(self, x):
            return self.solve(self.nearest, x)

        def minimize_linear(self, cost):
            return self.solve(self.lowest, cost)

    run = play(BCOEnv(Lens(), losses.Quadratic(losses.Constant([0.5, 2.0])), horizon=40), "fkm", record=True)
    assert run.best_point == pytest.approx([0.5, 0.75**0.5], abs=1e-6)
    assert run.projected_rounds == 0
    assert run.points.std(axis=0).min() > 0.01


@pytest.mark.parametrize("radius", [1, 1000])
def test_newton_steps_on_a_wide_l1_ball_agree_with_cvxpy(radius):
    rng, ball = np.random.default_rng(0), domains.L1Ball(60, radius)
    root, gradient, x = rng.normal(size=(90, 60)), 20 * rng.normal(size=60), 0.5 * np.eye(60)[7]
    (step,) = ball.newton_steps(x[None], gradient[None], (root.T @ root)[None], np.zeros(1))
    _, best = minimum(lambda y: gradient @ y + cp.sum_squares(root @ (y - x)) / 2, constraints_of(ball), 60)
    assert x + step == pytest.approx(best, abs=1e-3)

import numpy as np
import pytest
from oracles import CONVEX, FAMILIES, random_domain, random_losses
from properties import check_constants_and_hints
from scipy import stats

from bco_gym import BCOEnv, InputError, domains
from bco_gym import losses as L
from bco_gym.losses.schedules.block import Block, Draws, instance_key


def values(schedule, horizon=100, seed=0, start=0):
    block = Block(Draws([instance_key(seed)], horizon), start, horizon - start)
    return np.broadcast_to(block[schedule], (schedule.dim, horizon - start)).T


def changes(rows):
    return (np.flatnonzero(np.abs(np.diff(rows, axis=0)).max(axis=1) > 1e-12) + 1).tolist()


def test_times_are_fractions_of_the_horizon():
    switching = L.Switching(L.Sphere(3), [0.25, 0.6])
    assert changes(values(switching)) == [25, 60]
    assert changes(values(switching, 1000)) == [250, 600]
    assert (values(switching, 1000)[::10] == values(switching)).all()
    assert changes(values(L.Switching(L.Uniform(), 3))) == [25, 50, 75]
    assert changes(np.diff(values(L.Drifting(L.Uniform(2), [0.3])), axis=0)) == [30]
    assert values(L.Trap(0.3, -2, 5)).ravel().tolist() == [-2] * 30 + [5] * 70
    assert values(L.PowerLaw(-0.5)).ravel() == pytest.approx(np.arange(1, 101) ** -0.5)
    assert values(L.PowerLaw(2)).ravel() == pytest.approx((np.arange(1, 101) / 100) ** 2)


def test_laws_have_their_distributions():
    def drawn(law):
        return values(L.Independent(law), 20_000)

    def irwin_hall(x):
        return sum(weight * np.maximum(x + 2 - k, 0) ** 4 for k, weight in enumerate([1, -4, 6, -4])) / 24

    uniform = drawn(L.Uniform(4, 3))
    assert stats.kstest(uniform.ravel(), stats.uniform(-3, 6).cdf).pvalue > 1e-3
    assert np.abs(np.corrcoef(np.hstack([uniform[1:], uniform[:-1]]).T) - np.eye(8)).max() < 0.03
    assert stats.kstest(drawn(L.Sphere(3, 2))[:, 1], stats.uniform(-2, 4).cdf).pvalue > 1e-3  # Archimedes
    normal = drawn(L.Normal(3, 2))
    assert stats.kstest(normal.ravel(), stats.norm(0, 2).cdf).pvalue > 1e-3
    assert stats.kstest((normal**2).sum(axis=normal.shape.index(3)) / 4, stats.chi2(3).cdf).pvalue > 1e-3
    assert stats.kstest(drawn(L.Bell(1, 2)).ravel(), irwin_hall).pvalue > 1e-3
    assert drawn(L.Signs(2, 3)).mean() == pytest.approx(0, abs=0.05)
    subsets = drawn(L.Subset(5, 2))
    assert (subsets.sum(axis=1) == 2).all() and subsets.mean(axis=0) == pytest.approx(0.4, abs=0.02)


def test_a_schedule_used_twice_repeats_itself_and_an_equal_one_does_not():
    one, other = L.Independent(L.Uniform(2)), L.Independent(L.Uniform(2))
    assert not values(one - one).any() and values(one - other).all()
    prints = [BCOEnv(domains.Ball(2), L.Linear(one + second)).fingerprint() for second in (one, other)]
    assert prints[0] != prints[1]


@pytest.mark.parametrize("seed", range(25))
def test_random_expressions_stay_within_their_spread_from_any_start(seed):
    rng = np.random.default_rng(seed)

    def expression(depth, dim):
        law = rng.choice([L.Uniform, L.Signs, L.Sphere, L.Bell, L.Normal, L.Subset])(dim, scale=rng.uniform(0.1, 2))
        if depth == 0:
            return [L.Independent(law), L.Fixed(law), L.Drifting(law, 3), L.Constant(rng.normal(size=dim))][
                rng.integers(4)
            ]
        a, b, number = expression(depth - 1, dim), expression(depth - 1, dim), expression(depth - 1, 1)
        mapped = rng.normal(size=(dim, dim)) @ a
        options = [
            a + b,
            a * b,
            number * a,
            a - number,
            mapped,
            a.dot(b) + a,
            a.sign(),
            a * L.Trap(0.4, 2, -1),
        ]
        return options[rng.integers(len(options))]

    schedule = expression(3, 3)
    spread = schedule.spread(100)
    for instance in range(5):
        rows = values(schedule, seed=instance)
        assert (np.abs(rows - spread.middle.T) <= spread.half.T + 1e-9).all()
        assert np.linalg.norm(rows - spread.middle.T, axis=1).max() <= spread.radius[0] + 1e-9
        assert values(schedule, seed=instance, start=37) == pytest.approx(rows[37:], abs=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", CONVEX)
def test_constants_derived_from_arrays_hold(kind, family):
    rng = np.random.default_rng(3)
    domain, _ = random_domain(kind, rng, 3)
    env = BCOEnv(domain, random_losses(family, rng, domain, 20)[0], reveal_curvature=True)
    seen = check_constants_and_hints(env, seeds=1, rounds=20)
    assert 0 < seen["bound"] <= env.problem.bound


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: L.Linear([1, 2]), "a row a round"),
        (lambda: L.Linear([[1, 2], [3, np.nan]]), r"vectors\[1, 1\] is nan"),
        (lambda: L.Linear([[1, 2], [3]]), "rectangular"),
        (lambda: L.Linear(np.ma.masked_equal([[1, -9]], -9)), "masked"),
        (lambda: L.Linear(L.Fixed(L.Sphere(2, 1e200))), "limit"),
        (lambda: L.Linear(np.ones((5, 3))), "3 entries"),
        (lambda: L.Linear(np.ones((0, 2))), "at least 1"),
        (lambda: L.Squared(np.ones((5, 2)), np.ones(4)), r"\[4, 5\]"),
        (lambda: L.Logistic(np.ones((2, 2)), [1, 0]), r"labels\[1\] is 0"),
        (lambda: L.Quadratic(np.ones((2, 2)), [1, -1]), "not convex"),
        (lambda: L.Quadratic(np.ones((2, 2)), [[1, 2], [2, 1]]), "semidefinite"),
        (lambda: L.LogWealth(np.ones((2, 2))), "r·x > 0"),
        (lambda: -1 * L.Distance(np.ones((2, 2))), "zero or more"),
        (lambda: L.Linear(L.Switching(L.Sphere(2), [0.5, 0.2])), "increasing"),
        (lambda: L.Linear(L.Independent(2)), "a law"),
        (lambda: L.Linear(L.Sphere(2)), "Independent"),
        (lambda: np.ones((5, 2)), "losses.Linear"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        BCOEnv(domains.Ball(2), build())

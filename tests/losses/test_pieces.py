import itertools

import cvxpy as cp
import numpy as np
import pytest
from oracles import CONVEX, FAMILIES, minimum, random_domain, random_losses

from bco_gym import BCOEnv, InputError, domains, losses, play
from bco_gym.losses.schedules.block import Draws

LAW = losses.Sphere(3, 0.5)
STRICTLY_CONVEX = ["quadratic", "squared", "distance"]


@pytest.mark.parametrize(("kind", "family"), [*zip(itertools.cycle(CONVEX), FAMILIES * 2)])
def test_each_piece_agrees_with_cvxpy(kind, family):
    rng = np.random.default_rng([CONVEX.index(kind), FAMILIES.index(family)])
    domain, constraints = random_domain(kind, rng, 3)
    sequence, each = random_losses(family, rng, domain, 60)
    run = play(BCOEnv(domain, sequence, pieces=[10, 35]), "center")
    spans = [slice(0, 10), slice(10, 35), slice(35, 60)]
    values, points = zip(*(minimum(lambda x, span=span: cp.sum(each(x)[span]), constraints, 3) for span in spans))
    assert 0 < run.dynamic_gap <= 1e-6 * run.center_dynamic_regret
    assert run.dynamic_regret == pytest.approx(run.total_loss - sum(values), abs=run.dynamic_gap + 1e-5)
    if family in STRICTLY_CONVEX:
        assert run.path_length == pytest.approx(np.linalg.norm(np.diff(points, axis=0), axis=1).sum(), abs=2e-3)
        paid = np.concatenate([each(cp.Constant(x)).value[span] for x, span in zip(points, spans)])
        rounds, regret = run.dynamic_curve
        assert regret == pytest.approx(np.cumsum(each(cp.Constant(domain.center)).value - paid)[rounds - 1], abs=5e-3)


@pytest.mark.parametrize("family", [losses.Quadratic, losses.Distance])
def test_a_piece_a_round_follows_each_rounds_minimiser(family):
    centers = np.random.default_rng(0).normal(size=(3000, 3))
    nearest = centers.clip(-1, 1)
    run = play(BCOEnv(domains.Box(-np.ones(3), 1), family(centers), pieces=3000), "center")
    apart = np.linalg.norm(centers - nearest, axis=1)
    least = apart.sum() if family is losses.Distance else apart @ apart / 2
    assert run.total_loss - run.dynamic_regret == pytest.approx(least, abs=run.dynamic_gap)
    assert run.path_length == pytest.approx(np.linalg.norm(np.diff(nearest, axis=0), axis=1).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("vectors", "expected"),
    [
        (losses.Fixed(LAW) + losses.Independent(LAW), [0]),
        (losses.Switching(LAW, [0.25, 0.501]), [0, 20, 41]),
        (losses.Fixed(LAW) * losses.Trap([0.1, 0.3]) + losses.Switching(LAW, 1), [0, 8, 24, 40]),
        (losses.Drifting(LAW, 1), range(0, 80, 5)),
        (losses.Fixed(LAW) * losses.PowerLaw(-0.5), range(0, 80, 10)),
    ],
)
def test_pieces_are_cut_where_the_schedules_switch(vectors, expected):
    env = BCOEnv(domains.Ball(3), losses.Linear(vectors), horizon=80)
    assert env.sequence.piece_starts(Draws([0], 80)).tolist() == list(expected)


@pytest.mark.parametrize(
    "loss",
    [
        losses.Linear(losses.Constant([1, 0, -1])),
        losses.Quadratic(losses.Fixed(LAW)),
        losses.Distance(losses.Fixed(LAW)),
        losses.Absolute(losses.Fixed(LAW), 0.1),
        losses.Hinge(losses.Fixed(LAW) * 5, 1),
        losses.Logistic(losses.Constant([1, 0, 2]), 1),
    ],
    ids=repr,
)
def test_a_cut_in_the_offsets_adds_no_path(loss):
    jumps = losses.Linear(losses.Constant(np.zeros(3)), losses.Switching(losses.Uniform(), [0.07, 0.2, 0.61]))
    env = BCOEnv(domains.Box(-np.ones(3), 1), loss + jumps, horizon=300)
    run = play(env, "center")
    assert len(env.sequence.piece_starts(Draws([0], 300))) == 4 and run.path_length == 0
    assert run.dynamic_regret == pytest.approx(run.regret, abs=run.gap + run.dynamic_gap)


def test_a_piece_with_a_choice_stays_with_its_neighbours():
    vectors = np.array([[0, 0], [1, 0], [1, 1], [0, 0], [0, 1], [-1, 0], [0, 0], [-1, 1]])
    assert play(BCOEnv(domains.Box(-np.ones(2), 1), losses.Linear(vectors), pieces=8), "center").path_length == 2


@pytest.mark.parametrize("family", [losses.Squared, losses.Absolute])
@pytest.mark.parametrize("switches", [0, 1])
def test_rounds_with_many_best_points_share_the_one_that_they_have_in_common(family, switches):
    rng = np.random.default_rng(0)
    features, best = rng.normal(size=(200, 3)), rng.uniform(-0.5, 0.5, (switches + 1, 3))
    targets = (features * np.repeat(best, 200 // len(best), axis=0)).sum(axis=1)
    run = play(BCOEnv(domains.Ball(3), family(features, targets), pieces=200), "center")
    assert run.path_length == pytest.approx(np.linalg.norm(best[-1] - best[0]), abs=1e-4)
    assert run.dynamic_regret == pytest.approx(run.total_loss, abs=run.dynamic_gap)


def test_arrays_and_functions_have_pieces_only_when_asked():
    centers = np.repeat([[0.5, 0], [0, -0.5]], 5, axis=0)
    function = losses.Function(
        lambda t, x: (x - centers[t]) @ (x - centers[t]) / 2, 10, gradient=lambda t, x: x - centers[t]
    )
    for loss in (losses.Quadratic(centers), function):
        assert np.isnan(play(BCOEnv(domains.Ball(2), loss), "center").dynamic_regret)
        run = play(BCOEnv(domains.Ball(2), loss, pieces=2), "center")
        assert (run.dynamic_regret, run.path_length) == pytest.approx((1.25, 0.5**0.5), abs=1e-3)


@pytest.mark.parametrize("pieces", [0, 11, 2.5, True, "many", [3, 3], [5, 2], [10], [-1], [0.5], [[1]], [1, None]])
def test_bad_pieces_are_refused(pieces):
    with pytest.raises(InputError, match="piece"):
        BCOEnv(domains.Ball(3), losses.Linear(losses.Fixed(LAW)), horizon=10, pieces=pieces)

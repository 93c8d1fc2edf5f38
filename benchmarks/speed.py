"""bco-gym beside the best alternatives, on one thread: python benchmarks/speed.py [WORD...]

Words choose rows by name. Each time is the best of three, after a warm-up that compiles.
"""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pool by this
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import itertools
import sys
import time
from functools import partial

import baselines
import gymnasium as gym
import numpy as np

import bco_gym
from bco_gym import BCOEnv, domains, losses
from bco_gym.losses.hindsight import Comparator
from bco_gym.losses.schedules.block import Draws

RNG, SEEDS = np.random.default_rng(0), itertools.count()


def best_time(work, count, repeats=3):
    """Seconds for each of the `count` units in `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) / count


def through_play(env, agent):
    """A new seed every time, so that the losses, the optimum and the curve are all included."""
    bco_gym.play(env, agent, horizon=10)
    return best_time(lambda: bco_gym.play(env, agent, seed=next(SEEDS)), env.problem.horizon)


def polytope(dim):
    """3·dim facets, none of them redundant above two dimensions."""
    A = np.vstack([np.eye(dim), -np.eye(dim), baselines.unit_vectors(np.random.default_rng(dim), dim, dim)])
    b = np.append(np.ones(2 * dim), np.full(dim, 0.8))
    domain = domains.Polytope(A, b)
    assert domain.nu == 3 * dim or dim == 2
    return A, b, domain


def noisy_vectors(dim, scale):
    return losses.Fixed(losses.Signs(dim, 0.6 * scale)) + losses.Independent(losses.Uniform(dim, 0.4 * scale))


def noisy_costs(scale, *shape):
    return scale * (0.6 * RNG.choice([-1, 1], shape[-1]) + RNG.uniform(-0.4, 0.4, shape))


def scrible(dim, horizon, baseline_rounds, routines=baselines.NUMPY, agent="scrible"):
    A, b, domain = polytope(dim)
    ours = through_play(BCOEnv(domain, losses.Linear(noisy_vectors(dim, 1 / dim)), horizon=horizon), agent)
    eta = np.sqrt(len(b) * np.log(horizon) / horizon) / dim
    if routines:
        costs = noisy_costs(1 / dim, baseline_rounds, dim)
        return ours, best_time(lambda: baselines.scrible(A, b, domain.center, costs, eta, RNG, routines), len(costs))
    import jax

    run = baselines.scrible_jax(A, b, domain.center, eta)
    given = jax.numpy.asarray(noisy_costs(1 / dim, 32, baseline_rounds, dim)), jax.random.split(jax.random.key(0), 32)
    assert np.isfinite(run(*given)).all()
    return ours, best_time(lambda: run(*given).block_until_ready(), 32 * baseline_rounds)


def adabco(dim, horizon, baseline_rounds):
    (A, b, domain), curvature = polytope(dim), 16 / (9 * dim)
    env = BCOEnv(domain, losses.Quadratic(noisy_vectors(dim, 0.5), curvature, offsets=-1), horizon=horizon)
    centers = noisy_costs(0.5, baseline_rounds, dim)
    theirs = best_time(lambda: baselines.adabco_smooth(A, b, domain.center, centers, curvature, RNG), len(centers))
    return through_play(env, "adabco-smooth"), theirs


def exp2(count, dim, horizon, baseline_rounds):
    actions, scale = baselines.unit_vectors(RNG, count, dim), dim**-0.5
    env = BCOEnv(domains.Finite(actions), losses.Linear(noisy_vectors(dim, scale)), horizon=horizon)
    costs = noisy_costs(scale, baseline_rounds, dim)
    theirs = best_time(lambda: baselines.exp2(actions, costs, RNG), len(costs))
    return through_play(env, "exp2(exploration='uniform')"), theirs


def fkm():
    env, costs = gym.make("BCO-Ball-v0", horizon=2_000_000), noisy_costs(0.4, 50_000, 5)
    state = bco_gym.make_agent("fkm", env.problem, seed=0).state
    return through_play(env, "fkm"), best_time(
        lambda: baselines.fkm(costs, state.eta, state.descent.delta, RNG), 50_000
    )


def stepping(env, actions, steps):
    """Whole episodes, with their resets and their final optimum."""

    def run():
        env.reset(seed=next(SEEDS))
        for action in itertools.islice(itertools.cycle(actions), steps):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated is True or truncated is True:  # vector environments reset themselves
                env.reset()

    run()
    return best_time(run, steps)


def step(projected):
    env, pendulum = gym.make("BCO-Polytope-v0"), gym.make("Pendulum-v1")
    domain = env.problem.domain
    points = RNG.uniform(-1, 1, (3000, 5)).astype(np.float32)
    actions = [x for x in points if domain.contains(x) != projected]
    return stepping(env, actions, 30_000), stepping(pendulum, list(points[:, :1].copy()), 10_000)


def vector():
    ours, theirs = (gym.make_vec(name, 1024, "vector_entry_point") for name in ("BCO-Ball-v0", "CartPole-v1"))
    return [stepping(envs, [envs.action_space.sample() for _ in range(50)], 10_000) for envs in (ours, theirs)]


def from_python(name, rounds=2000):
    """With set-up. The loss is a bare look-up, so that only the optimisers are timed."""
    noise = itertools.cycle(RNG.uniform(-0.3, 0.3, 9973).tolist())
    problem = gym.make("BCO-Polytope-v0", horizon=rounds).problem

    def loss(x):
        return next(noise) + x.item(0) ** 2 / 2

    def run():
        agent = bco_gym.make_agent(name, problem, seed=0)
        for _ in range(rounds):
            agent.observe(loss(agent.act()))

    run()
    return best_time(run, rounds), best_time(lambda: baselines.cmaes(5, rounds, loss), rounds)


def hindsight(family, summed=False, dim=20, rounds=100_000):
    """The final optimum from arrays. If `summed`, NumPy first reduces them to sufficient statistics for cvxpy."""
    import cvxpy as cp

    x, truth = cp.Variable(dim), baselines.unit_vectors(RNG, dim) / 2
    a = RNG.normal(size=(rounds, dim)) / dim**0.5
    b = a @ truth + 0.1 * RNG.normal(size=rounds)
    y, m, r = np.sign(b), a + truth, np.exp(a)
    build, objective = {
        "Linear": (lambda: losses.Linear(m), lambda: cp.sum(m @ x)),
        "Quadratic": (lambda: losses.Quadratic(m), lambda: rounds * cp.sum_squares(x) / 2 - cp.sum(m @ x)),
        "Squared": (lambda: losses.Squared(a, b), lambda: cp.sum_squares(a @ x - b) / 2),
        "Absolute": (lambda: losses.Absolute(a, b), lambda: cp.norm1(a @ x - b)),
        "Logistic": (lambda: losses.Logistic(a, y), lambda: cp.sum(cp.logistic(-cp.multiply(y, a @ x)))),
        "Hinge": (lambda: losses.Hinge(a, y), lambda: cp.sum(cp.pos(1 - cp.multiply(y, a @ x)))),
        "Distance": (lambda: losses.Distance(m), lambda: cp.sum(cp.norm(m - cp.reshape(x, (1, dim), "C"), axis=1))),
        "LogWealth": (lambda: losses.LogWealth(r), lambda: -cp.sum(cp.log(r @ x))),
    }[family]
    if summed:
        objective = {
            "Linear": lambda: m.sum(axis=0) @ x,
            "Quadratic": lambda: rounds * cp.sum_squares(x - m.mean(axis=0)) / 2,
            "Squared": lambda: cp.quad_form(x, a.T @ a) / 2 - (b @ a) @ x,
        }[family]
    domain = domains.Simplex(dim) if family == "LogWealth" else domains.Ball(dim)
    constraints = [x >= 0, cp.sum(x) == 1] if family == "LogWealth" else [cp.norm(x) <= 1]
    sequence = BCOEnv(domain, build()).sequence

    def ours():
        return Comparator(sequence, Draws([0], rounds), points=1).solve()

    def theirs():
        cp.Problem(cp.Minimize(objective() / rounds), constraints).solve(solver=cp.CLARABEL)

    assert ours().gap <= 1e-6 * rounds * sequence.bound
    return best_time(ours, 1), best_time(theirs, 1, repeats=3 if summed else 1)


ROWS = [
    ("SCRiBLe through play, d=5", "NumPy loop", partial(scrible, 5, 10**6, 10_000)),
    ("SCRiBLe through play, d=20", "NumPy loop", partial(scrible, 20, 200_000, 5000)),
    ("SCRiBLe through play, d=100", "NumPy loop", partial(scrible, 100, 10_000, 1000)),
    ("SCRiBLe through play, d=5", "JAX, vmap of 32", partial(scrible, 5, 10**6, 10_000, routines=None)),
    ("SCRiBLe through play, d=20", "JAX, vmap of 32", partial(scrible, 20, 200_000, 2000, routines=None)),
    ("SCRiBLe through play, d=5", "Raw LAPACK calls", partial(scrible, 5, 10**6, 10_000, baselines.RAW_LAPACK)),
    ("SCRiBLe through play, d=100", "Raw LAPACK calls", partial(scrible, 100, 10_000, 1000, baselines.RAW_LAPACK)),
    ("auto through play, d=24", "NumPy SCRiBLe loop", partial(scrible, 24, 10_000, 5000, agent="auto")),
    ("auto through play, d=70", "NumPy SCRiBLe loop", partial(scrible, 70, 10_000, 2000, agent="auto")),
    ("AdaBCO through play, d=5", "NumPy loop", partial(adabco, 5, 200_000, 2000)),
    ("AdaBCO through play, d=100", "NumPy loop", partial(adabco, 100, 3000, 300)),
    ("Exp2 through play, 16 actions, d=5", "NumPy loop", partial(exp2, 16, 5, 500_000, 10_000)),
    ("Exp2 through play, 2,000 actions, d=30", "NumPy loop", partial(exp2, 2000, 30, 10_000, 1000)),
    ("fkm through play, ball, d=5", "NumPy loop", fkm),
    ("step, feasible action", "Pendulum-v1", partial(step, False)),
    ("step, projected action", "Pendulum-v1", partial(step, True)),
    ("Vector step, 1,024 copies", "CartPole-v1", vector),
    ("auto through act and observe, d=5", "cmaes", partial(from_python, "auto")),
    ("scrible through act and observe, d=5", "cmaes", partial(from_python, "scrible")),
    *[
        (f"Hindsight optimum, {family}", "cvxpy", partial(hindsight, family))
        for family in ("Linear", "Quadratic", "Squared", "Absolute", "Logistic", "Hinge", "Distance", "LogWealth")
    ],
    *[
        (f"Hindsight optimum, {family}", "cvxpy on sums", partial(hindsight, family, summed=True))
        for family in ("Linear", "Quadratic", "Squared")
    ],
]


def shown(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


if __name__ == "__main__":
    print("| Work | Baseline | bco-gym | Baseline's time | Ratio |\n|---|---|--:|--:|--:|")
    for work, baseline, measure in ROWS:
        if not sys.argv[1:] or any(word in f"{work} {baseline}" for word in sys.argv[1:]):
            ours, theirs = measure()
            print(
                f"| {work} | {baseline} | {shown(ours)} | {shown(theirs)} | {theirs / ours:.1f}× |",
                flush=True,
            )

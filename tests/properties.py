"""Checks of an environment's constants and hints that use nothing but values of its losses."""

import numpy as np


def check_constants_and_hints(env, seeds, rounds):
    """Assert convexity and every stated bound. Return the extremes that were seen, to judge their slack."""
    problem, domain, rng = env.problem, env.problem.domain, np.random.default_rng(0)
    hull = getattr(domain, "hull", domain)
    extremes = hull.minimize_each(rng.normal(size=(300, domain.dim)))
    pool = np.vstack([extremes, *(hull.sample(rng) for _ in range(100))])
    seen = {name: [] for name in ("low", "high", "lipschitz", "smoothness", "flattest", "hint_slack")}
    for seed in range(seeds):
        _, info = env.reset(seed=seed)
        for t in range(problem.horizon):
            if t % (problem.horizon // rounds) == 0:
                _check_round(env, info["curvature"], pool, rng, seen)
            if t + 1 < problem.horizon:
                *_, info = env.step(pool[0])
    low, high = min(seen["low"]), max(seen["high"])
    largest = {name: max(seen[name]) for name in ("lipschitz", "smoothness")}
    slack = np.median(seen["hint_slack"], axis=0)
    return largest | {
        "bound": max(-low, high),
        "range": high - low,
        "flattest": min(seen["flattest"]),
        "hint_slack": slack,
    }


def _check_round(env, hint, pool, rng, seen):
    problem, domain = env.problem, env.problem.domain
    hull, inner = getattr(domain, "hull", domain), 0.01 * domain.inner_radius * domain.basis
    slope = (env.loss_at(domain.center + inner) - env.loss_at(domain.center - inner)) @ domain.basis
    pool = np.vstack([hull.minimize_linear(slope), hull.minimize_linear(-slope), pool])
    values, error = env.loss_at(pool), 1e-9 * problem.bound
    # Short chords in the steepest direction find the largest slopes and bends; long ones test the rest.
    x, y = pool[rng.integers(len(pool), size=(2, 200))]
    near = np.vstack([pool[[values.argmax(), values.argmin()]], pool[-4:]])
    near = near + 0.02 * (domain.center - near)
    size = 0.01 * domain.inner_radius
    probes = (near[:, None] + 1e-3 * size * np.vstack([0 * domain.center, domain.basis])).reshape(-1, domain.dim)
    probed = env.loss_at(probes).reshape(len(near), -1)
    uphill = (probed[:, 1:] - probed[:, :1]) @ domain.basis + 1e-300
    uphill *= size / np.hypot.reduce(uphill, axis=1, keepdims=True, initial=0)
    sloped = np.ptp(probed, axis=1) > 0
    x, y = np.vstack([x, (near + uphill)[sloped]]), np.vstack([y, (near - uphill)[sloped]])
    distinct = np.linalg.norm(x - y, axis=1) > 1e-9
    x, y = x[distinct], y[distinct]
    at_x, at_y, halfway = env.loss_at(x), env.loss_at(y), env.loss_at((x + y) / 2)
    apart, rise, sag = np.linalg.norm(x - y, axis=1), np.abs(at_x - at_y), 4 * (at_x + at_y - 2 * halfway)
    promised = np.einsum("ij,jk,ik->i", x - y, hint["strong_convexity"], x - y)
    assert np.abs(values).max() <= problem.bound + error
    assert (sag >= np.maximum(promised, problem.strong_convexity * apart**2) - error).all()
    assert (promised >= problem.strong_convexity * apart**2 - error).all()
    assert (rise <= min(hint["lipschitz"], problem.lipschitz) * apart + error).all()
    assert (sag <= min(hint["smoothness"], problem.smoothness) * apart**2 + error).all()
    slope, bend = (rise / apart).max(), ((sag - error) / apart**2).max()
    for name, value in (
        ("low", values.min()),
        ("high", values.max()),
        ("lipschitz", slope),
        ("smoothness", bend),
    ):
        seen[name].append(value)
    seen["flattest"].append((sag / apart**2).min())
    smooth = 0 < hint["smoothness"] < np.inf
    seen["hint_slack"].append((hint["lipschitz"] / (slope + 1e-300), hint["smoothness"] / bend if smooth else 1))

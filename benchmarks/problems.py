"""Random problems outside the catalogue, for developing a learner and for testing it on what it has not met."""

import numpy as np

from bco_gym import BCOEnv, domains
from bco_gym import losses as L

SHAPES = ("ball", "ellipsoid", "box", "simplex", "polytope")
FAMILIES = ("linear", "linear", "quadratic", "ill-conditioned", "squared", "absolute", "distance", "logistic", "hinge")
COURSES = ("stationary", "stationary", "stationary", "trap", "switching", "drifting", "offsets")


def random_domain(shape, dim, rng):
    turn, sides = np.linalg.qr(rng.normal(size=(dim, dim)))[0], 10 ** rng.uniform(-2, 0, dim)
    if shape == "ball":
        return domains.Ball(dim, 10 ** rng.uniform(-1, 1), rng.normal(size=dim))
    if shape == "ellipsoid":
        return domains.Ellipsoid(rng.normal(size=dim), turn * sides**2 @ turn.T)
    if shape == "box":
        return domains.Box(-sides, rng.uniform(0, 2) * sides)
    if shape == "simplex":
        return domains.Simplex(dim + 1)
    rows = np.vstack([np.eye(dim), -np.eye(dim), rng.normal(size=(dim, dim)) / dim**0.5])
    return domains.Polytope(rows / sides @ turn.T, rng.uniform(0.6, 1.4, 3 * dim))


def random_problem(seed, dims=(2, 3, 5, 5, 8, 12, 20, 50), horizons=(1_000, 10_000, 10_000), shapes=SHAPES):
    """An environment whose name says what was drawn."""
    rng = np.random.default_rng(seed)
    shape, family, course = (str(rng.choice(options)) for options in (shapes, FAMILIES, COURSES))
    dim, horizon = int(rng.choice(dims)), int(rng.choice(horizons))
    domain = random_domain(shape, dim, rng)
    # In the coordinates w, with x = center + out·w, the domain reaches about one unit from its centre.
    into = np.linalg.pinv(domain.rounding)
    extremes = [domain.minimize_linear(cost @ into) - domain.center for cost in rng.normal(size=(20, dim))]
    reach = np.median(np.linalg.norm(extremes @ into.T, axis=1))
    out, into = domain.rounding * reach, into / reach

    law = L.Sphere(dim, rng.uniform(0.4, 1.2))
    target = L.Fixed(law)
    if course == "trap":
        target = target * L.Trap(rng.uniform(0.05, 0.4), -rng.uniform(0.5, 1.5))
    elif course in ("switching", "drifting"):
        moving = L.Switching if course == "switching" else L.Drifting
        target = 0.6 * target + 0.6 * moving(law, np.sort(rng.uniform(0, 1, rng.integers(1, 10))))
    noise = 10 ** rng.uniform(-2.5, -0.4)
    offsets = L.Independent(L.Uniform(1, noise))
    if course == "offsets":
        offsets = offsets + L.Switching(L.Uniform(1, rng.uniform(0.2, 2)), int(rng.integers(5, 100)))
    jitter = L.Independent(L.Uniform(dim, rng.uniform(0, 2) * noise / dim**0.5))
    point = out @ (target + jitter) + domain.center
    scales = np.linalg.qr(rng.normal(size=(dim, dim)))[0] * np.geomspace(1, 10 ** rng.uniform(-2, 0), dim)
    raw = scales / np.linalg.norm(scales) * dim**0.25 @ L.Independent(L.Signs(dim))
    features = into.T @ raw
    if family == "linear":
        vectors = into.T @ (target + jitter)
        losses = L.Linear(vectors, -vectors.dot(domain.center))
    elif family in ("quadratic", "ill-conditioned"):
        root = into if family == "quadratic" else 2 * scales.T @ into
        losses = L.Quadratic(point, root.T @ root)
    elif family == "distance":
        losses = 1 / np.linalg.norm(out, 2) * L.Distance(point)
    elif family in ("squared", "absolute"):
        losses = (L.Squared if family == "squared" else L.Absolute)(features, features.dot(point))
    else:
        # These families have no intercept, so they are played on a copy of the domain about the origin.
        domain = centred(domain)
        labels = (raw.dot(target) + L.Independent(L.Uniform(1, rng.uniform(0, 0.3)))).sign()
        losses = 0.5 * (L.Logistic if family == "logistic" else L.Hinge)(3 * features, labels)
    losses = 10 ** rng.uniform(-3, 3) * (losses + L.Linear(np.zeros(domain.dim) * L.Trap(0), offsets))
    name = f"{shape} d={dim} {family} {course} noise={noise:.3f} T={horizon}"
    return BCOEnv(domain, losses, horizon=horizon, name=name)


def centred(domain):
    if isinstance(domain, domains.Ellipsoid):
        return domains.Ellipsoid(np.zeros(domain.dim), domain.shape)
    if isinstance(domain, domains.Box):
        return domains.Box(domain.low - domain.center, domain.high - domain.center)
    rows, limits = (domain.A, domain.b) if isinstance(domain, domains.Polytope) else (-np.eye(domain.dim), 0)
    flat = np.ones((domain.dim - domain.rank, domain.dim))
    return domains.Polytope(rows, limits - rows @ domain.center, flat, np.zeros(len(flat)))

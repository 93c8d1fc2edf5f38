"""CPU time to solve one instance under constraints that bind, over the time without them."""

import time
from timeit import repeat

import numpy as np

from bco_gym import losses
from bco_gym.envs.resolve import resolve_env
from bco_gym.losses.hindsight import CURVE_POINTS, Comparator
from bco_gym.losses.schedules.block import Draws
from bco_gym.losses.sequence import LossSequence

NAMES = ("Ball", "Trap", "MSet", "Polytope", "Regression", "Logistic", "Portfolio", "Absolute", "Decoy")


def seconds(solve):
    return min(repeat(solve, timer=time.process_time, number=1, repeat=7))


def ratio(name, horizon, count):
    """Each constraint is a noisy plane across the way from the centre to the free optimum, half way along."""
    sequence = resolve_env(f"BCO-{name}-v0", horizon=horizon).sequence
    domain, rng = sequence.domain, np.random.default_rng(0)

    def free():
        return Comparator(sequence, Draws([1], horizon), CURVE_POINTS).solve()

    way, constraints = free().best_point - domain.center, []
    for normal in way / np.linalg.norm(way) + rng.normal(0, 0.5 / domain.dim**0.5, (count, domain.dim)):
        noise = losses.Independent(losses.Uniform(1, 0.1)) - normal @ (domain.center + way / 2)
        constraints.append(losses.Linear(losses.Constant(normal), noise))
    constrained = LossSequence(domain, sequence.losses, horizon, constraints)

    def limited():
        return Comparator(constrained, Draws([1], horizon), CURVE_POINTS).solve()

    found = limited()
    assert found.multipliers.any() and not found.solver_failed
    return f"{seconds(limited) / seconds(free):.1f} × {1e3 * seconds(free):.1f} ms"


if __name__ == "__main__":
    print("| Id | T = 10⁴, one constraint | three | T = 10⁵, one | three |\n|---|--:|--:|--:|--:|")
    for name in NAMES:
        print(
            f"| {name} |", " | ".join(ratio(name, rounds, count) for rounds in (10**4, 10**5) for count in (1, 3)), "|"
        )

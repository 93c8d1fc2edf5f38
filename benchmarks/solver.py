"""CPU time to solve one instance: its optimum alone, with its curve and pieces, and with a piece for every round."""

import time
from functools import partial
from timeit import repeat

from bco_gym.envs.resolve import resolve_env
from bco_gym.losses.hindsight import CURVE_POINTS, Comparator
from bco_gym.losses.schedules.block import Draws

NAMES = ("Trap", "Skewed", "Polytope", "Regression", "Logistic", "Portfolio", "Absolute", "Decoy")


def solve(sequence, points):
    return Comparator(sequence, Draws([1], sequence.horizon), points, dynamic=True).solve()


def milliseconds(name, horizon, points, pieces):
    sequence = resolve_env(f"BCO-{name}-v0", horizon=horizon, pieces=pieces).unwrapped.sequence
    return 1e3 * min(repeat(partial(solve, sequence, points), timer=time.process_time, number=1, repeat=3))


if __name__ == "__main__":
    print("| Id | Optimum, T = 10⁴ | With curve and pieces | `pieces=T`, T = 10⁵ |\n|---|--:|--:|--:|")
    for name in NAMES:
        cases = (10**4, 1, 1), (10**4, CURVE_POINTS, None), (10**5, CURVE_POINTS, 10**5)
        print(f"| {name} |", " | ".join(f"{milliseconds(name, *case):,.1f} ms" for case in cases), "|")

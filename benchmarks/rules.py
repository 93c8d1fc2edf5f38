"""What each rule costs through each interface, in microseconds a play: python benchmarks/rules.py"""

import gymnasium as gym
import numpy as np
from speed import stepping, through_play

RULES = [{}, {"noise": 0.1}, {"noise": 0.1, "tails": 1.5}, {"delay": 20}, {"delay": 2000}, {"jitter": 2000}]
RULES += [{"switching_cost": 0.1}, {"memory": 1000}, {"record": True}]
ID, COPIES = "BCO-Ball-v0", 1024


def microseconds(rules):
    single, many = gym.make(ID, **rules), gym.make_vec(ID, COPIES, **rules)
    actions = np.random.default_rng(0).uniform(-0.4, 0.4, (50, many.num_envs, 5)).astype(np.float32)
    long = gym.make(ID, horizon=500_000, **rules)
    yield 1e6 * through_play(long, "fkm")
    yield 1e6 * stepping(single, list(actions[:, 0]), 20_000)
    yield 1e6 * stepping(many, list(actions), 3000) / many.num_envs


if __name__ == "__main__":
    print("| Rule | `fkm` through `play` | `step` | Vector step, a copy |\n|---|--:|--:|--:|")
    for rules in RULES:
        name = ", ".join(f"`{rule}={value}`" for rule, value in rules.items()) or "none"
        print(f"| {name} | {' | '.join(f'{time:.3g}' for time in microseconds(rules))} |", flush=True)

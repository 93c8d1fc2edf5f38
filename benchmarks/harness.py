"""What the harness costs: the speed-up from a second worker, the overhead of a run, and a report's time.

Run `python benchmarks/harness.py` on a quiet machine with at least two cores.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bco_agents.barrier.scrible import Scrible
from bco_agents.baselines.uniform import Uniform
from bco_gym import Results, evaluate
from bco_gym.cli.run import DEFAULT_AGENTS
from bco_gym.running import pool
from bco_gym.storing.records import Instance
from bco_gym.storing.store import Store

ENV, HORIZON = "BCO-Ball-v0", 100


class OwnUniform(Uniform):
    """The user's code, so each of its runs loads it afresh."""


class OwnScrible(Scrible):
    """Likewise, and compiled."""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def evaluation_seconds(agents: list[Any], **settings: object) -> float:
    """Into an empty folder, with start-up and the store included."""
    with tempfile.TemporaryDirectory() as folder:
        taken = seconds(partial(evaluate, agents, out=folder, progress=False, **settings))
    pool.retire()  # so that the next one starts its own workers, and the CPU time of these is counted
    return taken


def speed_up(agents: list[str] = DEFAULT_AGENTS) -> None:
    evaluation_seconds(agents, suite="standard", seeds=1)  # compiles
    one, two = (evaluation_seconds(agents, suite="standard", jobs=jobs) for jobs in (1, 2))
    print(f"Standard suite: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times as fast")


def cpu_seconds(agent: Any, seeds: int) -> float:
    """Of this process and its workers."""
    before = os.times()
    evaluation_seconds([agent], envs=ENV, horizon=HORIZON, seeds=seeds, jobs=1)
    return sum(os.times()[:4]) - sum(before[:4])


def short_runs(runs: int = 1500) -> None:
    """What one more run costs. The user's agents are the built-in ones, under a class of this script."""
    for built_in, own in (("uniform", OwnUniform), ("scrible", OwnScrible)):
        first, second = (
            (min(cpu_seconds(agent, runs + 1) for _ in range(3)) - min(cpu_seconds(agent, 1) for _ in range(3))) / runs
            for agent in (built_in, own)
        )
        print(f"A run of {built_in}: {1e3 * first:.2f} ms of CPU, and {second / first:.1f} times that as the user's")


def report_time() -> None:
    """On stores of 25 agents, filled with copies of one run on each id."""
    with tempfile.TemporaryDirectory() as folder:
        evaluate("center", suite="quick", seeds=1, out=folder, progress=False)
        sample = Store(folder).read()
    agents = [sample.agents[0]._replace(key=f"{number}", name=f"agent {number}") for number in range(25)]
    for size in (10_000, 100_000):
        seeds = range(size // (len(agents) * len(sample.envs)))
        instances = [Instance(env.key, seed) for env in sample.envs for seed in seeds]
        runs = [run._replace(agent=agent.key, seed=seed) for agent in agents for run in sample.runs for seed in seeds]
        with tempfile.TemporaryDirectory() as folder:
            Store(folder, create=True).add(replace(sample, agents=agents, instances=instances, runs=runs, requests=[]))
            table, page = (report_seconds(folder, format) for format in ("table", "html"))
        print(f"Report on {len(runs):,} runs: {table:.2f} s as a table, {page:.2f} s as a page")


def report_seconds(folder: str, format: str) -> float:
    return seconds(lambda: Results.load(folder).render(format))


if __name__ == "__main__":
    speed_up()
    short_runs()
    report_time()

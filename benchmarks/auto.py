"""The measurements on docs/auto.md: python benchmarks/auto.py ablation | faint | lazy | unbounded | unseen"""

import dataclasses
import math

import numpy as np
import pandas as pd
import typer
from problems import random_problem

import bco_gym
from bco_agents.adaptive.auto.agent import PARTS, Auto
from bco_gym import BCOEnv, domains
from bco_gym import losses as L
from bco_gym.envs.resolve import resolve_env
from bco_gym.running.suites import FIRST_SCORED_SEED, FIRST_TUNING_SEED

app = typer.Typer()


def figure(env, agent, seeds, regret="regret"):
    runs = [bco_gym.play(env, agent, seed=seed).figures for seed in seeds]
    return sum(run[regret] for run in runs) / sum(run[f"center_{regret}"] for run in runs)


def continuous(suite, **keywords):
    envs = [resolve_env(name, **keywords) for name in bco_gym.suite(suite).envs]
    return [env for env in envs if not env.problem.domain.finite]


def at_a_limit(agent, seeds):
    """The share of plays with a coordinate at its limit, in the second half of 5,000 rounds of pure noise."""
    env = BCOEnv(domains.Box(-np.ones(5), 1), L.Linear(np.zeros((5000, 5))), noise=1)
    points = np.array([bco_gym.play(env, agent, seed=seed, record=True).points[2500:] for seed in seeds])
    return (np.abs(points).max(axis=2) > 1 - 1e-6).mean()


@app.command()
def ablation(seeds: int = 6, hard_seeds: int = 4):
    """Each part left out in turn, on tuning seeds."""
    chosen = range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + seeds)
    standard, hard = continuous("standard"), continuous("adversarial", pieces=1)
    print("| Agent | Standard | Dynamic | Adversarial | Worst id | Ill-conditioned | At a limit in noise |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for agent in ["auto", *(f"auto(without={part!r})" for part in PARTS)]:
        static, dynamic = (
            np.clip([figure(env, agent, chosen, regret) for env in standard], 0, None).mean()
            for regret in ("regret", "dynamic_regret")
        )
        figures = np.clip([figure(env, agent, chosen[:hard_seeds]) for env in hard], 0, None)
        cells = f"{static:.3f} | {dynamic:.3f} | {figures.mean():.2f} | {figures.max():.2f}"
        cells += f" | {np.mean([figure(env, agent, chosen) for env in continuous('ill-conditioned')]):.2f}"
        print(
            f"| `{agent}` | {cells} | {at_a_limit(agent, range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + 20)):.0%} |",
            flush=True,
        )


def wandering_regression(seed, rounds=10_000, stages=100):
    """Least squares whose target is redrawn too often to follow, as in PyNOL's bandit example."""
    rng = np.random.default_rng(seed)
    features, targets = (rng.normal(size=(count, 3)) for count in (rounds, stages))
    features *= rng.random((rounds, 1)) ** (1 / 3) / np.linalg.norm(features, axis=1, keepdims=True)
    targets *= rng.random((stages, 1)) / np.linalg.norm(targets, axis=1, keepdims=True)
    labels = (features * targets.repeat(rounds // stages, axis=0)).sum(axis=1) + rng.normal(0, 0.05, rounds)
    return BCOEnv(domains.Ball(3), L.Squared(features, labels))


@app.command()
def faint(seeds: int = 60, agents: str = "center,fkm,anneal,auto"):
    """Where there is little to learn."""
    envs = [wandering_regression(seed) for seed in range(seeds)]
    print("| Agent | Total loss on the regression | At a limit in noise |\n|---|--:|--:|")
    for agent in agents.split(","):
        paid = np.mean([bco_gym.play(env, agent, seed=seed).total_loss for seed, env in enumerate(envs)])
        print(
            f"| `{agent}` | {paid:.0f} | {'–' if agent == 'fkm' else format(at_a_limit(agent, range(seeds)), '.0%')} |"
        )


def without_bound(problem, rng):
    return Auto(dataclasses.replace(problem, bound=math.inf), rng)


@app.command()
def unbounded(seeds: int = 10):
    """The adversarial score when the bound on the losses is kept from it, on the scored seeds."""
    envs = [env for env in bco_gym.suite("adversarial").envs if resolve_env(env).track == "adversarial"]
    chosen = range(FIRST_SCORED_SEED, FIRST_SCORED_SEED + seeds)
    for name, agent in (("Declared", "auto"), ("Not declared", without_bound)):
        figures = np.clip([figure(env, agent, chosen) for env in envs], 0, None)
        print(f"{name}: {figures.mean():.2f}; worst id {figures.max():.2f} ({envs[figures.argmax()]})")


def always_drawing(problem, rng):
    agent = Auto(problem, rng)
    search = agent.state.search
    recent = search.recent._replace(plays=search.recent.plays[:0].copy())
    agent.state = agent.state._replace(search=search._replace(recent=recent))
    return agent


@app.command()
def lazy(problems: int = 100, first: int = 1000):
    """What playing recent draws again adds to the dynamic regret, on random polytopes."""
    logarithms = []
    for seed in range(first, first + problems):
        env = random_problem(seed, dims=(10, 14, 20, 30), horizons=(1000, 5000), shapes=["polytope"])
        regrets = [figure(env, agent, range(3), "dynamic_regret") for agent in ("auto", always_drawing)]
        logarithms.append(math.log(abs(regrets[0] / regrets[1])))
    print(f"Geometric mean ratio {math.exp(np.mean(logarithms)):.3f} ± {np.std(logarithms) / problems**0.5:.3f}")


@app.command()
def unseen(problems: int = 50, rivals: str = "anneal,optimistic-scrible", first: int = 0):
    """Random problems, of kinds and from seeds that no tuning has used."""
    rows, agents = [], ["auto", *rivals.split(",")]
    for seed in range(first, first + problems):
        env = random_problem(seed)
        rows.append({"T": env.problem.horizon} | {agent: figure(env, agent, [seed]) for agent in agents})
        print(env.name, *(f"{rows[-1][agent]:.3f}" for agent in agents), flush=True)
    table = pd.DataFrame(rows).clip(lower=0).groupby("T")
    print(table.agg(["count", "median", "mean"]).round(3).to_string())


if __name__ == "__main__":
    app()

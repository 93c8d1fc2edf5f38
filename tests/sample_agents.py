"""Agents that behave in chosen ways. A worker imports an agent's module, so this one imports nothing heavy."""

import ctypes
import os
import re
import sys
import time
from pathlib import Path

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from bco_gym import Unsupported


class Wander:
    """Plays at random, drawing from NumPy's global stream as a careless agent would."""

    def __init__(self, problem, rng, step=0.1):
        self.domain, self.step = problem.domain, step

    def act(self):
        return self.domain.center + self.step * np.random.uniform(-1, 1, self.domain.dim)

    def observe(self, loss):
        pass


def faulty(problem, rng, fault):
    print("noise on standard output")
    match fault:
        case "raises":
            raise RuntimeError("on purpose")
        case "declines":
            raise Unsupported("not my kind of problem")
        case "exits":
            sys.exit(3)
        case "vanishes":
            os._exit(7)
        case "crashes":
            ctypes.string_at(0)
        case "compiles slowly":
            with global_compiler_lock:
                time.sleep(2.5)
            raise Unsupported("it was not stopped")
        case "hangs":
            hang()


def forks(problem, rng, folder, then):
    """Leaves a child that exits, plays on or hangs, and may die itself. Each process signs in."""
    if (child := os.fork()) == 0:
        if then == "exits":
            sys.exit(0)
        if then != "plays on":
            hang()
    else:
        (Path(folder) / f"run-{time.monotonic_ns()}-{child}").touch()
        if then == "kills itself":
            os.kill(os.getpid(), 9)
    return Wander(problem, rng)


def hang():
    re.fullmatch("(a+)+b", "a" * 99)  # in C, holding the interpreter's lock


def gated(problem, rng, folder, free):
    """Signs in with its process id. After `free` runs have begun, the rest hang until `open` exists."""
    folder = Path(folder)
    begun = len(list(folder.glob("run-*")))
    (folder / f"run-{time.monotonic_ns()}-{os.getpid()}").touch()
    if begun >= free and not (folder / "open").exists():
        hang()
    return Wander(problem, rng)


def process_ids(folder):
    """Of the `gated` runs that have begun, in order."""
    return [int(file.name.rpartition("-")[2]) for file in sorted(folder.glob("run-*"))]


class Brittle:
    """Plays only on finite sets, and crashes on a long run that is ever loud."""

    def __init__(self, problem, rng):
        if not problem.domain.finite:
            raise Unsupported("it needs a finite set")
        self.problem, self.rng = problem, rng

    def act(self):
        return self.problem.domain.sample(self.rng)

    def observe(self, loss):
        if self.problem.horizon > 100 and abs(loss) > 0.9:
            raise RuntimeError("too loud")


class Placed:
    def __init__(self, problem, rng, at=(0.0,)):
        self.act, self.observe = lambda: list(at), lambda loss: None


class Follow:
    def __init__(self, problem, rng, step=1.0):
        self.point, self.step = problem.domain.center.copy(), step

    def act(self):
        return self.point

    def observe(self, loss):
        self.point[0] = np.tanh(self.step * loss)


class Stands:
    def __init__(self, point):
        self.act, self.observe = lambda: point, lambda loss: None


LAMBDAS = [lambda problem, rng: Stands([os.getpid() / 2**23]), lambda problem, rng: Stands([-os.getpid() / 2**23])]


def constant(value):
    class Mine:
        def __init__(self, problem, rng):
            pass

        def act(self):
            return [value] * 5

        def observe(self, loss):
            pass

    return Mine


def agent_playing(point):
    """An agent that plays `point(domain, rng)`. Being local, its class is sent to workers by value."""

    class Agent:
        def __init__(self, problem, rng):
            self.domain, self.rng = problem.domain, rng

        def act(self):
            return point(self.domain, self.rng)

        def observe(self, loss):
            pass

    return Agent


def convex_only(domain, rng):
    if domain.finite:
        raise Unsupported("no finite sets")
    return domain.sample(rng)


def strays_at_random(domain, rng):
    return 9 + np.random.default_rng().random(domain.dim)


def moves_at_home(home, domain, rng):
    return domain.center + 0.01 * (os.getpid() == home)

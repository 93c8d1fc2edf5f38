"""A user's agents, losses and figures. Workers import this module, so it imports nothing heavy."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
from own_domains import HalfDisc

from bco_gym import BCOEnv, domains, losses


def in_database():
    with closing(sqlite3.connect("settings.db")) as database:
        return database.execute("SELECT point FROM settings").fetchone()[0]


def newest_checkpoint():
    with open("runs/log.txt", "a") as log:
        log.write("x")
    return max(Path("runs").glob("*.ckpt")).stem


READERS = {
    "newest": newest_checkpoint,
    "link": lambda: Path("latest").read_text(),
    "database": in_database,
    "child": lambda: subprocess.check_output("cat *.dat", shell=True),
    "variable": lambda: os.environ["POINT"],
    "nothing": lambda: 0.1,
    "chance": lambda: np.random.default_rng().random() / 2,
}


class Reader:
    def __init__(self, problem, rng, source="variable"):
        self.point = np.full(problem.domain.dim, float(READERS[source]()))

    def act(self):
        return self.point

    def observe(self, loss):
        pass


class Halved(BCOEnv):
    def step(self, action):
        return super().step(np.multiply(action, self.share))


def forgetful():
    calls = []

    def loss(t, x):
        calls.append(t)
        return (x[0] - min(len(calls), 50) / 100) ** 2

    return BCOEnv(domains.Ball(1), losses.Function(loss, 5))


def movement(run):
    return np.linalg.norm(np.diff(run.points, axis=0, prepend=run.points[:1]), axis=1).cumsum()


class Counts:
    def __init__(self, problem, rng):
        self.domain, self.calls = problem.domain, []

    def act(self):
        self.calls.append(len(self.calls) + 1)
        return self.domain.center

    def observe(self, loss):
        pass

    def figures(self):
        return {"calls": self.calls}


def drawn_game(rng, shift=0.0):
    return HalfDisc(), losses.Linear(rng.normal(size=(20, 2)) + shift)


SEEN = []


def tells_the_losses(problem, rng):
    SEEN.append(0.5)
    return Reader(problem, rng, "nothing")


def told_loss(t, x):
    return sum(SEEN) * x[0]


def loss_from_a_file(t, x):
    return float(Path("slope").read_text()) * x[0]


def scaled_movement(run):
    return float(Path("scale").read_text()) * movement(run)


def undefined(run):
    return np.nan

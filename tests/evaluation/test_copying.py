"""`evaluate` plays the objects that the user's process holds, and so gives the number that `play` gives."""

import importlib
import os
import random
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
from evaluation.test_isolation import LINE, QUIET, points, write
from sample_agents import Stands
from sample_parts import tells_the_losses, told_loss

from bco_gym import BCOEnv, domains, evaluate, losses, play

pytestmark = pytest.mark.usefixtures("folder")

# Each case is a function that gives the point to stand on. They share a class, and so one worker.
CASES = """
import dataclasses, enum, functools, logging, multiprocessing, os, shutil, threading, typing
from random import gauss
import numpy as np
from numpy.random import uniform
from . import config
from .config import VALUES

np.set_printoptions(precision=2)
log, UNSET, SHIFT, UNUSED_LOCK = logging.getLogger(__name__), object(), 0.0, threading.Lock()
FIRST = SECOND = np.zeros(1)
FLAT = np.zeros(6)
COLUMN = FLAT.reshape(2, 3)[::-1, 1]

class Pace(enum.Enum):
    SLOW = 0.1, 2
    def __init__(self, step, times):
        self.stride = step * times

@dataclasses.dataclass(frozen=True)
class Settings:
    pace: Pace = Pace.SLOW
    tags: list = dataclasses.field(default_factory=list)
    @functools.cached_property
    def stride(self):
        return self.pace.stride

class Registered:
    kinds = {}
    def __init_subclass__(cls, name):
        Registered.kinds[name] = cls
class Slow(Registered, name="slow"):
    pace = Pace.SLOW

def two_names():
    FIRST[0] += 0.3
    return SECOND[0]
def view():
    COLUMN[0] += 0.4
    return FLAT[4]
def set_at_run_time(by=UNSET):
    return Agent.rate + SHIFT + VALUES["x"] + (by is not UNSET)
def one_namespace():
    config.RATE += 0.1
    return config.rate()
def late_import():
    from .late import POINT
    return POINT
def classes():
    log.info("built")
    return dataclasses.replace(Settings(), pace=Slow.kinds["slow"].pace).stride
def global_streams():
    return gauss(0, 0.1) + uniform(0, 0.1) + np.random.normal(0, 0.1)
@functools.cache
def cached(x=0.25):
    return x
def pool():
    with multiprocessing.Pool(1) as workers:
        return workers.map(cached, [0.35])[0]
def copy():
    return os.path.getsize(shutil.copy2(config.__file__, "copy.txt", follow_symlinks=False)) / 1000
def library_setting():
    return np.get_printoptions()["precision"] / 10

class Agent:
    def __init__(self, problem, rng, case):
        self.point = case()
    def act(self):
        return [self.point]
    def observe(self, loss):
        pass
"""


def imported(folder, monkeypatch, name, files):
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module(name)


def test_a_package_plays_as_this_process_holds_it(folder, monkeypatch, capsys):
    config = "VALUES, RATE = {'x': 0.0}, 0.0\ndef rate(): return RATE"
    files = {"lab/__init__.py": "", "lab/cases.py": CASES, "lab/config.py": config, "lab/late.py": "POINT = 0.0"}
    with np.printoptions():
        lab = imported(folder, monkeypatch, "lab.cases", files)
        lab.Agent.rate, lab.SHIFT, lab.VALUES["x"], lab.config.RATE = 0.3, 0.02, 0.001, 0.5
        importlib.import_module("lab.late").POINT = 0.7
        cases = [lab.two_names, lab.set_at_run_time, lab.one_namespace, lab.late_import, lab.classes, lab.cached]
        cases.append(lab.view)
        agents = [partial(lab.Agent, case=case) for case in (*cases, lab.library_setting, lab.pool, lab.copy)]
        agents.append(partial(lab.Agent, case=lab.global_streams))
        runs = evaluate(agents, envs=LINE, seeds=[0, 1], **QUIET).runs
        first, second = runs.total_loss.to_numpy().reshape(2, -1)
        assert first.tolist() == [play(LINE, agent).total_loss for agent in agents], runs.traceback.tolist()
    assert first[:9] == pytest.approx([0.3, 0.321, 0.6, 0.7, 0.2, 0.25, 0.4, 0.2, 0.35])
    assert (first == second).tolist() == [True] * 10 + [False]
    assert not capsys.readouterr().err


LEARNER = """
import torch
NET = torch.nn.Linear(1, 1)
FLAT = torch.nn.utils.parameters_to_vector(NET.parameters()).detach()
torch.nn.utils.vector_to_parameters(FLAT, NET.parameters())
OPT = torch.optim.SGD(NET.parameters(), lr=0.1)
class Agent:
    def __init__(self, problem, rng):
        pass
    def act(self):
        self.x = NET(torch.randn(1).float() / 10).tanh()
        return (self.x.detach() / 2 + FLAT[1].tanh() / 2).numpy()
    def observe(self, loss):
        OPT.zero_grad(), self.x.sum().backward(), OPT.step()
"""


def test_an_optimiser_keeps_its_networks_weights(folder, monkeypatch, capsys):
    agent = imported(folder, monkeypatch, "learner", {"learner.py": LEARNER}).Agent
    env = BCOEnv(domains.Ball(1), losses.Linear([[1.0]] * 100))
    torch = sys.modules["learner"].torch
    torch.set_default_dtype(torch.float64)  # as a script does
    try:
        assert evaluate(agent, envs=env, seeds=[0], **QUIET).runs.regret[0] == play(env, agent).regret < 50
    finally:
        torch.set_default_dtype(torch.float32)
    assert not capsys.readouterr().err


def test_memory_that_a_copy_would_no_longer_share_plays_here(capsys):
    def agent(problem, rng, written, read):
        written[0] = 0.3
        return Stands(read)

    memory = bytearray(8)
    assert points(partial(agent, written=np.frombuffer(memory), read=np.frombuffer(memory)), seeds=1) == {
        "agent": {0.3}
    }
    assert "share memory" in capsys.readouterr().err


@pytest.mark.parametrize("found", ["getattr(sys.modules[__name__], 'POINT', 0.1)", "globals().get('POINT', 0.1)"])
def test_a_value_that_is_found_by_name_in_a_partly_copied_module_is_not_missed(folder, monkeypatch, capsys, found):
    write(folder / "partly.py", f"return [{found}]", top="import sys, threading; LOCK, POINT = threading.Lock(), 0.6")
    monkeypatch.delitem(sys.modules, "partly", raising=False)
    assert points(imported(folder, monkeypatch, "partly", {}).Agent, seeds=2) == {"Agent": {0.6}}
    assert "cannot be copied" in capsys.readouterr().err


def test_a_schedule_that_draws_from_a_global_stream_repeats_itself():
    class Noisy(losses.Constant):
        def values(self, block):
            return self.column * np.random.uniform()

    def total(seed):
        return play(BCOEnv(domains.Ball(1), losses.Linear(Noisy([1.0])), horizon=5), "uniform", seed=seed).best_loss

    assert total(0) == total(0) != total(1)


def test_an_agent_and_the_losses_share_what_they_share_here():
    env = BCOEnv(domains.Ball(1), losses.Function(told_loss, 1))
    assert points(tells_the_losses, envs=env, seeds=2) == {"tells_the_losses": {0.05}}


@pytest.mark.parametrize("held", ["threading.Lock()", "open('log.txt', 'a')"])
def test_what_cannot_be_copied_plays_here_and_says_so(folder, monkeypatch, capsys, held):
    write(folder / "locked.py", "return [CONFIG['x']]", top=f"import threading; CONFIG = {{'x': 0.0, 'held': {held}}}")
    monkeypatch.delitem(sys.modules, "locked", raising=False)
    module = imported(folder, monkeypatch, "locked", {})
    for x in (0.3, 0.4):
        module.CONFIG["x"] = x
        assert points(module.Agent, seeds=2, out="out") == {"Agent": {x}}
        assert capsys.readouterr().err.count("Agent cannot be copied to a worker") == 1


def test_a_time_limit_holds_here_too():
    def spins(problem, rng, lock):
        while True:
            pass

    runs = evaluate(partial(spins, lock=threading.Lock()), envs=LINE, seeds=2, timeout=0.05, **QUIET).runs
    assert runs.status.tolist() == ["timeout"] * 2


def test_a_module_that_is_imported_by_a_computed_name_is_not_played_without_its_values(folder, monkeypatch):
    imported(folder, monkeypatch, "hidden", {"hidden.py": "POINT = 0.0"}).POINT = 0.6
    assert points(write(folder / "agent.py", "return [__import__('hid' + 'den').POINT]"), seeds=1) == {"Agent": {0.6}}


def test_a_file_with_a_lock_still_plays_in_a_worker_whose_children_can_import_it(folder):
    top = "import multiprocessing, threading\nLOCK = threading.Lock()\ndef half(x): return x / 2"
    act = f"""with LOCK, multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.map(half, [float(os.getpid() != {os.getpid()})])"""
    agent = write(folder / "spawns.py", act, top + "\ndef one(run): return 1")
    assert points(agent, seeds=1, timeout=200, figures={"one": "spawns.py:one"}) == {"Agent": {0.5}}


SCRIPT = """
import os, sys, sysconfig
os.symlink(sys.base_prefix, "link")
sys.base_prefix = sysconfig.get_config_vars()["installed_base"] = os.path.abspath("link")  # as under Homebrew
import functools, multiprocessing, random, gymnasium, bco_gym
from bco_gym import domains, losses
print("started")

@functools.cache
def cached():
    return 0.1
def half(x):
    return x / 2
def pooled():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(half, [0.4])[0]
class Mine:
    def __init__(self, problem, rng, find):
        self.point = [find() + 0 * random.random() * len(os.sep)]
    def act(self):
        return self.point
    def observe(self, loss):
        pass

env = gymnasium.Wrapper(bco_gym.BCOEnv(domains.Ball(1), losses.Function(lambda t, x: x[0], 10)))
agents = [functools.partial(Mine, find=find) for find in (cached, pooled)]
bco_gym.play(env, agents[0])
print(bco_gym.evaluate(agents, envs=env, seeds=1, jobs=1).runs.total_loss.round(6).tolist())
"""


def test_a_script_needs_no_main_guard(folder):
    (folder / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "started\n[1.0, 2.0]\n", done.stderr
    assert done.stderr.count("cannot be copied") == 1 and "the cache of cached" in done.stderr


def test_play_seeds_the_global_streams_and_leaves_the_callers_as_they_were(folder, monkeypatch):
    torch = "class default_generator:\n    def manual_seed(seed): global state; state = seed\nstate = 0\n"
    (folder / "torch.py").write_text(
        torch + "get_rng_state, set_rng_state = lambda: state, default_generator.manual_seed"
    )
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setitem(sys.modules, "torch", None)  # so that the real one, or none, is put back
    del sys.modules["torch"]
    draws = []

    def draw():
        draws.append((random.random(), np.random.normal(), importlib.import_module("torch").state))

    def agent(problem, rng):
        draw()
        return Stands([1.0])

    random.seed(1), np.random.seed(1)
    for seed in (0, 0, 1):
        play(LINE, agent, seed=seed)
    draw()
    assert draws[0] == draws[1] and not set(draws[0]) & set(draws[2])
    assert draws[3] == (random.Random(1).random(), np.random.RandomState(1).normal(), 0)

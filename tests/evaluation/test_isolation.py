"""No run depends on what else was played."""

import importlib
import os

import gymnasium
from gymnasium.wrappers import DelayObservation
from sample_agents import LAMBDAS
from sample_parts import Halved, forgetful

from bco_gym import BCOEnv, domains, evaluate, losses, play

# On this line, an agent's total loss is the point that it stands on.
LINE = BCOEnv(domains.Box([-1], [1]), losses.Linear([[1.0]]), name="line")
QUIET = {"jobs": 1, "progress": False}

STANDS = """
import os, numpy as np
{top}
class Agent:
    built = 0
    def __init__(self, problem, rng):
        Agent.built += 1
    def act(self):
        {act}
    def observe(self, loss):
        pass
"""

COUNTS = """from space import late
        late.calls, Agent.calls = getattr(late, "calls", 0) + 1, getattr(Agent, "calls", 0) + 1
        return [(Agent.built + Agent.calls + late.calls) / 10 + float(STREAM.readline())]"""

VANDAL = """
import os, numpy as np, bco_gym.running.run
os.chdir("/")
os.environ["LEFT_ON_IMPORT"] = "1"
class Agent:
    def __init__(self, problem, rng):
        os.environ["LEFT_IN_PLAY"] = "1"
        np.left_behind = 1
    def act(self):
        return [0.0]
    def observe(self, loss):
        pass
"""


def write(file, act, top=""):
    file.parent.mkdir(exist_ok=True)
    file.write_text(STANDS.format(act=act, top=top))
    return f"{os.path.relpath(file)}:Agent"


def points(agents, **settings):
    runs = evaluate(agents, **QUIET | {"envs": LINE} | settings).runs
    assert set(runs.status) == {"ok"}, runs.traceback.tolist()
    return runs.groupby("agent", sort=False).total_loss.agg(lambda each: set(each.round(9))).to_dict()


def test_nothing_that_an_agent_leaves_reaches_another_run(folder):
    (folder / "vandal.py").write_text(VANDAL)
    (folder / "space").mkdir()  # a package with no __init__.py
    (folder / "space" / "late.py").touch()
    (folder / "point.txt").write_text("0.7")
    (folder / "stream.txt").write_text("0.1\n0.2\n")
    traces = "len({'LEFT_ON_IMPORT', 'LEFT_IN_PLAY'} & {*os.environ}) + hasattr(np, 'left_behind')"
    agents = [
        "vandal.py:Agent",
        write(folder / "witness.py", f"return [float(open('point.txt').read()) - ({traces})]"),
        write(folder / "counter.py", COUNTS, top="STREAM = open('stream.txt')"),
    ]
    for name, point in (("a", 0.2), ("b", 0.3)):
        agents.append(write(folder / name / "agent.py", "import utils; return [utils.POINT]"))
        (folder / name / "utils.py").write_text(f"POINT = {point}")
    assert points([*agents, "pooled(agent=b/agent.py:Agent)"], seeds=3) == {
        "vandal.py:Agent": {0.0},
        "witness.py:Agent": {0.7},
        "counter.py:Agent": {0.4},
        "a/agent.py:Agent": {0.2},
        "b/agent.py:Agent": {0.3},
        "pooled(agent='b/agent.py:Agent')": {0.3},
    }
    assert [play(LINE, agents[place]).total_loss for place in (-2, -1, -2)] == [0.2, 0.3, 0.2]


def test_two_lambdas_do_not_share_a_process():
    assert evaluate(LAMBDAS, envs=LINE, seeds=1, **QUIET).runs.total_loss.abs().nunique() == 2


def test_an_agent_and_the_losses_each_keep_their_own_module_of_one_name(folder, monkeypatch):
    (folder / "slope.txt").write_text("2")
    (folder / "namesake.py").write_text("SLOPE = float(open('slope.txt').read())\ndef loss(t, x): return SLOPE * x[0]")
    monkeypatch.syspath_prepend(folder)
    env = BCOEnv(domains.Ball(1), losses.Function(importlib.import_module("namesake").loss, 1))
    early = write(folder / "a" / "early.py", "return [namesake.POINT]", top="import namesake; os.chdir('a')")
    late = write(folder / "a" / "late.py", "import namesake; return [namesake.POINT]")
    (folder / "a" / "namesake.py").write_text("POINT = 0.2")
    assert points([early, late], envs=env, seeds=1) == {"early.py:Agent": {0.4}, "late.py:Agent": {0.4}}


def test_a_function_with_a_memory_gives_each_run_what_it_would_alone():
    runs = evaluate(["uniform", "center"], envs=forgetful(), seeds=2, **QUIET).runs
    assert runs.regret.tolist() == [play(forgetful(), run.agent, seed=run.seed).regret for run in runs.itertuples()]


def test_wrappers_and_subclasses_are_played_under_names_of_their_own():
    subclass = Halved(domains.Ball(2), losses.Linear([[1.0, 0.0]] * 50), name="mine")
    subclass.share = 0.5
    bare = gymnasium.make("BCO-Ball-v0", horizon=50)
    envs = [bare, DelayObservation(bare, 5), DelayObservation(bare, 9), subclass]
    runs = evaluate("fkm", envs=envs, seeds=[0], **QUIET).runs
    assert runs.regret.tolist() == [play(env, "fkm").regret for env in envs]
    assert runs.regret.nunique() == runs.env.nunique() == 4
    assert [name.partition(" ")[0] for name in runs.env] == [
        "BCO-Ball-v0",
        *["DelayObservation(BCO-Ball-v0)"] * 2,
        "Halved(mine)",
    ]

import functools
import os
import re
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

from bco_agents.wrappers.pooled import Pooled
from bco_gym import InputError, Problem, domains, make_agent
from bco_gym.lookup import registered_agents, resolve_agent

PROBLEM = Problem(domains.Ball(1), horizon=10)
AGENT = '''
import sibling_of_agent

class Mine:
    """Stands where its sibling says."""
    def __init__(self, problem, rng, step=1.0):
        self.step = step
    def act(self):
        return [self.step * sibling_of_agent.POINT]
    def observe(self, loss):
        pass
'''


class Random:
    def __init__(self, problem, rng, step=1.0):
        self.rng, self.step = rng, step

    def act(self):
        return self.step * self.rng.random(1)

    def observe(self, loss):
        pass


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write_agent(folder, point=0.5):
    folder.mkdir(exist_ok=True)
    (folder / "sibling_of_agent.py").write_text(f"POINT = {point}")
    (folder / "mine.py").write_text(AGENT)
    return f"{folder / 'mine.py'}:Mine"


def python(code, folder, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("given", "name", "parameters"),
    [
        (Random, "Random", {}),
        (functools.partial(Random, step=2), "Random(step=2)", {"step": 2}),
        (lambda problem, rng: Random(problem, rng), "lambda", {}),
        (
            "cma-es( sigma=0.1, population=8)",
            "cma-es(population=8, sigma=0.1)",
            {"population": 8, "sigma": 0.1},
        ),
        ("big = cma-es(population=80)", "big", {"population": 80}),
        ("bco_agents.outside.cma_es:CMAES", "CMAES", {}),
    ],
)
def test_names_and_parameters(given, name, parameters):
    spec = resolve_agent(given)
    assert (spec.name, spec.parameters) == (name, parameters)
    assert resolve_agent(spec) is spec
    assert resolve_agent(given, name="shown").name == "shown"


@pytest.mark.parametrize(
    ("text", "inner"),
    [
        ("pooled(agent=cma-es)", "cma-es"),
        ("pooled(agent='cma-es(sigma=0.1)')", "cma-es(sigma=0.1)"),
        (
            "restarted(agent=pooled(agent=scrible(step=3, radius=0.5)), every=5)",
            "pooled(agent=scrible(step=3, radius=0.5))",
        ),
        ("pooled(agent = a/mine.py:Mine(step=2),)", "a/mine.py:Mine(step=2)"),
    ],
)
def test_an_agent_inside_another_needs_no_quotes(text, inner, tmp_path, monkeypatch):
    write_agent(tmp_path / "a")
    monkeypatch.chdir(tmp_path)
    spec = resolve_agent(text)
    assert spec.layers()[1].name == inner
    assert resolve_agent(spec.name).graph().fingerprint == spec.graph().fingerprint


def test_wrappers_of_different_classes_have_different_names():
    assert resolve_agent(functools.partial(Pooled, agent=Random)).name == "Pooled(agent='Random')"


def test_make_agent_takes_a_seed_and_parameters():
    assert make_agent(Random, PROBLEM, seed=1, step=2).act() == 2 * make_agent(Random, PROBLEM, seed=1).act()
    assert make_agent(Random, PROBLEM, seed=1).act() != make_agent(Random, PROBLEM, seed=2).act()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("scribble", "Did you mean 'scrible'"),
        ("cma-es(populaton=5)", "Did you mean 'population'"),
        ("cma-es(5)", "key=value"),
        ("cma-es(restarts=false)", "literal values"),
        ("pooled(agent=pooled(agent=scribble))", "Did you mean 'scrible'"),
        ("mine.py", "mine.py:MyAgent"),
        ("mime.py:Mine", "Did you mean .*mine.py"),
        ("mine.py:Mien", "Did you mean 'Mine'"),
        ("broken.py:Mine", "ZeroDivisionError.*broken.py, line 2"),
        ("no_such_module:Mine", "No module named 'no_such_module'"),
        (lambda problem: None, r"\(problem, rng\)"),
        (lambda problem, rng, needed: None, "needed"),
        (Random(PROBLEM, None), "Each run builds its own"),
        (lambda problem, rng: None, "no act method"),
    ],
)
def test_mistakes_are_explained(given, message, tmp_path, monkeypatch):
    write_agent(tmp_path)
    (tmp_path / "broken.py").write_text("\n1 / 0")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        make_agent(given, PROBLEM)


def test_files_keep_their_own_siblings_and_follow_edits(tmp_path):
    first, second = write_agent(tmp_path / "a", 0.1), write_agent(tmp_path / "b", 0.2)
    assert [make_agent(spec, PROBLEM).act() for spec in (first, second, first)] == [[0.1], [0.2], [0.1]]
    write_agent(tmp_path / "a", 0.3)
    assert make_agent(first, PROBLEM, step=2).act() == [0.6]


def test_a_file_agent_travels_to_a_process_in_another_folder(tmp_path, monkeypatch):
    write_agent(tmp_path / "a")
    monkeypatch.chdir(tmp_path / "a")
    (tmp_path / "spec").write_bytes(cloudpickle.dumps(resolve_agent("mine.py:Mine(step=3)")))
    assert python("import pickle; print(pickle.load(open('spec', 'rb')).build(0, 0).act())", tmp_path) == "[1.5]"


def test_plug_ins_are_listed_without_import_and_fail_alone(tmp_path, monkeypatch):
    (tmp_path / "plug-1.dist-info").mkdir()
    (tmp_path / "plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1")
    (tmp_path / "plug-1.dist-info/entry_points.txt").write_text(
        "[bco_gym.agents]\ngood = plug_good:Mine\nbad = plug_bad:X\ngone = plug_gone:X\ncma-es = plug_bad:X"
    )
    (tmp_path / "plug_good.py").write_text(AGENT.replace("import sibling_of_agent", ""))
    (tmp_path / "plug_bad.py").write_text("def (")
    monkeypatch.syspath_prepend(tmp_path)

    summaries = registered_agents()
    assert summaries["good"] == "Stands where its sibling says." and "plug_good" not in sys.modules
    assert summaries["bad"].startswith("Unavailable") and summaries["gone"].startswith("Unavailable")
    for name in ("bad", "gone"):
        with pytest.raises(InputError, match=f"Cannot load the agent '{name}'"):
            resolve_agent(name)
    assert not resolve_agent("good").builtin
    assert resolve_agent("cma-es").builtin


def test_without_the_extras_their_agents_say_what_to_install(tmp_path):
    code = """
import sys
sys.modules.update(stable_baselines3=None, nevergrad=None)
from bco_gym import InputError
from bco_gym.lookup import registered_agents, resolve_agent
assert "PPO" in registered_agents()["ppo"] and "numba" not in sys.modules
resolve_agent("cma-es")
assert "torch" not in sys.modules
sys.modules["torch"] = None  # which scipy, loaded above, would trip over
for name in ("ppo", "tbpsa"):
    try:
        resolve_agent(name)
    except InputError as error:
        print(error)
"""
    ppo, tbpsa = python(code, tmp_path).splitlines()
    assert 'pip install ".[rl]"' in ppo and 'pip install ".[dfo]"' in tbpsa


def test_a_files_fingerprint_follows_code_but_not_comments_or_place(tmp_path):
    def fingerprint(spec):
        return resolve_agent(spec).graph().fingerprint

    spec = write_agent(tmp_path / "a")
    before = fingerprint(spec)
    other = write_agent(tmp_path / "b")
    (tmp_path / "b/mine.py").write_text(AGENT + "# a comment")
    assert fingerprint(other) == before
    (tmp_path / "a/mine.py").write_text(AGENT.replace("1.0", "2.0"))
    assert fingerprint(spec) != before
    assert fingerprint(f"{spec}(step=2)") != fingerprint(spec)


def test_fingerprints_see_closures_and_large_arguments():
    def closure(step):
        return lambda problem, rng: Random(problem, rng, step)

    def with_array(middle):
        return functools.partial(Random, step=np.insert(np.zeros(5000), 2500, middle))

    def with_pattern(number):
        return closure(re.compile(str(number)))

    for make in (closure, with_array, with_pattern):
        one, again, two = (resolve_agent(make(value)).graph().fingerprint for value in (1.0, 1.0, 2.0))
        assert one == again != two


NOTEBOOK = """
import dataclasses, numpy as np
import local_module
SCALE, NAMES = 1, {"a", "b", "c"}
def helper():
    import late_module
    return SCALE * local_module.X * late_module.X * len(NAMES)
class Base:
    def observe(self, loss): pass
@dataclasses.dataclass
class Mine(Base):
    problem: object
    rng: object
    step: float = 0.5
    def act(self): return np.array([helper() for _ in "x" if _ in {"x", "y", "z"}])
"""


def test_a_notebook_class_is_fingerprinted_by_all_that_it_uses(tmp_path, monkeypatch):
    def fingerprint(cell):
        namespace = {"__name__": "__main__"}
        exec(cell, namespace)
        return resolve_agent(namespace["Mine"]).graph().fingerprint

    for module in ("local_module", "late_module"):
        (tmp_path / f"{module}.py").write_text("X = 1")
    monkeypatch.syspath_prepend(tmp_path)
    seen = [fingerprint(NOTEBOOK)]
    assert fingerprint("\n\n" + NOTEBOOK + "unused = 1") == seen[0]
    shown = f"{NOTEBOOK}from bco_gym.lookup import resolve_agent; print(resolve_agent(Mine).graph().fingerprint)"
    assert {python(shown, tmp_path, PYTHONHASHSEED=seed) for seed in "12"} == {seen[0]}

    for old, new in [("= 1,", "= 2,"), ("SCALE *", "SCALE +"), (": pass", ": print(loss)"), ("0.5", "0.6")]:
        seen.append(fingerprint(NOTEBOOK.replace(old, new)))
    monkeypatch.setattr("local_module.X", 2)
    seen.append(fingerprint(NOTEBOOK))
    (tmp_path / "late_module.py").write_text("X = 2")
    seen.append(fingerprint(NOTEBOOK))
    assert len(set(seen)) == len(seen)


def test_agents_that_differ_in_what_their_name_leaves_out_differ_in_origin():
    def make(step):
        def agent(problem, rng):
            return Random(problem, rng, step)

        return agent

    for build in (make, lambda step: functools.partial(Random, step=[step])):
        first, again, other = (resolve_agent(build(step)).origin for step in (1, 1, 2))
        assert first == again != other
        assert resolve_agent(build(1), name="mine").origin == resolve_agent(build(2), name="mine").origin

"""Compiled code is reused across processes, and never when anything that went into it has changed."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event
from numba.extending import intrinsic, overload

import bco_agents
import bco_gym
from bco_gym.compiler.cache import fingerprint
from bco_gym.compiler.notices import SlowCompilation
from bco_gym.domains.region import _project_onto_simplex
from bco_gym.numerics.jit import _type_key, kernel

COUNT_COMPILATIONS = """
from numba.core import event
compilations = event.RecordingListener()
event.register("numba:compile", compilations)
"""
CALLEE = """
from bco_gym.numerics.jit import kernel
from constants import FACTOR

@kernel
def scaled(x):
    return FACTOR * x + {shift}
"""
CALLER = """
import callee
from bco_gym.numerics.jit import kernel

@kernel
def outer(x):
    return callee.scaled(x) + 1.0
"""
NAMESAKES = """
import numba
from bco_gym.numerics.jit import kernel

def scaling(factor):
    plain = numba.njit(lambda x: factor * x)
    return kernel(lambda x: plain(x))

one, two = scaling(1.0), scaling(2.0)
"""
PLUG_IN = """
from typing import NamedTuple
import numpy as np
from bco_gym.compiled_agent import CompiledAgent, Kernels
from bco_gym.numerics.jit import kernel

class State(NamedTuple):
    size: float

@kernel
def act(state, x):
    x[0] = {sign} * state.size

@kernel
def observe(state, loss):
    pass

class Agent(CompiledAgent):
    kernels = Kernels(act, observe)

    def __init__(self, problem, rng):
        super().__init__(problem, State(0.5))
"""


def start(code, folder, cache):
    script = f"{COUNT_COMPILATIONS}\n{code}\nprint(bool(compilations.buffer))"
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | ({"BCO_GYM_CACHE": str(cache)} if cache else {})
    return subprocess.Popen(
        [sys.executable, "-c", script], cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    )


def finish(process):
    printed = process.communicate()[0].split()
    assert process.returncode == 0
    return printed


@pytest.fixture
def call_outer(tmp_path):
    (tmp_path / "constants.py").write_text("FACTOR = 2.0")
    (tmp_path / "callee.py").write_text(CALLEE.format(shift=0))
    (tmp_path / "caller.py").write_text(CALLER)
    return lambda cache=tmp_path / "cache": start("import caller; print(caller.outer(10.0))", tmp_path, cache)


def test_an_edit_anywhere_below_a_kernel_recompiles_it(call_outer, tmp_path):
    together = [call_outer(), call_outer()]
    assert sorted(map(finish, together)) == [["21.0", "False"], ["21.0", "True"]]  # one waits for the other
    (tmp_path / "callee.py").write_text(CALLEE.format(shift=5))
    assert finish(call_outer()) == ["26.0", "True"]
    (tmp_path / "constants.py").write_text("FACTOR = 3.0")
    assert finish(call_outer()) == ["36.0", "True"]
    for entry in (tmp_path / "cache").glob("*_*"):
        entry.write_bytes(entry.read_bytes()[:-100])
    assert finish(call_outer()) == ["36.0", "True"]


def test_a_constant_changed_after_compiling_does_not_poison_later_processes(call_outer, tmp_path):
    code = (
        "import callee, caller, importlib; caller.outer(1.0); callee.FACTOR = 3.0; importlib.reload(caller).outer(1.0)"
    )
    finish(start(code, tmp_path, tmp_path / "cache"))
    (tmp_path / "constants.py").write_text("FACTOR = 3.0")
    assert finish(call_outer())[0] == "31.0"


def test_an_overloads_body_is_part_of_the_fingerprint():
    def helper(x):
        raise NotImplementedError

    def caller(x):
        return helper(x)

    before = fingerprint(caller)
    overload(helper)(lambda x: lambda x: 2 * x)
    assert fingerprint(caller) != before


@pytest.mark.parametrize("decorate", [intrinsic, numba.vectorize])
def test_the_body_of_what_numba_wraps_is_part_of_the_fingerprint(decorate):
    def calling(helper):
        return fingerprint(lambda x: helper(x))

    bodies = (lambda x: 2 * x, lambda x: 2 * x, lambda x: 3 * x)
    first, again, edited = (calling(decorate(body)) for body in bodies)
    assert first == again != edited


def test_swapping_two_parameters_recompiles_a_caller_that_names_them(tmp_path, monkeypatch):
    def call(inner):
        return kernel(lambda x: inner(a=x, b=1.0))(5.0)

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    assert [call(kernel(lambda a, b: a - b)), call(kernel(lambda b, a: b - a))] == [4, -4]


def test_a_callers_fastmath_does_not_reach_a_kernel_or_its_stored_code(tmp_path, monkeypatch):
    def callers():
        inner = kernel(lambda x: (x + 1e16) - 1e16)
        return numba.njit(lambda x: inner(x), fastmath=True), kernel(lambda x: inner(x))

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    assert [callers()[which](0.5) for which in (0, 1)] == [0, 0]


def double(x):
    return 2 * x


def test_an_unwritable_cache_costs_only_time_and_says_so(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.warns(SlowCompilation, match="Set BCO_GYM_CACHE"):
        assert kernel(double)(2.0) == 4


def test_the_cache_hits_and_hides_no_fault_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    first, second, third, fourth = (kernel(double) for _ in range(4))
    assert first(2.0) == second(2.0) == 4
    assert [(len(each.entry.stats.cache_misses), len(each.entry.stats.cache_hits)) for each in (first, second)] == [
        (1, 0),
        (0, 1),
    ]
    monkeypatch.delattr(numba.core.compiler.CompileResult, "_rebuild")
    third.entry._cache.optional, fourth.entry._cache.optional = False, True
    with pytest.raises(AttributeError, match="_rebuild"):
        third(2.0)
    with pytest.warns(SlowCompilation, match="cannot be cached on numba"):
        assert fourth(2.0) == 4


def test_only_the_compiler_folder_leans_on_numbas_internals():
    documented = re.compile(r"from numba\.core import event$")  # which numba documents
    internal = re.compile(r"numba\.(core|extending)")
    folders = (Path(package.__file__).parent for package in (bco_gym, bco_agents))
    files = [path for folder in folders for path in folder.rglob("*.py") if path.parent.name != "compiler"]
    lines = {line for path in files for line in path.read_text(encoding="utf-8").splitlines() if internal.search(line)}
    assert lines and all(map(documented.match, lines))


def test_plug_ins_with_equal_names_keep_their_own_kernels(tmp_path):
    def totals(*modules):
        game = "BCOEnv(domains.Ball(1), losses.Linear([[1.0], [1.0]]))"
        plays = (f"print(play({game}, '{module}:Agent').total_loss)" for module in modules)
        code = "\n".join(["from bco_gym import BCOEnv, domains, losses, play", *plays])
        return finish(start(code, tmp_path, tmp_path / "cache"))

    (tmp_path / "left.py").write_text(PLUG_IN.format(sign=-1))
    (tmp_path / "right.py").write_text(PLUG_IN.format(sign=1))
    assert totals("left", "right") == ["-1.0", "1.0", "True"]
    (tmp_path / "left.py").unlink()
    assert totals("right") == ["1.0", "False"]


def test_a_second_process_compiles_nothing_and_repeats_the_run(tmp_path):
    code = (
        "from bco_gym import BCOEnv, domains, losses, play\n"
        "print(play('BCO-Polytope-v0', 'scrible', seed=3).regret.hex())\n"
        "play(BCOEnv(domains.NuclearBall(2, 2), losses.Distance([[1.0, 0, 0, 1]])), 'fkm')"
    )
    first = finish(start(code, tmp_path, None))
    assert finish(start(code, tmp_path, None)) == [first[0], "False"]


def test_specialising_tells_apart_all_that_numba_does():
    frozen, One, Other = np.zeros(4), namedtuple("Pair", "a b"), namedtuple("Pair", "b a")
    frozen.flags.writeable = False
    arrays = [np.zeros(4), frozen, np.zeros(8)[::2], np.zeros((2, 2)), np.zeros((2, 2)).T, np.zeros(4, np.float32)]
    values = [*arrays, 1, 2**63, 1.0, True, None, np.int8(1), (1, 1), (1, 1.0), One(1, 1), Other(1, 1), ((1,), 1)]
    assert len(set(map(_type_key, values))) == len(set(map(numba.typeof, values))) == len(values)
    assert _type_key(One(np.ones(3), 5)) == _type_key(One(np.zeros(9), -2))


def test_a_large_kernel_is_compiled_when_first_reached_and_then_serves_every_caller(tmp_path, monkeypatch):
    def near(x):
        return x[0] > 0 and _project_onto_simplex(x) is None

    def far(x):
        _project_onto_simplex(x)

    def bodies():
        return len(list(tmp_path.glob("_project_onto_simplex_*")))

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    first, x = kernel(near), np.array([-1, 3], np.float32)  # no other test compiles it for this type
    assert not first(x) and bodies() == 0
    assert first(np.abs(x, out=x)) and bodies() == 1 and x.tolist() == [0, 1]
    kernel(far)(x)
    assert bodies() == 1


def test_ctrl_c_while_a_large_kernel_compiles_lets_the_call_end_and_then_interrupts(tmp_path, monkeypatch):
    class Pressing(event.RecordingListener):
        def on_start(self, compilation):
            if compilation.data["dispatcher"] is _project_onto_simplex.body:
                signal.raise_signal(signal.SIGINT)

    def marked(x):
        _project_onto_simplex(x[::2])  # no other test compiles it for this type
        x[1] = 7

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    x, handler = np.array([1, 0, 3], np.float32), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with event.install_listener("numba:compile", Pressing()), pytest.raises(KeyboardInterrupt):
            kernel(marked)(x)
            waiting = time.monotonic()
            time.sleep(60)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert x.tolist() == [0, 7, 1] and time.monotonic() - waiting < 60


def test_a_kernel_that_one_caller_compiled_is_loaded_for_the_next(tmp_path, monkeypatch):
    def callers():
        inner = kernel(lambda x: max(x, 1.0))
        return kernel(lambda x: inner(x) + 1), kernel(lambda x: inner(x) + min(x, 1.0))

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    assert callers()[0](3.0) == 4
    with event.install_recorder("numba:run_pass") as passes:
        assert callers()[1](3.0) == 4
    compiled = {each.data["qualname"] for _, each in passes.buffer if each.data["module"] == __name__}
    assert len(compiled) == 1


def test_numbas_own_functions_in_stored_kernels_cannot_replace_one_another(tmp_path):
    """Two processes give different code the same name, and a third links both."""
    (tmp_path / "parts.py").write_text(NAMESAKES)
    for name in ("one", "two"):
        finish(start(f"import parts; parts.kernel(lambda x: parts.{name}(x))(1.0)", tmp_path, tmp_path / "cache"))
    code = "import parts; print(parts.kernel(lambda x: 10 * parts.one(x) + parts.two(x))(1.0))"
    assert finish(start(code, tmp_path, tmp_path / "cache"))[0] == "12.0"

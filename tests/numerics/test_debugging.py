"""Kernels can be interpreted and have their indices checked, and any numba compiles them."""

import math
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import bco_gym
from bco_gym import InputError
from bco_gym.compiler.compilers import is_tested
from bco_gym.numerics.interpreter import interpreted
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import copy
from bco_gym.numerics.sampling import sample_sphere

OVERRUN = """
import numpy as np
from bco_gym.numerics.linalg import dot
room = np.ones(16)
for size in (3, 8):  # one entry at a time, and by lanes
    try:
        print(dot(room[:size], room[: size - 1]))
    except IndexError:
        print("refused")
"""
ON_ANOTHER_NUMBA = """
import sys, numba, numpy as np
numba.__version__ = "7.0.0"
from bco_gym.numerics.sampling import sample_sphere
sample_sphere(x := np.zeros(9), np.ones(1, np.uint64))
print(x.tobytes().hex(), "bco_gym.compiler.pipeline" in sys.modules, bool(sample_sphere.entry.stats.cache_misses))
"""


class Pair(NamedTuple):
    one: float
    zero: float


def printed(code, **variables):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables, text=True).split()


@pytest.mark.parametrize("env", ["BCO-Polytope-v0", "BCO-Portfolio-v0", "BCO-Ball-v0(dim=19)"])
@pytest.mark.parametrize("agent", ["scrible", "fkm"])
@pytest.mark.filterwarnings("error")
def test_an_interpreted_run_is_the_compiled_one(env, agent):
    with interpreted():
        slow = bco_gym.play(env, agent, horizon=50)
    assert slow.regret == pytest.approx(bco_gym.play(env, agent, horizon=50).regret, rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_interpreted_arithmetic_overflows_as_compiled_does():
    @kernel
    def extremes(pair, large):
        return pair.one / pair.zero, math.log(pair.zero), math.sqrt(-large), math.exp(large), large**large

    with interpreted():
        slow = extremes(Pair(1.0, 0.0), 1e3)
    assert repr(slow) == repr(extremes(Pair(1.0, 0.0), 1e3)) == "(inf, -inf, nan, inf, inf)"


def test_a_kernel_inside_another_can_print_whether_or_not_it_was_compiled_before(tmp_path, monkeypatch, capsys):
    def callers():
        inner = kernel(lambda x: print(x))
        return kernel(lambda x: inner(x)), kernel(lambda x: inner(2 * x))

    monkeypatch.setenv("BCO_GYM_CACHE", str(tmp_path))
    for which in (0, 0, 1):
        callers()[which](1.5)
    assert capsys.readouterr().out.split() == ["1.5", "1.5", "3.0"]


def test_either_variable_checks_bounds_even_on_a_warm_cache():
    assert printed(OVERRUN) == ["3.0", "8.0"]
    assert printed(OVERRUN, NUMBA_BOUNDSCHECK="1") == printed(OVERRUN, NUMBA_DISABLE_JIT="1") == ["refused"] * 2


@kernel
def subtract(x, y):
    x[:] = x - 0.1 * y


@kernel
def call_zeros(x, y):
    copy(x, np.zeros(y.size))


@pytest.mark.parametrize("culprit", [subtract, call_zeros])
def test_an_allocation_is_explained_in_a_sentence_that_names_its_line(culprit):
    @kernel
    def caller(x):
        culprit(x, x)

    line = culprit.py_func.__code__.co_firstlineno + 2
    with pytest.raises(InputError, match=rf"\AThe kernel {culprit.__name__} allocates .*, line {line}\).*\Z"):
        caller(np.ones(3))


def test_an_untested_numba_says_so_and_gives_the_same_bits_and_keeps_a_cache(tmp_path, capfd):
    assert is_tested("0.62.1") and not is_tested("0.620.0")
    sample_sphere(x := np.zeros(9), np.ones(1, np.uint64))
    assert printed(ON_ANOTHER_NUMBA, BCO_GYM_CACHE=str(tmp_path)) == [x.tobytes().hex(), "False", "True"]
    assert capfd.readouterr().err.count("SlowCompilation: numba 7.0.0 is not among") == 1
    assert printed(ON_ANOTHER_NUMBA, BCO_GYM_CACHE=str(tmp_path)) == [x.tobytes().hex(), "False", "False"]
    assert not capfd.readouterr().err

import os
import threading
from functools import partial

import numpy as np
import pytest
from sample_agents import agent_playing, convex_only, moves_at_home, strays_at_random
from typer.testing import CliRunner

from bco_gym import check_agent
from bco_gym.cli import app

ONE_ENV = ["BCO-Ball-v0"]


def failures(report):
    return {finding.check: finding.message for finding in report.findings if not finding.passed}


def test_a_sound_agent_passes_and_may_decline_a_domain():
    report = check_agent(agent_playing(convex_only))
    assert report and [each.check for each in report.findings] == [
        "interface",
        "feasible",
        "reproducible",
        "workers",
    ]
    assert "no finite sets" in str(report)


@pytest.mark.parametrize(
    ("point", "message"),
    [
        (lambda domain, rng: np.zeros(domain.dim + 1), "shape"),
        (lambda domain, rng: domain.center * np.nan, "finite"),
        (lambda domain, rng: 1 / 0, "test_check.py"),
    ],
)
def test_a_broken_interface_is_the_only_finding(point, message):
    report = check_agent(agent_playing(point), ONE_ENV)
    assert not report and len(report.findings) == 1
    assert message in failures(report)["interface"]


def test_straying_and_unseeded_randomness_are_both_found():
    found = failures(check_agent(agent_playing(strays_at_random), ONE_ENV))
    assert found.keys() == {"feasible", "reproducible"}
    assert "303 on BCO-Ball-v0" in found["feasible"] and "from the rng" in found["reproducible"]


def test_an_agent_that_cannot_be_pickled_or_depends_on_its_process():
    lock, home = threading.Lock(), os.getpid()
    locked = agent_playing(lambda domain, rng: lock and domain.center)
    homesick = agent_playing(partial(moves_at_home, home))
    assert "cannot be copied" in failures(check_agent(locked, ONE_ENV))["workers"]
    assert "differently" in failures(check_agent(homesick, ONE_ENV))["workers"]


def test_the_command_fails_for_a_faulty_file(tmp_path):
    (tmp_path / "mute.py").write_text("class Mute:\n    def __init__(self, problem, rng): pass")
    result = CliRunner().invoke(app, ["check", f"{tmp_path}/mute.py:Mute"])
    assert result.exit_code == 1 and "no act method" in result.output


FAULTY_LEARNER = """
import numpy as np
from bco_gym.compiled_agent import CompiledAgent, Kernels
from bco_gym.numerics.jit import kernel

@kernel
def act(state, x):
    {line}

class Learner(CompiledAgent):
    kernels = Kernels(act, kernel(lambda state, loss: None))

    def __init__(self, problem, rng):
        super().__init__(problem, (np.zeros(problem.domain.dim),))
"""


@pytest.mark.parametrize(
    ("line", "check", "message"),
    [
        ("x[10**12] = state[0][0]", "bounds", "x[10**12] = state[0][0]"),  # compiled, it would end this process
        ("x[:] = x - 0.1 * state[0]", "interface", "The kernel act allocates an array"),
    ],
)
def test_a_faulty_kernel_is_named_with_its_line(line, check, message, tmp_path):
    (tmp_path / "learner.py").write_text(FAULTY_LEARNER.format(line=line))
    found = failures(check_agent(f"{tmp_path}/learner.py:Learner", ONE_ENV))
    assert found.keys() == {check} and message in found[check] and "line 8" in found[check]
    assert len(found[check].splitlines()) <= 4

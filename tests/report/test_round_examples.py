import runpy
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import pytest
from report.in_process import without_workers  # noqa: F401

from bco_gym import Results, interpreted

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "learner", "settings"), [("delay", "D-FTBL", {"jitters": (2, 20)}), ("constraints", "PrimalDual", {})]
)
def test_an_example_writes_a_table_and_a_figure(name, learner, settings, tmp_path):
    before, example = set(gym.registry), EXAMPLES / f"{name}.py"
    # One's agents are slow to compile, whereas the other's solver is slow to interpret.
    with interpreted() if name == "constraints" else nullcontext():
        runpy.run_path(str(example))["main"](tmp_path, horizon=30, seeds=2, jobs=1, **settings)
    (registered,) = set(gym.registry) - before
    del gym.registry[registered]
    assert set(Results.load(tmp_path / "runs").runs["status"]) == {"ok"}
    assert learner in (tmp_path / "table.tex").read_text() and len(list(tmp_path.glob("*.pdf"))) == 1
    assert len(example.read_text().splitlines()) < 60

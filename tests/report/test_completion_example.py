import re
import runpy
from pathlib import Path

import gymnasium as gym

EXAMPLE = Path(__file__).parents[2] / "examples" / "matrix_completion.py"


def test_the_example_counts_oracle_calls_and_draws_a_figure(tmp_path):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path, horizon=50, seeds=1, steps=(3, 10), jobs=1)
    del gym.registry["Completion-v0"]
    assert re.search(r"each round \(step \d+\) & 50 ", (tmp_path / "oracle_calls.tex").read_text())
    assert "Projected FKM (step " in (tmp_path / "static.tex").read_text()
    assert (tmp_path / "regret.pdf").stat().st_size > 5000
    assert len(EXAMPLE.read_text().splitlines()) < 60

import runpy
from pathlib import Path

from report.in_process import without_workers  # noqa: F401

from bco_gym import Results

EXAMPLE = Path(__file__).parents[2] / "examples" / "paper.py"


def test_the_example_compares_like_with_like_and_writes_its_tables_and_figures(tmp_path):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path, horizon=100, seeds=1, steps=(1, 3), budget=30, jobs=1)
    runs = Results.load(tmp_path / "runs").runs
    tuned = runs[runs["seed"] < 10**10]["agent"].str.partition("(")[0].value_counts()
    assert set(runs["status"]) == {"ok"} and tuned.to_dict() == {"Glider": 12, "saha-tewari-centered": 12}
    for table in ("table.tex", "switches.tex"):
        assert all(name in (tmp_path / table).read_text() for name in ("Glider (step ", "centred Saha--Tewari (step "))
    assert {file.stem for file in tmp_path.glob("*.pdf")} == {"regret", "switches", "worst-case"}

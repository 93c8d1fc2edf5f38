import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sample_agents import Follow
from scipy import stats
from typer.testing import CliRunner

from bco_agents.wrappers.pooled import Pooled
from bco_gym import BCOEnv, InputError, domains, losses, play, sweep
from bco_gym.cli import app

SMALL = {"horizon": 200, "seeds": 3, "jobs": 1, "progress": False}


def test_each_row_is_the_mean_of_what_play_gives_and_a_sweep_resumes(tmp_path):
    over = {"agent.step": np.array([0.1, 3.0]), "noise": [0, 2]}
    study = sweep(
        [Follow, partial(Pooled, agent=Follow)], "BCO-Trap-v0", over=over, metric="dynamic", out=tmp_path, **SMALL
    )
    assert len(study.table) == 8 and study.table.dynamic_regret[:4].nunique() == 4
    for _, row in study.table.iterrows():
        agent = partial(Follow, step=row["agent.step"])
        agent = agent if row.agent == "Follow" else partial(Pooled, agent=agent)
        runs = [play("BCO-Trap-v0", agent, seed=10**10 + seed, horizon=200, noise=row.noise) for seed in range(3)]
        test = stats.ttest_1samp(regrets := [run.dynamic_regret for run in runs], 0)
        assert [row.dynamic_regret, row.low, row.high] == pytest.approx([np.mean(regrets), *test.confidence_interval()])

    panels = study.plot(width="column").axes
    assert [axes.get_title("left") for axes in panels] == ["noise=0", "noise=2"]
    assert panels[1].lines[0].get_ydata().tolist() == study.table.dynamic_regret[[1, 3]].tolist()
    assert panels[0].get_xscale() == "log"

    again = sweep(Follow, "BCO-Trap-v0(noise=2)", over={"agent.step": [3.0]}, metric="seconds", out=tmp_path, **SMALL)
    assert set(again.samples.iloc[0]) < set(study.results.runs.seconds)


def test_a_sweep_is_saved_as_one_table_of_agents_by_values_in_every_format(tmp_path):
    study = sweep(["fkm", "two-point"], over={"dim": [2, 3], "queries": [1, 2]}, **SMALL)
    a_round = (study.table.regret / 200).tolist()
    for suffix in ("txt", "md", "tex", "csv", "json", "html", "png", "pdf", "svg"):
        study.save(tmp_path / f"sweep.{suffix}", per_round=True)
    saved = {file.suffix[1:]: file.read_bytes() for file in tmp_path.iterdir()}
    for suffix in ("txt", "md", "tex", "html"):
        assert all(part.encode() in saved[suffix] for part in ["dim=3, queries=2", "regret a round", "unsupported"])
    assert saved["pdf"].startswith(b"%PDF") and saved["png"].startswith(b"\x89PNG") and b"<svg" in saved["svg"]
    rows = [line.split(" | ")[1:] for line in saved["md"].decode().splitlines()[4:6]]
    printed = [float(cell.split()[0].strip("*").replace("–", "nan")) for row in rows for cell in row]
    assert printed == pytest.approx(a_round, abs=0.006, nan_ok=True)
    wide = pd.read_csv(tmp_path / "sweep.csv", index_col="agent")
    assert wide.iloc[:, :4].to_numpy().ravel() == pytest.approx(a_round, nan_ok=True)
    assert np.mean(list(json.loads(saved["json"])["rows"][0]["samples"].values())) == pytest.approx(a_round[0])

    (axes,) = study.plot(band="range", bounds=False).axes
    assert [line.get_ydata()[0] for line in axes.lines] == study.samples.loc[[0, 1, 5]].median(axis=1).tolist()


def test_runs_that_do_not_differ_have_no_interval():
    env = BCOEnv(domains.Ball(2), losses.Linear(np.ones((200, 2))))
    study = sweep([Follow, "uniform"], env, over={"delay": [0]}, **SMALL)
    assert study.table.high.isna().tolist() == [True, False] and "from seed to seed: Follow." in str(study)


def test_the_command_says_who_declines_and_plays_one_game_once(tmp_path):
    words = "sweep --agent center --agent two-point --over tails=1.5,None --horizon 50 --seeds 2 --jobs 1 --out"
    result = CliRunner().invoke(app, [*words.split(), str(tmp_path), "--output", str(tmp_path / "t.tex")])
    assert "center & " in (tmp_path / "t.tex").read_text()
    assert result.exit_code == 0 and "two-point: unsupported" in result.stdout and "tails=None" in result.stdout
    assert "4 runs to play" in result.stderr  # without noise, tails change nothing
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert "literal values" in str(CliRunner().invoke(app, ["sweep", "--over", "noise=low,high"]).exception)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"over": {}}, "over gives each argument"),
        ({"over": {"noise": 0.5}}, "needs a list"),
        ({"over": {"noise": []}}, "needs a list"),
        ({"over": {"nois": [0, 1]}}, "Did you mean 'noise'"),
        ({"over": {"noise": [0, -1]}}, "noise must be"),
        ({"over": {"agent.stp": [1, 2]}}, "Did you mean 'step'"),
        ({"over": {"horizon": range(1, 10**9)}}, "limit of 10,000"),
        ({"over": {"noise": [0, 1]}, "noise": 2}, "both swept and held fixed"),
        ({"over": {"noise": [0, 1]}, "metric": "dinamic"}, "Did you mean 'dynamic'"),
    ],
)
def test_mistakes_are_found_before_any_run(keywords, message, tmp_path):
    with pytest.raises(InputError, match=message):
        sweep("fkm", out=tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()

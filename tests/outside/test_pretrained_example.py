import runpy
from pathlib import Path

from report.in_process import without_workers  # noqa: F401

import bco_gym

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "pretrained_ppo.py")


def test_a_saved_policy_is_marked_and_is_played_again_once_retrained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, regrets = runpy.run_path(EXAMPLE), []
    for steps in (0, 800):
        agents, game = [example["pretrain"](steps)], {"envs": [example["ENV"]], "horizon": example["HORIZON"]}
        results = bco_gym.evaluate(agents, **game, seeds=1, jobs=1, out="results")
        assert results.runs[["status", "pretrained"]].to_numpy().tolist() == [["ok", True]]
        regrets.append(results.runs["regret"].item())
    assert regrets[0] != regrets[1]

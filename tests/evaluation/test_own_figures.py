from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from evaluation.test_isolation import QUIET
from sample_parts import Counts, drawn_game, movement, scaled_movement, undefined
from typer.testing import CliRunner

from bco_agents.barrier.scrible import Scrible
from bco_agents.wrappers.centered import Centered
from bco_agents.wrappers.pooled import Pooled
from bco_agents.wrappers.restarted import Restarted
from bco_gym import BCOEnv, InputError, Results, domains, evaluate, losses, play, register
from bco_gym.cli import app
from bco_gym.storing.merge import merge_folders
from bco_gym.storing.records import unpack_curve

pytestmark = pytest.mark.usefixtures("folder")
SMALL = {"envs": "BCO-Ball-v0", "horizon": 30, "seeds": [0, 1], "out": "out"} | QUIET


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gymnasium.wrappers.DelayObservation(env, 2)])
def test_a_curve_is_read_after_each_rounds_last_play_and_leaves_the_run_as_it_was(wrap):
    env = wrap(gymnasium.make("BCO-Ball-v0", horizon=300, queries=2))
    figures = {"paid": lambda run: run.losses.cumsum() / 2, "twice": lambda run: 2 * run.paid}
    run = play(env, "uniform", figures=figures)
    rounds, paid = run.paid_curve
    assert paid == pytest.approx([run.losses[: 2 * count].sum() / 2 for count in rounds])
    assert run.figures["twice"] / 2 == run.paid == pytest.approx(play(env, "uniform").total_loss)
    assert not env.unwrapped.record


def test_the_manuals_interval_regret_is_that_of_the_worst_piece():
    vectors = np.random.default_rng(0).normal(size=(250, 2))
    page = (Path(__file__).parents[2] / "docs/figures.md").read_text()
    exec("def interval_regret" + page.split("def interval_regret")[1].split("\n\n")[0], scope := {"np": np})
    env = BCOEnv(domains.Ball(2), losses.Linear(vectors), pieces=10)
    run = play(env, "uniform", figures={"worst": scope["interval_regret"]})
    best = -np.linalg.norm(vectors.reshape(10, 25, 2).sum(axis=1), axis=1)
    assert run.worst == pytest.approx((run.losses.reshape(10, 25).sum(axis=1) - best).max())


@pytest.mark.parametrize(
    ("agent", "delay"),
    [
        (Counts, 0),
        (partial(Centered, agent=Counts), 0),
        (partial(Pooled, agent=partial(Restarted, agent=Counts, every=4)), 2),
    ],
)
def test_an_agents_own_figures_come_through_wrappers(agent, delay):
    run = play("BCO-Ball-v0", agent, horizon=30, delay=delay)
    assert run.calls == 30 and (delay or run.calls_curve[1].tolist() == run.curve.rounds.tolist())


def test_a_compiled_learner_that_is_restarted_keeps_every_epochs_figures():
    class Born(Scrible):
        def figures(self):
            return {"births": 1}

    assert play("BCO-Ball-v0", partial(Restarted, agent=Born, every=10), horizon=30).births == 3


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ([movement], "gives each name a function"),
        ({"regret": movement}, "is taken"),
        ({"seed": movement}, "is taken"),
        ({"title": movement}, "is taken"),
        ({"calls": movement}, "is taken"),
        ({"how far": movement}, "must be a word"),
        ({"moved": 3}, "must be a function"),
        ({"moved": "movement"}, "file.py:function"),
        ({"moved": lambda run: None}, "is a NoneType"),
        ({"moved": lambda run: movement(run)[1:]}, r"each of the 30 plays, but has shape \(29,\)"),
    ],
)
def test_mistakes_are_explained(figures, message):
    with pytest.raises(InputError, match=message):
        play("BCO-Ball-v0", Counts, horizon=30, figures=figures)


def test_stored_runs_gain_a_new_figure_and_an_edited_one_is_taken_again():
    def stored(**settings):
        return Results.load("out", **settings).runs.set_index(["agent", "seed"]).sort_index()

    evaluate(["uniform", "center"], **SMALL)
    before, figures = stored(), {"movement": movement, "undefined": undefined}
    evaluate(["uniform", "center"], figures=figures, **SMALL)
    run = play("BCO-Ball-v0", "uniform", horizon=30, figures=figures)
    assert stored().movement["uniform", 0] == run.movement and stored().seconds.equals(before.seconds)
    assert unpack_curve(Results.load("out").records.runs[0].curves["movement_curve"])[1, -1] == run.movement
    again = evaluate(["uniform", "center"], figures=figures, reuse=True, **SMALL).records
    assert again.runs[0].figures["seconds"] == before.seconds["uniform", 0]  # none was played

    Path("scale").write_text("2")
    figures = {"movement": scaled_movement}
    for scale in (2, 3):  # an edit, and then a change that only a replay can see
        Path("scale").write_text(str(scale))
        evaluate("uniform", figures=figures, **SMALL)
        assert stored().movement["uniform", 0] == scale * run.movement and stored().movement["center"].isna().all()
    assert merge_folders([Path("out")], Path("copy")) == len(stored(history=True)) == 8


def test_a_researchers_builder_domain_agent_and_figure_travel_together(capsys):
    register("Drawn-v0", drawn_game)
    try:
        envs, figures = ["Drawn-v0", "Drawn-v0(shift=1)"], {"movement": movement}
        runs = evaluate(Counts, figures=figures, **SMALL | {"envs": envs, "horizon": None}).runs
        assert runs.regret.tolist() == [play(run.env, Counts, seed=run.seed).regret for run in runs.itertuples()]
    finally:
        del gymnasium.registry["Drawn-v0"]
    assert runs.regret.nunique() == 4 and set(runs.calls) == {20} and not capsys.readouterr().err


def test_a_sweep_on_the_command_line_shows_a_figure_from_a_file():
    Path("mine.py").write_text("def rounds(run): return len(run.points)")
    words = (
        "sweep --agent center --over horizon=17,23 --seeds 1 --jobs 1 --measure length=mine.py:rounds --metric length"
    )
    result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert result.exit_code == 0 and "mean length" in result.output.lower()
    assert sorted(Results.load("sweep").runs.length) == [17, 23]

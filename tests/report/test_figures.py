import numpy as np
import pytest
from evaluation.synthetic import ROUNDS, change, crowd, make_records
from matplotlib.text import Text
from report.in_process import without_workers  # noqa: F401

from bco_gym import InputError, Results, Rules, evaluate
from bco_gym.report.figures import FIGURES
from bco_gym.storing.records import pack_curve

NAMES = ["<script>", "_a_b_", r"$\oops$"]
GEOMETRIC = np.geomspace(1, 10_000, 32).round()


def one_agent(**changes):
    return Results(change(make_records({"a": [[0.1, 0.3]]}), "a", **changes))


@pytest.fixture(scope="module")
def oddly_named():
    return Results(make_records(dict(zip(NAMES, crowd(3, envs=2).values())), tracks=["linear", "adversarial"]))


@pytest.mark.parametrize("figure", [*FIGURES, "tradeoff"])
def test_figures_are_fit_to_print_and_show_names_as_they_are(oddly_named, figure):
    document = (drawn := oddly_named.plot(figure, width="column")).image("pdf")
    assert b"/MediaBox [ 0 0 234 " in document
    assert b"/FontFile2" in document
    assert b"/Type3" not in document
    texts = [text.get_text() for text in drawn.findobj(lambda each: hasattr(each, "get_text"))]
    assert all(any(name.replace("$", r"\$") in text for text in texts) for name in NAMES)


def test_lines_differ_without_colour():
    lines = Results(make_records(crowd(8, envs=1))).plot().axes[0].lines
    assert len({line.get_marker() for line in lines}) == len(lines) == 8


def test_curves_draw_the_mean_and_the_bound():
    mean, bound = one_agent(regret_bound=1500.0).plot().axes[0].lines
    assert mean.get_xydata()[-1].tolist() == [10_000, 200]
    assert bound.get_xydata().tolist() == [[10_000, 1500]]
    assert [text.get_text() for text in one_agent(regret_bound=54_321.0).plot().axes[0].texts] == ["◂ 54.3k"]
    assert len(one_agent(regret_bound=1500.0).plot(bounds=False).axes[0].lines) == 1


def test_distant_points_are_marked_and_not_joined():
    (line,) = one_agent(curve=pack_curve([GEOMETRIC, GEOMETRIC])).plot().axes[0].lines
    rounds = line.get_xdata()
    assert 100 < np.nanmax(np.diff(rounds)) <= 200
    assert set(GEOMETRIC[GEOMETRIC > 1000]) <= set(rounds[line.get_markevery()])


def test_seeds_kept_at_different_rounds_are_averaged_where_both_are_known():
    records = make_records({"a": [[0.1, 0.3]]})
    change(records, "a", seed=0, curve=pack_curve([[1, 2, 3], [10, 20, 30]]))
    change(records, "a", seed=1, curve=pack_curve([[2, 3, 4], [40, 50, 60]]))
    assert Results(records).plot().axes[0].lines[0].get_xydata().tolist() == [[2, 30], [3, 40]]


def test_an_agent_that_failed_a_seed_has_no_curve_there():
    records = change(make_records(crowd(2, envs=2)), "agent00", "e1", 0, status="failed")
    assert [len(axes.lines) for axes in Results(records).plot().axes] == [2, 1]


def test_logarithmic_axes_keep_negative_regret():
    axes = one_agent().plot(log="xy").axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    axes = Results(make_records({"a": [[-0.5]]})).plot(log="y").axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "symlog")
    assert axes.get_ylim()[0] < -500


def texts(figure):
    return " ".join(" ".join(each.get_text().split()) for each in figure.findobj(Text))


def drawn(figure):
    """Each panel's title, with where its lines end."""
    return {axes.get_title("left"): sorted(line.get_ydata()[-1] for line in axes.lines) for axes in figure.axes}


def test_one_point_and_two_point_learners_share_a_panel():
    envs = ["BCO-Ball-v0", "BCO-Ball-v0(queries=2)"]
    results = evaluate(["fkm", "two-point"], envs=envs, seeds=2, horizon=50, jobs=1, progress=False)
    figure = results.plot(bounds=False)
    assert drawn(figure) == {
        "Ball": pytest.approx(sorted(results.runs.groupby(["agent", "env"]).regret.mean().dropna()))
    }
    labels = {text.get_text() for text in figure.legends[0].texts}
    assert labels == {"fkm", "fkm, 2 queries a round", "two-point, 2 queries a round"}


def test_no_comparison_is_left_out_without_a_word():
    figures = {"a": [[0.1], [0.2], [0.3]], "b": [[0.4], [0.5], [0.6]]}
    records = make_records(
        figures, tracks=["linear", "linear", "adversarial"], rules=[Rules(), Rules(delay=5), Rules()]
    )
    records.envs[1] = records.envs[1]._replace(name="env0(delay=5)")
    assert drawn(Results(records).plot()) == {"env0": [100, 400], "env0, delay=5": [200, 500], "env2": [300, 600]}
    assert "Adversarial: env2" in texts(Results(records).plot("scores"))
    assert "Not shown" not in texts(Results(records).plot("scores", "adversarial"))

    change(change(records, "a", "e1", status="unsupported"), "b", "e0", status="unsupported")
    assert drawn(Results(records).plot(track="linear")) == {"env0": [100, 500]}  # each under its own rules


def test_regret_a_round_with_a_band_of_quantiles():
    figures = np.random.default_rng(0).exponential(size=9)
    axes = Results(make_records({"a": [figures]})).plot(per_round=True, band=(0.1, 0.9)).axes[0]
    band = axes.collections[0].get_paths()[-1].vertices
    assert axes.get_ylabel() == "regret a round" and "Medians of 9 seeds" in texts(axes.figure)
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(np.median(figures) / 10)
    assert np.unique(band[band[:, 0] == 10_000, 1]) == pytest.approx(np.quantile(figures, [0.1, 0.9]) / 10)


def test_legends_show_names_and_not_code():
    results = Results(make_records({"pooled(agent='fkm(step=2)')": [[0.1]], "mine(exact=True, mode='x')": [[0.2]]}))
    assert [text.get_text() for text in results.plot().legends[0].texts] == [
        "pooled fkm (step 2)",
        "mine (exact, mode x)",
    ]
    assert "pooled FKM (step 2)" in texts(results.plot(names={"fkm": "FKM"}))
    assert "pooled FKM (step 2) &" in results.render("latex", names={"fkm": "FKM"})


def test_a_figure_of_ones_own_is_drawn_as_a_curve_or_as_means():
    results = one_agent(movement=7.0, movement_curve=pack_curve([ROUNDS, ROUNDS * 7e-4]), oracle_calls=30.0)
    assert drawn(results.plot(metric="movement")) == {"env0": [pytest.approx(7)]}
    assert results.curves.movement.iloc[-1] == pytest.approx(7)
    axes = results.plot(metric="oracle_calls").axes[0]
    assert (axes.get_xlabel(), axes.lines[1].get_xdata()) == ("oracle calls", [30])


def test_under_constraints_regret_and_violation_stand_beside_the_score():
    records = make_records({"bold": [[-0.2, -0.2]], "careful": [[0.1, 0.1]]}, tracks=["constrained"])
    for agent, violation, penalized in ("bold", 400.0, 600.0), ("careful", 5.0, 110.0):
        figures = {"violation": violation, "penalized_regret": penalized, "center_penalized_regret": 1000.0}
        change(records, agent, violation_curve=pack_curve([ROUNDS, ROUNDS * violation / 1e4]), **figures)
    results = Results(records)
    assert results.leaderboard()[["score", "regret", "violation"]].to_numpy().tolist() == [
        [0.11, 100, 5],
        [0.6, -200, 400],
    ]
    assert "| 1 | careful | 0.110 | – | 100 | 5 |" in results.render("markdown")
    panels = {axes.get_ylabel(): [line.get_ydata()[-1] for line in axes.lines] for axes in results.plot().axes}
    assert panels == {"regret": [100, -200], "violation": [5, 400]}


def test_points_are_named_where_they_lie_and_no_name_covers_another():
    figures = crowd(30, envs=2)
    figure = Results(make_records(figures, tracks=["linear", "adversarial"]), set(figures) - {"agent07"}).plot(
        "tradeoff", everyone=True
    )
    figure.draw_without_rendering()
    names = figure.axes[0].texts
    assert not figure.legends and {"agent00", "agent07"} <= {name.get_text() for name in names}
    assert all(name.xy == pytest.approx(figures[name.get_text()].mean(axis=1)) for name in names)
    boxes = [name.get_window_extent() for name in names]
    assert all(box.padded(-0.5).count_overlaps(boxes) == 1 for box in boxes)


def test_dynamic_curves():
    curve = pack_curve([[1, 2], [5, 7]])
    results = one_agent(curve=pack_curve([[1, 2], [3, 4]]), dynamic_curve=curve, dynamic_regret=7.0, regret_bound=5.0)
    (line,) = results.plot(metric="dynamic").axes[0].lines
    assert line.get_ydata().tolist() == [5, 7] and line.axes.get_ylabel() == "dynamic regret"
    assert results.curves[["round", "regret", "dynamic_regret"]].to_numpy().tolist() == [[1, 3, 5], [2, 4, 7]] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "dynamic"}, "its runs have no dynamic regret"),
        ({"band": (0.6, 0.9)}, "on each side of the median"),
        ({"band": 0.9}, "on each side of the median"),
        ({"names": {"b": "B"}}, "agent 'b'"),
        ({"figure": "curves", "metric": "seconds"}, "no curve of seconds"),
        ({"width": "wide"}, "width must be"),
        ({"width": 1e9}, "width must be"),
        ({"log": True}, "logarithmic axes"),
        ({"figure": "heatmap", "log": "x"}, "cannot take log"),
        ({"figure": "tradeoff"}, "continuous and adversarial"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        one_agent().plot(**options)

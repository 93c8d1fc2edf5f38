import csv
import html
import io
import json
import os
import re
import subprocess
import sys

import pytest
from evaluation.synthetic import change, crowd, make_records
from markdown_it import MarkdownIt
from report.in_process import without_workers  # noqa: F401
from typer.testing import CliRunner

from bco_gym import InputError, Results, Rules, evaluate
from bco_gym.cli import app
from bco_gym.report.names import game_name
from bco_gym.report.numbers import plus_minus, significant
from bco_gym.storing.store import Store

NAMES = [
    "<script>alert(1)</script>",
    "=SUM(A1)",
    "_a_b_",
    "a&amp;b",
    "a|b",
    "[red]x[/red]",
    r"$\oops$",
    ":cat:",
]


@pytest.fixture(scope="module")
def results():
    figures = dict(zip([*NAMES, "broken"], crowd(len(NAMES) + 1, envs=2).values()))
    return Results(change(make_records(figures), "broken", status="failed", reason="[/b] <i>\x1b[2J\n100%"))


def test_terminal(results):
    text = results.render()
    assert all(name in text for name in NAMES)
    assert r"[/b] <i>\x1b[2J 100%" in text


def test_markdown(results):
    page = MarkdownIt("commonmark").enable("table").render(results.render("markdown"))
    cells = re.findall(r'<td style="text-align:left">([^<]*)</td>', page)
    assert sorted(map(html.unescape, cells)) == sorted(NAMES)
    assert "<i>" not in page


def test_csv(results):
    rows = list(csv.DictReader(io.StringIO(results.render("csv"))))
    assert {row["agent"] for row in rows} == {*NAMES, "'=SUM(A1)", "broken"} - {"=SUM(A1)"}
    assert float(rows[0]["score"]) == results.leaderboard().score.iloc[0]


def test_json_is_strict_and_exact():
    results = Results(change(make_records({name: [[0.1]] for name in NAMES}), "a|b", gap=float("inf")))
    document = json.loads(results.render("json"), parse_constant=pytest.fail)
    assert [run["agent"] for run in document["runs"]] == NAMES
    assert document["leaderboards"][0]["agents"][0]["low"] is None
    assert document["leaderboards"][0]["figures"]["a|b"] == {"env0": 0.1}
    assert {run["gap"] for run in document["runs"]} == {0, "inf"}


def test_notebook(results):
    table = results._repr_html_()
    assert all(f">{html.escape(name)}<" in table for name in NAMES)


def test_marks():
    records = make_records({"a": [[0.1]], "b": [[0.1]]})
    change(change(records, "a", informed=True, projected_rounds=2500), "b", pretrained=True)
    text = Results(records).render()
    assert re.search(r"=1 a † .* 25\.0%", text)
    assert "=1 b ‡" in text


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json", "html"])
def test_results_with_no_runs_still_report(format):
    records = make_records({"a": [[0.1]]})
    records.runs.clear()
    assert "1 of 1 runs are missing" in Results(records).render(format)


def test_the_suffix_chooses_the_format(results, tmp_path):
    results.save(tmp_path / "table.tex")
    results.save(tmp_path / "scores.pdf", figure="scores")
    assert (tmp_path / "table.tex").read_text("utf-8") == results.render("latex")
    assert (tmp_path / "scores.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="Did you mean 'html'"):
        results.save(tmp_path / "page.htm")
    with pytest.raises(InputError, match="where runs are kept"):
        results.save(tmp_path / "results.sqlite", "csv")


def test_agents_by_environments():
    figures = {"a": [[0.1, 0.2, 0.3], [0.9, 0.8, 0.7]], "b": [[0.3, 0.1, 0.3], [0.1, 0.1, 0.1]]}
    results = Results(make_records(figures))
    assert results.render("markdown", table="envs").splitlines()[4:6] == [
        "| b | **0.233 ± 0.067** | **0.100** |",
        "| a | **0.200 ± 0.058** | 0.800 ± 0.058 |",
    ]
    text = results.render(table="envs")
    assert "• 0.233 ± 0.067" in text and "• marks the least in its column" in text and "bold" not in text.lower()
    assert "| a | **200 ± 58** | 800 ± 58 |" in results.render("markdown", table="envs", metric="regret")
    rows = list(csv.DictReader(io.StringIO(results.render("csv", table="envs"))))
    assert {(row["agent"], row["env"]) for row in rows if row["best"] == "False"} == {("a", "env1")}


def test_an_agent_that_plays_only_some_environments_competes_on_those():
    records = make_records({"a": [[0.1, 0.1], [0.9, 0.9]], "b": [[0.5, 0.5], [0.4, 0.4]]})
    results = Results(change(records, "a", "e1", status="unsupported", reason="it needs one dimension"))
    assert results.render("markdown", table="envs").splitlines()[4:6] == [
        "| b | 0.500 | **0.400** |",
        "| a | **0.100** | – |",
    ]
    assert len(results.render("csv", table="envs").splitlines()) == 1 + 3


@pytest.mark.parametrize(
    ("mean", "error", "relative", "text"),
    [
        (0.0712, 0.00004, True, "0.07120 ± 0.00004"),
        (0.0712, 0.00096, True, "0.071 ± 0.001"),
        (0.0712, 3e-9, True, "0.071 ± 3e-09"),
        (1.0, 2e-11, True, "1.000"),
        (0.00002, 0.0, True, "0.00002"),
        (1234.56, 0.3, False, "1,234.6 ± 0.3"),
        (0.008921, 0.00162, False, "0.0089 ± 0.0016"),
        (float("inf"), float("nan"), False, "inf"),
    ],
)
def test_no_error_or_small_figure_is_printed_as_zero(mean, error, relative, text):
    assert plus_minus(mean, error, relative) == text


def test_runs_that_do_not_differ_have_no_interval_and_the_report_says_so():
    same, other, varied = [[0.3] * 3, [0.2] * 3], [[0.4] * 3] * 2, [[0.5] * 3, [0.6, 0.7, 0.8]]
    results = Results(make_records({"same": same, "other": other, "varied": varied}))
    assert results.leaderboard().high.isna().to_dict() == {"same": True, "other": True, "varied": False}
    assert results.compare("same", "other").isna().tolist() == [False, True, True, False]
    for table in ("leaderboard", "envs"):
        assert "do not differ from seed to seed: same; other; varied on env0." in results.render(table=table)
    assert results.render(table="envs").count(" ± ") == 1 + 1  # once in the note


@pytest.mark.parametrize("envs", [["BCO-Chase-v0"], ["BCO-Chase-v0", "BCO-Lure-v0"], ["BCO-Lure-v0"]])
def test_total_loss_stands_beside_regret_against_an_adversary_that_reacts(envs):
    results = evaluate("fkm", envs=envs, seeds=1, horizon=100, jobs=1, progress=False)
    loss = significant(results.runs.query("agent == 'fkm' and env == @envs[0]").total_loss.item())
    for table in ("leaderboard", "envs"):
        text = results.render(table=table)
        assert ("total loss" in text) == (loss in text) == ("BCO-Chase-v0" in envs)


def test_stored_runs_show_an_adversary_that_reacts_by_their_best_losses():
    records = make_records({"a": [[0.1]], "b": [[0.2]]})
    assert "total_loss" not in Results(records).leaderboard()
    change(records, "b", best_loss=-500.0, total_loss=-300.0)
    assert Results(records).leaderboard().total_loss.to_dict() == {"a": 100, "b": -300}


def test_the_default_table_places_the_users_agent_among_a_few_shipped_ones():
    figures = {f"agent{i:02}": [[0.03 * i + 0.01]] for i in range(30)} | {"center": [[1.0]]}
    results = Results(make_records(figures), set(figures) - {"agent20"})
    rows = re.findall(r"^ *(\d+) (\w+ .)", results.render(), flags=re.MULTILINE)
    assert rows == [
        ("1", "agent00 *"),
        ("20", "agent19 *"),
        ("21", "agent20 «"),
        ("22", "agent21 *"),
        ("31", "center *"),
    ]
    assert "Other shipped agents are left out" in results.render()
    for text in results.render(everyone=True), results.select(agents=list(figures)).render():
        assert all(name in text for name in figures)
    assert len(results.leaderboard()) == 31


@pytest.fixture(scope="module")
def baselines():
    figures = {"sac": [[0.1]], "guarded(agent='td3')": [[0.2]], "sac(gradient_steps=50)": [[0.3]]}
    return Results(make_records(figures), figures)


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv"])
@pytest.mark.parametrize("table", ["leaderboard", "envs", "overview"])
def test_every_table_with_a_weakened_baseline_says_so(baselines, format, table):
    text = baselines.render(format, table=table)
    rows = [line for line in text.splitlines() if re.search(r"\b(sac|td3)\b", line)]
    assert [bool(re.search("§|mathsection|fewer gradient steps", row)) for row in rows] == [True, True, False]
    assert "fewer gradient steps" in text


def test_the_command_chooses_rules_and_a_metric(tmp_path):
    records = make_records({"a": [[0.1], [0.4]]}, rules=[Rules(), Rules(delay=5)])
    Store(tmp_path, create=True).add(change(records, "a", "e1", dynamic_regret=3.0, center_dynamic_regret=4.0))
    words = ["report", str(tmp_path), *["--no-reference", "--delay", "5", "--metric", "dynamic", "--format", "json"]]
    (board,) = json.loads(CliRunner().invoke(app, words).stdout)["leaderboards"]
    assert (board["rules"], board["figures"]) == ({"delay": 5}, {"a": {"env1": 0.75}})


def test_the_command_prints_utf_8_whatever_the_encoding_of_its_output(tmp_path):
    Store(tmp_path, create=True).add(make_records({"√β": [[0.1]]}))
    code = """if True:
        import sys
        from bco_gym.cli import main
        formats = "table markdown csv html".split()
        for words in [["list"], *(["report", ".", "--no-reference", "--format", each] for each in formats)]:
            sys.argv[1:] = words
            try:
                main()
            except SystemExit as exit:
                assert not exit.code
        """
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env).decode()
    assert all(part in printed for part in ["BCO-Ball-v0", "1 √β ", "| √β |", ",√β,", ">√β<"])


@pytest.mark.parametrize("table", ["leaderboard", "envs"])
def test_chosen_names_reach_the_notes(table):
    records = make_records({"same(step=2)": [[0.1, 0.1]], "broken": [[0.2, 0.3]]})
    results = Results(change(records, "broken", status="failed", reason="oops"))
    text = results.render(table=table, names={"same": "Steady", "broken": "Fragile"})
    assert "seed to seed: Steady (step 2)." in text
    assert "Not ranked: Fragile" in text


def test_a_count_has_no_decimals():
    assert [plus_minus(50.0, 0), significant(6.0), significant(6.5)] == ["50", "6", "6.50"]


def test_rules_are_given_once_and_a_builders_argument_stays():
    label = "BCO-Mine-v0(delay=1, jitter=3, memory=2, noise=0.1)"
    assert game_name(label, ["delay", "jitter", "memory"]) == "Mine (noise=0.1)"
    results = evaluate("center", envs="BCO-Ball-v0", delay=1, jitter=3, horizon=10, seeds=2, jobs=1)
    assert results.render(table="envs").count("jitter=3") == 1


def test_agents_that_share_one_figure_are_not_called_identical():
    results = evaluate(["center", "uniform"], envs="BCO-Ball-v0", horizon=10, seeds=2, jobs=1)
    text = results.render(table="envs", metric="projected_rounds")
    assert "Identical" not in text
    assert len(re.findall("^(center|uniform) .* 0$", text, re.MULTILINE)) == 2

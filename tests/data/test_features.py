"""Categories, gaps and horizons in regression and classification tables."""

import numpy as np
import pandas as pd
import pytest
from report.in_process import without_workers  # noqa: F401
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

import bco_gym
from bco_gym import BCOEnv, InputError
from bco_gym.data import load, read

RNG = np.random.default_rng(0)
SOILS = RNG.choice(["dry and sandy soil", "wet and heavy clay", "thin chalk over rock"], 60)
RAIN = RNG.normal(50, 10, 60).round(1)
CROPS = pd.DataFrame({"soil": SOILS, "rain": RAIN, "y": 9 * (SOILS[0] == SOILS) + RAIN / 10 + RNG.normal(size=60)})


def arrays(source, loss="squared", **options):
    features, targets = load(source, loss, **{"domain": "box"} | options)[1].parameters
    return features.columns.T, targets.columns[0]


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "data.txt").write_text(text)
        return tmp_path / "data.txt"

    return write


@pytest.mark.parametrize("marker", ["", "?", "NA"])
@pytest.mark.parametrize("header", [True, False])
def test_the_best_loss_is_that_of_scikit_learns_pipeline(save, marker, header):
    table = CROPS.copy()
    table.loc[[3, 9], "soil"] = table.loc[[0, 5, 7], "rain"] = table.loc[[7, 20], "y"] = np.nan
    domain, losses, summary = read(save(table.to_csv(index=False, na_rep=marker, header=header)), "squared")
    table = table.dropna(subset="y")
    prepare = make_column_transformer((OneHotEncoder(), ["soil"]), (SimpleImputer(strategy="median"), ["rain"]))
    features = prepare.fit_transform(table)
    least = (1 - LinearRegression().fit(features, table.y).score(features, table.y)) * 58 / 2
    assert least - 1e-9 <= bco_gym.play(BCOEnv(domain, losses), "center").best_loss <= 1.02 * least
    assert domain.dim == 5
    assert all(part in summary for part in ("58 rounds", "(4 values)", "Filled 4 missing cells", "Left out 2 rows"))


def test_without_an_intercept_each_value_has_a_column_and_the_commonest_is_first(save):
    features, _ = arrays(save("kind,a,y\nred,1,2\nblue,,3\nRED,4,1\nnone,10,5\nred,2,1\n,3,0\nblue,3,2\n"))
    assert features[:, :4].argmax(axis=1).tolist() == [0, 1, 0, 3, 0, 2, 1]
    assert features[:, 4].tolist() == [1, 3, 4, 10, 2, 3, 3]


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "3+"],
        ["10-20", "20-30", "30-40"],
        ["1000-1900", "1900-2000", "2000-3000"],
        ["10th", "11th", "12th"],
        ["T10", "T12", "T24"],
        ["Windows 2000", "Office 2010", "before 1980"],
        ["AA", "Aa", "aa"],
    ],
)
def test_grades_and_bands_are_categories(save, values):
    table = CROPS.assign(soil=values * 20)
    assert arrays(save(table.to_csv(index=False)))[0].sum(axis=0)[:3].tolist() == [20, 20, 20]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%y", "%d %B %Y", "%B %d, %Y", "%Y-%m", "%b-%y", "%b %Y", "%H:%M"])
def test_dates_that_repeat_are_no_category(form):
    table = CROPS.assign(sown=list(pd.date_range("2024-01-15", periods=3, freq="999h").strftime(form)) * 20)
    assert "'sown' (dates)" in read(table, "squared", domain="box").summary


@pytest.mark.parametrize("cell", ["oops", "12 mm", "<0.5"])
@pytest.mark.parametrize("rows", [[4], [4, 8, 9]])
def test_a_faulty_number_does_not_make_a_category(cell, rows):
    table = CROPS.astype({"rain": object})
    table.loc[rows, "rain"] = cell
    with pytest.raises(InputError, match=r"row 5, column 2 \('rain'\).* is not a number"):
        load(table, "squared")


def test_text_that_seldom_repeats_is_set_aside():
    tickets = [f"AB {row}/{row}" if row % 4 == 0 else str(7000 + row // 2 * 13) for row in range(60)]
    table = CROPS.assign(ticket=tickets, farm=[f"farm of {row % 45}" for row in range(60)])
    assert np.array_equal(arrays(table)[0], arrays(CROPS)[0])


def test_a_long_tail_of_values_shares_a_column_and_a_flat_one_is_set_aside():
    towns = ["capital"] * 700 + [f"town {row % 150}" for row in range(300)]
    table = pd.DataFrame({"town": towns, "shop": [f"shop {row % 200}" for row in range(1000)], "y": range(1000)})
    domain, _, summary = read(table, "squared", domain="box")
    assert domain.dim == 51 and "the rarest 101 as one" in summary and "'shop' (200 different values)" in summary


def test_categories_cannot_pass_the_limit_on_dimension():
    table = pd.DataFrame({f"c{column}": [f"kind {row % 50}" for row in range(100)] for column in range(41)})
    with pytest.raises(InputError, match="limit of 2,000 dimensions at column 'c40'"):
        load(table.assign(y=range(100)), "squared")


def test_sentences_are_remarks_beside_costs():
    assert "'soil' (remarks)" in read(CROPS, "linear").summary


@pytest.mark.parametrize("header", ["cap,smell,class\n", ""])
@pytest.mark.parametrize("separator", ",;\t ")
def test_a_table_of_words_alone(save, header, separator):
    rows = "bell,?,good\nflat,foul,bad\n\nbell,none,good\nflat,foul,bad\nflat,none,good\n"
    features, labels = arrays(save((header + rows).replace(",", separator)), "hinge")
    assert labels.tolist() == [1, -1, 1, -1, 1] and features.sum(axis=0).tolist() == [3, 2, 2, 2, 1]


def test_a_first_row_without_numbers_is_no_header(save):
    assert arrays(save("town,age,y\nOslo,NA,no\nRome,3,yes\nRome,5,no\n"), "hinge")[1].tolist() == [-1, 1, -1]


@pytest.mark.parametrize("label", ["-", "none"])
def test_a_label_that_could_mark_a_gap_is_kept(save, label):
    assert arrays(save(f"a,y\n1,{label}\n2,some\n3,?\n4,{label}\n"), "hinge")[1].tolist() == [-1, 1, -1]


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b" "y"\n"4" 1.5 2 3\n"2" 0.5 4 2\n',
        '"a" "b" "y"\n"1962.25" 1.5 2 3\n"1962.5" 0.5 4 2\n',
        '"a","b","y"\n"Fiat 128",1.5,2,3\n"Volvo",0.5,4,2\n',
        "a\tb\ty\n1\t1.5\t2\t3\n2\t0.5\t4\t2\n",
    ],
)
def test_rs_row_names(save, text):
    assert [each.tolist() for each in arrays(save(text))] == [[[1.5, 2], [0.5, 4]], [3, 2]]


def test_a_header_that_lost_a_name_is_not_rs(save):
    with pytest.raises(InputError, match="Name every column"):
        load(save("a b\n1.5 2 3\n0.5 4 2\n"), "linear")


def test_arff(save):
    head = "% it's, say, \"odd\n@RELATION r\n@attribute class {no, yes}\n@attribute 'made on' date \"yyyy-MM-dd\"\n"
    head += "@attribute line {1, 2}\n@attribute size real\n@data\n"
    rows = "yes,2024-01-02,1,4\n% a remark\nno,2024-01-03,2,?\n{0 yes, 1 2024-01-04, 3 2}\n?,2024-01-05,1,9\n"
    features, labels = arrays(save(head + rows), "logistic")
    assert features.tolist() == [[1, 0, 4], [0, 1, 3], [1, 0, 2]] and labels.tolist() == [1, -1, 1]


@pytest.mark.parametrize("horizon", [25, 150])
def test_a_horizon_goes_round_the_rows(horizon):
    for whole, played in zip(arrays(CROPS, domain=None), arrays(CROPS, domain=None, horizon=horizon)):
        assert np.array_equal(played, np.concatenate([whole] * 3)[:horizon])
    with pytest.raises(InputError, match="the limit is 25,000,000 in 4 dimensions"):
        load(CROPS, "squared", horizon=10**9)


def test_a_short_table_is_told_a_horizon_that_will_do():
    domain, losses, summary = read(CROPS, "squared")
    advice = f"--horizon {losses.advised_horizon} would do"
    results = bco_gym.evaluate("center", envs=BCOEnv(domain, losses), seeds=1, jobs=1)
    assert advice in summary and advice in " ".join(results.render().split())
    domain, losses, summary = read(CROPS, "squared", horizon=losses.advised_horizon)
    assert "too short" not in summary and bco_gym.play(BCOEnv(domain, losses), "auto", seed=0).relative_regret < 0.6

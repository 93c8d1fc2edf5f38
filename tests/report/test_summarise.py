"""`summarise`, on readings whose truth is known."""

import numpy as np
import pytest

from bco_gym.numerics import history
from bco_gym.summary import Setting, summarise, values_to_try

START, POINT = np.array([0.9, 0.5, 1, 0]), np.array([0.3, 0.5, 0, 1])


def readings(count=80, noise=0.1):
    """A size that matters, one that does not, and a choice of two. The gain is 3.6 + 2."""
    rng = np.random.default_rng(0)
    plays = np.hstack([rng.random((count, 2)), np.eye(2)[rng.integers(2, size=count)]])
    return plays, 10 * (plays[:, 0] - 0.3) ** 2 + 2 * plays[:, 2] + noise * rng.normal(size=count)


def summary_of(plays, losses, start=START, **keywords):
    settings = [Setting("codec", "lz4", "zstd", ["lz4"], np.array([[0.3, 0.5, 1, 0]]), None)]
    for i, name in enumerate(["$size$", "idle"]):
        values = values_to_try(plays[:, i], POINT[i])
        points = np.tile(POINT, (values.size, 1))
        points[:, i] = values
        shown = [round(100 * value) for value in (start[i], POINT[i], *values)]
        settings.append(Setting(name, *shown[:2], shown[2:], points, (0, 100)))
    return summarise(plays, losses, start, POINT, settings, **keywords)


def test_the_gain_and_the_table_are_in_the_users_units():
    summary = summary_of(*readings())
    table = summary.table
    assert 4 < summary.low < 5.6 < summary.high < 7 and summary.verdict == "better"
    assert table.matters.tolist() == [True, True, False] and table.as_good["codec"] == ["zstd"]
    assert table.effect.tolist() == pytest.approx([2, 4.9, 0], abs=0.4)
    assert table.low["$size$"] < 30 < table.high["$size$"] < 70
    assert str(summary).splitlines()[-1].split()[:6] == ["idle", "50", "50", "anything", "none", "seen"]
    assert summary.plot("column")._repr_png_()


def test_rewards_give_the_same_summary():
    plays, losses = readings()
    assert str(summary_of(plays, -losses, maximize=True)) == str(summary_of(plays, losses))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_units_and_the_level_change_nothing(scale):
    plays, losses = readings()
    assert summary_of(plays, scale * (losses + 1000)).low == pytest.approx(scale * summary_of(plays, losses).low)


@pytest.mark.parametrize("losses", [[], [1.0, 2.0], [3.0] * 40, [np.inf] * 40])
def test_too_few_readings_give_no_estimate(losses):
    summary = summary_of(readings()[0][: len(losses)], np.array(losses))
    assert (summary.low, summary.high) == (-np.inf, np.inf) and "too little evidence" in str(summary)
    assert not summary.table.matters.any() and summary.plot()._repr_png_()


def test_failures_and_timeouts_are_left_out_and_reported():
    plays, losses = readings()
    losses[[20, 50]], losses[-4:] = 30_000, np.inf
    summary = summary_of(plays, losses)
    assert summary.gain == pytest.approx(5.6, abs=0.3)
    assert "25% of recent trials failed" in str(summary) and "2.5% of readings were outliers" in str(summary)


def test_a_choice_that_always_fails_is_ruled_out_and_failures_at_random_rule_out_nothing():
    plays, losses = readings()
    losses -= 2 * plays[:, 2]
    assert summary_of(plays, np.where(plays[:, 2], np.inf, losses)).table.as_good["codec"] == ["zstd"]
    table = summary_of(plays, np.where(np.arange(80) % 2, np.inf, losses)).table
    assert table.matters.tolist() == [False, True, False]


def test_a_wild_reading_of_the_start_might_be_real():
    plays, losses = readings()
    plays[0], losses[0] = START, 500
    summary = summary_of(plays, losses)
    assert 4 < summary.low < 5.6 and summary.high > 500


def test_a_worse_guess_and_a_changed_system_are_said_plainly():
    plays, losses = readings()
    assert "best guess is WORSE than the start by 5." in str(summary_of(plays, -losses))
    assert not summary_of(plays, losses).drift
    assert "system itself has changed" in str(summary_of(plays, losses + 3 * (np.arange(80) > 40)))


def test_a_history_keeps_the_first_readings_and_a_fair_share_of_the_rest():
    kept = history.new_history(1)
    for number in range(20_000):
        history.remember(kept, np.array([2.0 * number]), 3.0 * number)
    rows = history.rows(kept)
    numbers = np.sort(rows[:, 0])
    assert numbers.tolist() == history.sample(20_000) and (rows == rows[:, :1] * [1, 3, 2]).all()
    assert numbers[:100].tolist() == list(range(100))
    assert np.histogram(numbers[100:], 10, (0, 20_000))[0] == pytest.approx(30, abs=12)

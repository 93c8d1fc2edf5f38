"""From a run's readings to its summary."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..inputs import Array
from ..numerics import history
from .settings import Setting, failing_values, tabulate
from .summary import Summary
from .surface import Surface, are_wild

FEWEST = 10  # readings, below which nothing is estimated
RECENT = 0.2  # the share of the run that counts as recent
SMOOTH_DRIFT = 0.1  # the share of any drift by which the interval is widened, since a real one is no random walk


def summarise(
    plays: Array, losses: Array, start: Array, point: Array, settings: Sequence[Setting], maximize: bool = False
) -> Summary:
    """Summarise a whole run, from the sample of it that a history would keep.

    Args:
        plays: A row for each trial, in order of time, in coordinates of like ranges. So are `start` and `point`.
        losses: Infinite for a trial that failed.
        start: What the gain is measured from.
        point: The best guess.
        settings: The rows of the table.
        maximize: Whether higher readings are better.
    """
    numbers = np.array(history.sample(len(losses)), dtype=int)
    sign = -1.0 if maximize else 1.0
    readings = numbers, np.asarray(plays)[numbers], sign * np.asarray(losses, dtype=float)[numbers]
    return replace(summarise_sample(len(losses), *readings, start, point, settings), maximize=maximize)


def summarise_sample(
    count: int, numbers: Array, plays: Array, losses: Array, start: Array, point: Array, settings: Sequence[Setting]
) -> Summary:
    """As `summarise`, from the readings with these `numbers`, of `count` in all."""
    used = np.isfinite(losses)
    failed, wild = ~used, np.zeros_like(used)
    if used.sum() >= FEWEST:
        wild[used] = are_wild(plays[used], losses[used])
    used &= ~wild
    recent = are_recent(numbers, count)
    failing = failing_values(settings, point, plays, failed)
    summary = Summary(
        tabulate(settings, failing, None),
        count,
        readings=np.column_stack([numbers, losses])[used],
        failed=float(failed[recent].mean()) if count else 0.0,
        wild=float(wild.mean()) if count else 0.0,
    )
    if used.sum() < FEWEST or not np.ptp(losses[used]):
        return summary

    surface = Surface(plays[used], losses[used], point, numbers[used] / count)
    gain, margin = (float(each[0]) for each in surface.rise(start[None]))
    recent, drift = are_recent(numbers[used], count), surface.drift()
    drift *= drift > margin / 4  # without noise, even the fit's own tiny errors follow the time
    margin += SMOOTH_DRIFT * drift
    excess, excess_margin = (float(each[0]) for each in surface.excess(recent, start))
    at_start, high = float(losses[used][recent].mean()) - excess, gain + margin

    # A wild reading of the start may be a cold cache, or the start may really be that bad.
    distances = np.linalg.norm(plays - start, axis=1)
    doubted = losses[wild & (distances < distances[used].min())].max(initial=-math.inf)
    return replace(
        summary,
        table=tabulate(settings, failing, surface),
        gain=gain,
        low=gain - margin,
        high=high + max(1.5 * float(doubted - at_start), 0.0),
        at_start=at_start,
        excess=excess,
        plays_are_worse=excess > excess_margin,
        drift=drift,
    )


def are_recent(numbers: Array, count: int) -> np.typing.NDArray[np.bool_]:
    return np.asarray((numbers >= (1 - RECENT) * count) | (np.arange(numbers.size) >= numbers.size - FEWEST // 2))

"""`auto`'s search, which joins the model, the step and the forgetting. docs/auto.md gives it as pseudo-code."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.domains.region import HYPERCUBE, POLYTOPE, Region, project
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import combine_rows, copy, dot, norm, set_sum
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import sample_normal

from .. import readings as R
from ..readings import FAILED, FIRST, Readings
from . import model as M
from .costs import Costs, draw_costs, feed_queues, repeats, retreat
from .failures import FAILURE_RISE, PENALTY, Failures, forget_failures, new_failures, note_failure, write_leap
from .forgetting import (
    RISE,
    Changes,
    forget,
    has_changed,
    least_memory,
    may_have_changed,
    measure_noise,
    tempered,
    watch_rise,
)
from .lazy import LEAST_RANK, RecentDraws, forget_draws, keep_draw, new_recent_draws, note_answer, plays_again
from .least_squares import noise_share
from .model import QuadraticModel
from .step import TRUST, Step, draw_model, minimise, new_step, write_trusted

DRAWN, GUARDS, LEAP, INCLUDED = 0.0, 1.0, 2.0, 3.0  # whose a play is
WIDENING, FLAT_WIDENING = 1.5, 1.02  # of the first plays, after each that fails, and each that repeats the last loss
RESTART_WIDTH = 0.5  # of the radius, after a change
PLAUSIBLE = 0.3  # a residual is judged beside this share of all that the level has fallen
BETTER = 2.0  # standard deviations below the level, at which a point that the model thought worse takes over


class Options(Record):
    width: float  # these two are root-mean-square distances: of the first plays from the start,
    reach: float  # and of a Gaussian that about fills the domain
    widening: float = 1.0
    known_start: float  # these are 1 or 0: whether it was given a start,
    curved: float  # fits a curvature,
    shaped: float  # learns its shape,
    watchful: float  # watches for a change in the losses,
    challenged: float  # and lets a distant play take over


class Search(NamedTuple):
    options: Sequence[Options]
    readings: Readings
    model: QuadraticModel
    step: Step
    changes: Sequence[Changes]
    failures: Failures
    first_plays: Array
    recent: RecentDraws


def new_search(
    problem: Problem,
    rng: np.random.Generator,
    region: Region,
    start: Array,
    axes: Array,
    options: Sequence[Options],
    radius: float,
    anchored: bool,
) -> Search:
    """`axes` are those of a Gaussian that about fills the region."""
    readings, step = R.new_readings(problem, rng), new_step(region, start, axes, radius, anchored)
    lazy = region.kind == POLYTOPE and len(axes) >= LEAST_RANK and not problem.constraints
    plays = np.zeros((FIRST, start.size)), new_recent_draws(start.size, lazy)
    return Search(options, readings, M.new_model(start, axes), step, Changes.new(), new_failures(start.size), *plays)


@kernel
def is_fitted(search: Search) -> bool:
    """Nothing is fitted until an outlier can be told from the first few, and two losses have differed."""
    scale = search.readings.scale[0]
    return scale.count >= FIRST and scale.unit > 0.0


@kernel
def ask(search: Search, region: Region, costs: Costs | None, play: Array) -> bool:
    """Write the next play. True if it is a leap, and not drawn from the model."""
    search.changes[0].plays += 1.0
    convex, leaps = region.kind < HYPERCUBE, is_fitted(search) and search.failures.tally[0].leap_due > 0.0
    if costs is not None:  # noqa: SIM102
        if convex and is_fitted(search) and repeats(costs, search.readings.stream, search.changes[0].plays):
            copy(play, costs.asked)
            return False
    if leaps or not is_fitted(search):
        _ask_blindly(search, region, play)
    elif not plays_again(search.recent, play):
        effort = search.step.active_set.effort[0]
        before = effort.pivots
        propose(play, search, region, costs, 1.0, 1)
        keep_draw(search.recent, play, effort.pivots - before)
    if costs is not None:
        if leaps and convex:
            retreat(costs, play, search.model.mean)
        copy(costs.asked, play)
    return leaps


@large_kernel
def propose(out: Array, search: Search, region: Region, costs: Costs | None, exploration: float, steps: int) -> None:
    """The minimiser of a model drawn with this multiple of its error, after so many steps along any boundary."""
    model, stream, finite = search.model, search.readings.stream, region.kind >= HYPERCUBE
    draw_model(search.step, model, stream, exploration)
    if costs is not None:
        draw_costs(costs, model.mean, stream, exploration, finite)
    for _ in range(1 if finite else steps):
        minimise(search.step, model, region, costs)
    write_trusted(out, search.step, model, region)
    if costs is not None:
        feed_queues(costs, out, model.mean) if finite else retreat(costs, out, model.mean)


@large_kernel
def _ask_blindly(search: Search, region: Region, play: Array) -> None:
    model, options, stream = search.model, search.options[0], search.readings.stream
    if is_fitted(search):
        write_leap(play, search.failures, model.mean, options.reach, stream)
    else:
        width = options.widening * options.width * (search.changes[0].plays > options.known_start)
        sample_normal(model.whitened, stream)
        combine_rows(play, model.axes, model.whitened)
        set_sum(play, model.mean, width / math.sqrt(M.square_sum(model.axes)), play)
    project(play, region)


@kernel
def regret_rate(search: Search) -> float:
    """About what exploring costs a round, in the losses' own units. It is infinite until there is a model."""
    moments, unit = search.model.moments[0], search.readings.scale[0].unit
    rate = search.model.whitened.size * math.sqrt(moments.variance / moments.memory) * unit
    return rate if is_fitted(search) else math.inf


@kernel
def far_cost_ratio(search: Search) -> float:
    """What curvature would add to a play from anywhere in the domain, over what the slope and the noise would."""
    model, reach = search.model, search.options[0].reach
    gradient = model.coefficients[: model.mean.size]
    curved = 0.5 * M.curvature(model) * M.square_sum(model.whitening) * reach * reach / model.whitened.size
    return curved / (norm(gradient) * reach + math.sqrt(model.moments[0].variance))


@kernel
def tell(search: Search, play: Array, loss: float, kind: float) -> None:
    """Learn from a loss. That a distant play failed says nothing of the usual ones."""
    if R.began_with_outliers(search.readings.scale[0], loss):
        R.begin_again(search.readings.scale[0])
    if not is_fitted(search):
        _begin(search, play, loss)
    elif kind == DRAWN or loss != FAILED:
        _learn(search, play, loss, kind)


@large_kernel
def _begin(search: Search, play: Array, loss: float) -> None:
    """Hold the first readings, and then fit them. While trials fail or tell nothing, look further afield."""
    readings, options, scale = search.readings, search.options[0], search.readings.scale[0]
    if loss == FAILED or (scale.count == FIRST and loss == scale.level):
        factor, widest = (WIDENING, options.reach) if loss == FAILED else (FLAT_WIDENING, _restart_width(search))
        options.widening = max(min(factor * options.widening, widest / options.width), options.widening)
        return
    if scale.count == FIRST:  # the first to differ takes the place of the last that did not
        copy(search.first_plays[FIRST - 1], play)
        readings.first[FIRST - 1] = loss
        R.deviation(readings, loss)
    else:
        if options.widening > WIDENING:
            copy(search.model.mean, play)
        options.widening = 1.0
        copy(search.first_plays[int(scale.count)], play)
        R.take_first(readings, loss)
    if is_fitted(search):
        search.changes[0].restarts = 0.0
        _restart(search, options.widening * options.width, 1.0)
        for i in range(FIRST):
            if not R.is_first_outlier(scale, readings.first[i]):
                _learn(search, search.first_plays[i], readings.first[i], DRAWN)


@kernel
def _restart_width(search: Search) -> float:
    return RESTART_WIDTH * min(search.step.numbers[0].radius, search.options[0].reach)


@large_kernel
def _restart(search: Search, width: float, variance: float) -> None:
    model, changes, moments = search.model, search.changes[0], search.model.moments[0]
    M.restart(model, width, least_memory(changes, model.whitened.size), search.options[0].curved > 0.0)
    moments.variance = moments.recent_variance = variance
    changes.since_restart = changes.loudest = changes.alarm = search.step.numbers[0].step_error = 0.0
    copy(search.step.solution, model.mean)
    forget_failures(search.failures)
    forget_draws(search.recent)


@large_kernel
def _learn(search: Search, play: Array, loss: float, kind: float) -> None:
    model, options, changes, scale = search.model, search.options[0], search.changes[0], search.readings.scale[0]
    moments, h = model.moments[0], M.curvature(model)
    if R.is_stuck(scale, loss):
        scale.count += 1.0
        return
    predicted = M.predict(model, play)
    trust, offset = M.weight(model), dot(model.whitened, model.whitened) / moments.spread
    # An included point counts as one of its own plays, unless it is both distant and unpromising.
    foreign = offset > TRUST**2 and predicted > 0.0 if kind == INCLUDED else kind != DRAWN
    weight = trust * trust if foreign else trust  # many distant plays must not outvote the near ones
    share = noise_share(model.design, weight)
    note_answer(search.recent, 1.0 - share, may_have_changed(changes, model.whitened.size))
    shrink = math.sqrt(trust * share)  # gives a residual the variance of the noise

    if loss == FAILED:  # the level and the mean remain those of the trials that succeed
        residual, rate = shrink * max(PENALTY * scale.typical - predicted, 0.0), 0.0
        note_failure(search.failures, model.design.features[: play.size], search.readings.stream)
        forget_draws(search.recent)
    else:
        before, deviation = scale.last, R.deviation(search.readings, loss)
        plausible = shrink * max(abs(predicted), PLAUSIBLE * scale.improvement)
        residual = R.clip_outlier(scale, loss, shrink * (deviation - predicted), plausible)
        if R.has_shifted(scale, before):
            changes.rise += RISE * (deviation > 0.0) * options.watchful * 2.0
            _move_to(search, play, loss, deviation)
            return
        residual = R.trimmed(scale, residual, shrink * abs(predicted))
        rate = moments.mean_rate * weight * (share if foreign else 1.0)
    error = tempered(changes, moments, residual) / shrink
    R.raise_level(scale, rate * (predicted + error))
    if options.watchful and not foreign:
        watch_rise(changes, FAILURE_RISE if loss == FAILED else residual / math.sqrt(moments.variance))

    forgetting = forget(changes, moments, h, search.step.numbers[0].damping, model.whitened.size)
    M.fit(model, error, weight, share, forgetting)
    M.move_mean(model, rate)
    measure_noise(changes, moments, residual, (scale.typical / R.GRID) ** 2 / 6.0)
    if not foreign:
        if kind == INCLUDED and offset < 1.0:  # a log of one setting must neither narrow the plays nor slow them
            moments.memory -= 1.0 - offset
        else:
            moments.spread *= 1.0 + (offset - 1.0) / moments.memory
        M.follow_drift(moments, residual)
    if options.shaped:
        M.reshape(model, share * error, h)
    if (
        has_changed(changes, moments, scale.improvement, model.whitened.size)
        and options.watchful
        and scale.count > 4 * FIRST
    ):
        changes.restarts, search.step.numbers[0].anchored = changes.restarts + 1.0, 0.0
        scale.typical = max(scale.typical, math.sqrt(moments.recent_variance))
        _restart(search, _restart_width(search), moments.recent_variance)


@kernel
def _move_to(search: Search, play: Array, loss: float, deviation: float) -> None:
    scale = search.readings.scale[0]
    M.move_to(search.model, play)
    R.raise_level(scale, deviation)
    scale.level, scale.streak = loss, 0.0


@large_kernel
def challenge(search: Search, play: Array, loss: float) -> bool:
    """Start again from a play that did far better than the level, though the model thought it worse. True if so."""
    if not (is_fitted(search) and search.options[0].challenged) or loss == FAILED:
        return False
    model, variance, deviation = search.model, search.model.moments[0].variance, R.deviation(search.readings, loss)
    if deviation >= -BETTER * math.sqrt(variance) or M.predict(model, play) <= 0.0:
        return False
    _move_to(search, play, loss, deviation)
    copy(search.step.start, play)
    _restart(search, search.options[0].width, variance)
    return True

"""What each table says: the leaderboard, agents by environments, and the main scores side by side."""

import functools
import math
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ..inputs import InputError
from ..running.suites import seed_list
from ..scoring.board import Board
from ..scoring.comparisons import rule_phrases
from ..scoring.overview import MAIN_SCORES, overview
from ..scoring.reasons import spans
from .names import AgentOptions, env_name, mark_notes, marked, printable, short_env
from .numbers import counted, interval, number, plus_minus, ratio, significant
from .tables import BOLD_IS, Cell, Column, Table

REASON_LENGTH = 280
OWN_MARK = "«"
LISTED_SEEDS_LENGTH = 24
WORST_SEED_TRACKS = ("adversarial", "adversarial-finite")  # where failures come as whole runs
DETAILS = ("worst", "mean rank", "projected", "µs/round")  # the columns that a summary leaves out
BOLD = f"{BOLD_IS} the least in its column, and any that a paired t test at 95% cannot tell from it."
NO_SPREAD = "No interval where the runs do not differ from seed to seed"
REACTIVE = "An adversary that reacts gives each agent its own losses, so less regret need not be less total loss"


class BoardTables:
    """The tables of one comparison."""

    def __init__(self, board: Board, options: AgentOptions) -> None:
        self.board, self.options, self.shown = board, options, board.table.loc[options.shown(board)]
        self.names = _names(self.shown, options)
        self.finished = [agent for agent in self.shown.index if agent in board.finished]

    def leaderboard(self) -> Table:
        board = self.board
        notes = [f"Score is {_scale(board)}; lower is better."] * bool(board.ranked)
        if board.ranked and board.track in WORST_SEED_TRACKS:
            notes.append("Worst seed is the worst single run, and worst the worst environment's mean.")
        if self.shown["tied"].any():
            notes.append("= marks a tie: these seeds cannot tell the agent from the first of its group.")
        notes += _agent_notes(board.table, self.shown, self.options) + self._run_notes()
        return Table("leaderboard", title(board), self.finished, self._columns(self.names), notes, self._unranked())

    def summary(self) -> Table:
        """The least that places the user's agents: they are in bold, among a few shipped ones."""
        board, unmarked = self.board, self.shown.assign(reference=False)
        names = _names(unmarked, self.options)
        names = {agent: name._replace(bold=self.names[agent].bold) for agent, name in names.items()}
        columns = [column for column in self._columns(names) if column[0] not in DETAILS]
        notes = [f"Score is {_scale(board)}; lower is better."] * bool(board.ranked)
        if self.shown["reference"].any():
            yours = "Yours are in bold, and the others ship with bco-gym. " * bool(board.own_agents)
            distinct = sum(not board.table["same_as"][agent] for agent in board.finished)
            notes.append(f"{yours}Places are among all {distinct}; = marks a tie.")
        notes += mark_notes(unmarked.to_dict("records")) + self._run_notes()
        return Table("summary", title(board), self.finished, columns, notes, self._unranked())

    def by_env(self) -> Table:
        notes = _agent_notes(self.board.table, self.shown, self.options) + self._run_notes()
        table = self._on_envs(title(self.board), self.board, self.board.measured_envs, notes)
        return table._replace(unranked=self._unranked())

    def supplements(self) -> list[Table]:
        """The environments of which a leaderboard tells too little. A lone one is in the leaderboard itself."""
        board, notes, tables = self.board, mark_notes(self.shown.to_dict("records")), []
        noun = _capitalized(board.metric.quantity)
        if unscored := [env for env in board.measured_envs if env not in board.scored_envs]:
            heading = noun + " on the environments with no score" * bool(board.metric.center)
            tables.append(self._on_envs(heading, board, unscored, notes))
        if reactive := [env for env in board.scored_envs if "total_loss" in board.shown_with(env)]:
            heading = f"{noun} and total loss against the adversaries that react"
            tables.append(self._on_envs(heading, board.of_figure(board.metric.figure), reactive, notes))
        return tables if len(board.envs) > 1 and board.finished else []

    def _columns(self, names: dict[str, Cell]) -> list[Column]:
        board, rows = self.board, self.shown.loc[self.finished].to_dict("index")

        def cells(column: str, write: Callable[..., str], *arguments: int) -> dict[Any, Cell]:
            return {agent: Cell(write(row[column], *arguments), row[column]) for agent, row in rows.items()}

        metric, scored, lone = board.metric, bool(board.ranked), len(board.envs) == 1
        by_seed, own_column = board.track in WORST_SEED_TRACKS, metric.figure if metric.parts else "regret"
        ranks = {agent: Cell(f"{'=' * row['tied']}{row['rank']}", row["rank"]) for agent, row in rows.items()}
        intervals = {at: Cell(interval(row["low"], row["high"]), row["high"] - row["low"]) for at, row in rows.items()}
        columns: list[tuple[bool, str, dict[Any, Cell]]] = [
            (scored or lone, "#", ranks),
            (True, "agent", names),
            (scored, "score", cells("score", ratio)),
            (scored and by_seed, "worst seed", cells("worst_seed", ratio, 2)),
            (scored, "95% interval", intervals),
            # Regrets on different environments do not add up to anything.
            (not scored or (lone and not metric.parts), printable(metric.quantity), cells(own_column, significant)),
            *((True, board.of_figure(each).metric.quantity, cells(each, significant)) for each in board.shown_with_all),
            (scored, "worst", cells("worst", ratio, 2)),
            (scored and not lone and not by_seed, "mean rank", cells("mean_rank", number, 1)),
            (True, "projected", cells("projected", _share)),
            (True, "µs/round", cells("microseconds", significant)),
        ]
        return [(heading, column) for shown, heading, column in columns if shown]

    def _on_envs(self, heading: str, board: Board, envs: list[str], notes: list[str]) -> Table:
        """A column for each environment, followed by one for each figure that must be shown with it."""
        agents = list(board.means.loc[self.shown.index, envs].dropna(how="all").index)
        any_scored = bool(set(envs) & set(board.scored_envs))
        with_worst = board.track in WORST_SEED_TRACKS and len(board.seeds) > 1
        columns, of_figure = [("agent", self.names)], functools.cache(board.of_figure)
        for env in envs:
            sources = [board, *map(of_figure, board.shown_with(env))]
            for source in sources:
                relative, played = env in source.scored_envs, source.on_env(env, agents).to_dict("index")
                named = not relative and (any_scored or len(sources) > 1)
                cells = {str(agent): _env_cell(row, relative, with_worst) for agent, row in played.items()}
                columns.append(
                    (short_env(env_name(env, board)) + f" ({printable(source.metric.quantity)})" * named, cells)
                )
        note = (
            f"Mean {_scale(board) if any_scored else printable(board.metric.quantity)} ± its standard error"
            f"{', with the worst seed in brackets' * with_worst}."
        )
        return Table("envs", heading, agents, columns, [note, BOLD, *notes])

    def _unranked(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for agent, row in self.shown.drop(self.finished).to_dict("index").items():
            reason = textwrap.shorten(printable(row["reason"]), REASON_LENGTH, placeholder="…")
            by_reason.setdefault(reason, []).append(marked(self.options.name(str(agent)), row))
        return [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]

    def _run_notes(self) -> list[str]:
        """On some environments, and then on the user's agents that repeat themselves. Standing still often does."""
        repeated = self.board.repeated.loc[self.shown.index[~self.shown["reference"]], self.board.measured_envs]
        repeated = repeated[(repeated.index != "center") | repeated.all(axis=1)]
        listed = [
            self.options.name(str(agent)) + f" on {_listed(same.index[same], self.board)}" * (not same.all())
            for agent, same in repeated[repeated.any(axis=1)].iterrows()
        ]
        return _env_notes(self.board) + [f"{NO_SPREAD}: {'; '.join(listed)}."] * bool(listed)


def side_by_side(boards: dict[str, Board], options: AgentOptions) -> Table:
    if not boards:
        raise InputError(f"There are no scores to put side by side: nobody has one of these: {', '.join(MAIN_SCORES)}.")
    scores = overview(boards)
    whole = pd.concat([board.table for board in boards.values()]).sort_values("reason", kind="stable")
    whole = whole[~whole.index.duplicated()].loc[scores.index]
    shown = whole[whole.index.isin([agent for board in boards.values() for agent in options.shown(board)])]
    columns = [("agent", _names(shown, options))]
    notes = ["Standing still scores 1; lower is better.", f"{BOLD_IS} the best, or tied with it."]
    rules = rule_phrases(next(iter(boards.values())).comparison.rules.in_force)
    for question, board in boards.items():
        best, column = board.table.query("rank == 1").index, scores[question].items()
        columns.append((question, {str(agent): Cell(ratio(score), score, agent in best) for agent, score in column}))
        own_rules = [rule for rule in rule_phrases(board.comparison.rules.in_force) if rule not in rules]
        extent = [_extent(board), *own_rules]
        notes.append(f"{_capitalized(question)}: {_scale(board)}, on {', '.join(extent)}.")
    heading = ", ".join(["Scores side by side", *rules])
    return Table("overview", heading, list(shown.index), columns, notes + _agent_notes(whole, shown, options))


def title(board: Board) -> str:
    metric = "" if board.metric.name == "static" else f", {board.metric.quantity}"
    return f"{_capitalized(board.comparison.title)}{metric}: {_extent(board)}"


def _capitalized(text: str) -> str:
    return re.sub("(?i)coco", "COCO", text[:1].upper() + text[1:])


def _extent(board: Board) -> str:
    subject = env_name(board.envs[0], board) if len(board.envs) == 1 else f"{len(board.envs)} environments"
    if 0 < len(board.scored_envs) < len(board.envs):
        subject += f" ({len(board.scored_envs)} scored)"
    seeds, horizon = counted(len(board.seeds), "seed"), board.comparison.horizon
    if board.seeds != seed_list(len(board.seeds)):
        seeds += f" ({textwrap.shorten(spans(board.seeds), LISTED_SEEDS_LENGTH, placeholder='…')})"
    return f"{subject}, {seeds}" + (f", {counted(horizon, 'round')}" if horizon else "")


def _scale(board: Board) -> str:
    scale = f"{board.metric.noun} relative to standing still (1) and to {board.metric.comparator} (0)"
    return scale + ", as a geometric mean" * board.geometric


def _share(share: float) -> str:
    return "0" if share == 0 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def _env_cell(row: Any, relative: bool, with_worst: bool) -> Cell:
    worst = ratio(row["worst"], 2) if relative else significant(row["worst"])
    text = plus_minus(row["mean"], row["error"], relative) + f" ({worst})" * with_worst
    return Cell(text, row["mean"], row["best"], row["mean"] if relative else None)


def _names(shown: pd.DataFrame, options: AgentOptions) -> dict[str, Cell]:
    """Among shipped agents, the user's own stand out."""
    own = ~shown["reference"] & bool(shown["reference"].any())
    return {
        agent: Cell(marked(options.name(agent), marks) + f" {OWN_MARK}" * stands_out, agent.lower(), stands_out)
        for agent, marks, stands_out in zip(shown.index, shown.to_dict("records"), own)
    }


def _agent_notes(whole: pd.DataFrame, shown: pd.DataFrame, options: AgentOptions) -> list[str]:
    notes = mark_notes(shown.to_dict("records"))
    if shown["reference"].any() and not shown["reference"].all():
        notes.append(f"{OWN_MARK} marks the agents that you asked for.")
    left_out = whole.drop(shown.index)
    twins = left_out.loc[left_out["same_as"].isin(shown.index), "same_as"]
    if pairs := [f"{options.name(original)} = {options.name(str(twin))}" for twin, original in twins.items()]:
        notes.append(f"Identical in every run, and shown once: {'; '.join(pairs)}.")
    if (left_out["same_as"] == "").any():
        notes.append("Other shipped agents are left out: --all, or everyone=True in Python, shows them.")
    return notes


def _env_notes(board: Board) -> list[str]:
    metric, runs = board.metric, board.runs
    remarks = {}
    if board.finished:
        remarks[f"No {metric.noun} ({metric.lacking})"] = set(board.envs) - set(board.measured_envs)
    if metric.gap is not None:
        failed = set(runs.loc[runs["solver_failed"] > 0, "env"]) if "solver_failed" in runs else set()
        remarks["The solver failed to certify the optimum closely, so regret may be too low by the gap"] = failed
        remarks["The optimum is not certified (infinite gap)"] = set(runs.loc[runs[metric.gap] == math.inf, "env"])
    if metric.center is not None:
        unscored = set(runs["env"]).intersection(board.measured_envs).difference(board.scored_envs)
        remarks[f"No score, as the centre's {metric.noun} is within chance"] = unscored
    if "advised_horizon" in runs:
        for advised, short in runs.groupby("advised_horizon")["env"]:
            remarks[f"The table is too short for its width (--horizon {advised:.0f} would do)"] = set(short)
    remarks[REACTIVE] = {env for env in board.measured_envs if "total_loss" in board.shown_with(env)}
    return [f"{what}, on: {_listed(sorted(envs), board)}." for what, envs in remarks.items() if envs]


def _listed(envs: Iterable[str], board: Board) -> str:
    return ", ".join(env_name(env, board) for env in envs)

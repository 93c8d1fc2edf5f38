"""Results for other programs: CSV and JSON, at full precision."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from ..scoring.board import Board
from ..scoring.metrics import METRICS, plain_metric
from ..scoring.overview import overview
from ..storing.frames import Frames
from ..storing.records import unpack_curve

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def env_rows(board: Board) -> pd.DataFrame:
    """A row for each agent and each environment that it finished."""
    parts = [
        part.assign(env=env, relative=env in board.scored_envs, caveat=board.table["caveat"])
        for env in board.measured_envs
        if len(part := board.on_env(env, list(board.table.index)))
    ]
    rows = pd.concat(parts).rename_axis("agent").reset_index() if parts else pd.DataFrame()
    return rows.reindex(columns=["agent", "env", "mean", "error", "worst", "best", "relative", "caveat"])


def stacked(boards: list[Board], by_env: bool = False) -> pd.DataFrame:
    """Each board's rows, with the columns that tell one board from another."""
    tables = [env_rows(board) if by_env else board.table.reset_index() for board in boards]
    table = pd.concat(
        rows.assign(
            **vars(board.comparison.rules),
            track=board.track,
            comparison=number,
            metric=board.metric.name + " a round" * board.metric.per_round,
            horizon=pd.Series(board.comparison.horizon, rows.index, "Int64"),
            envs=len(board.envs),
            seeds=len(board.seeds),
        )
        for number, (board, rows) in enumerate(zip(boards, tables), start=1)
    )
    return table[["track", *table.columns.drop("track")]].reset_index(drop=True)


def overview_rows(questions: dict[str, Board]) -> pd.DataFrame:
    caveats = {agent: text for board in questions.values() for agent, text in board.table["caveat"].items()}
    return overview(questions).assign(caveat=pd.Series(caveats, dtype=str)).reset_index()


def curve_rows(frames: Frames) -> pd.DataFrame:
    """A column for each figure that has a curve. A run keeps them all at the same rounds."""
    runs, metrics = frames.runs, map(plain_metric, frames.figures)
    static = [unpack_curve(packed) for packed in runs[METRICS["static"].curve]]
    rows = runs[["agent", "env", "seed"]].iloc[np.repeat(np.arange(len(runs)), [each.shape[1] for each in static])]
    rows = rows.reset_index(drop=True).assign(round=np.concatenate([[], *(each[0] for each in static)]).astype(int))
    for metric in (metric for metric in metrics if metric.curve in frames.curves):
        parts = (unpack_curve(own)[1] if own else each[0] * np.nan for own, each in zip(runs[metric.curve], static))
        rows[metric.figure] = np.concatenate([[], *parts])
    return rows


def csv_text(table: pd.DataFrame) -> str:
    return table.astype(object).map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def to_json(
    boards: list[Board], questions: dict[str, Board], runs: pd.DataFrame, provenance: list[dict[str, Any]]
) -> str:
    """The leaderboards with each environment's figures, the three scores, every run, and the machines."""
    document = {
        "leaderboards": [
            {
                "track": board.track,
                "metric": board.metric.name,
                "per_round": board.metric.per_round,
                "queries": board.comparison.rules.queries,
                "rules": board.comparison.rules.in_force,
                "horizon": board.comparison.horizon,
                "seeds": list(map(int, board.seeds)),
                "agents": json_rows(board.table.reset_index()),
                "figures": dict(zip(board.figures.index, json_rows(board.figures))),
                "envs": json_rows(env_rows(board)),
            }
            for board in boards
        ],
        "overview": json_rows(overview_rows(questions)),
        "runs": json_rows(runs.assign(rules=[rules.in_force for rules in runs["rules"]])),
        "provenance": provenance,
    }
    return json.dumps(document, allow_nan=False) + "\n"


def json_rows(frame: pd.DataFrame) -> list[Any]:
    """JSON has no NaN or infinity: they become null and "inf"."""
    cleaned = frame.replace({math.inf: "inf", -math.inf: "-inf"}).astype(object).where(frame.notna(), None)
    return cleaned.to_dict("records")

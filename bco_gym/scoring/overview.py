"""The main scores side by side, since no one of them may hide another."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ..storing.frames import Frames
from .board import Board
from .comparisons import comparisons
from .metrics import METRICS

MAIN_SCORES = {
    "standard": ("continuous", "static"),
    "dynamic": ("continuous", "dynamic"),
    "adversarial": ("adversarial", "static"),
    "ill-conditioned": ("ill-conditioned", "static"),
    "coco": ("coco", "static"),
    "noisy-coco": ("coco", "static"),
}
ALWAYS_SHOWN = ("standard", "dynamic", "adversarial")


def overview_boards(frames: Frames, rules: dict[str, Any]) -> dict[str, Board]:
    """The main board for each question on which someone is ranked, under one set of rules but for COCO's noise."""
    tracks = {track for track, _ in MAIN_SCORES.values()}
    found = [each for each in comparisons(frames, None, rules) if each.track in tracks]
    plain = [each for each in found if each.rules == found[0].rules]
    noisy = [each for each in found if each.rules.noise and replace(each.rules, noise=0) == found[0].rules]
    boards = {}
    for question, (track, metric) in MAIN_SCORES.items():
        if main := next((each for each in (noisy if question == "noisy-coco" else plain) if each.track == track), None):
            boards[question] = Board(frames, main, METRICS[metric])
    return {question: board for question, board in boards.items() if board.ranked}


def overview(boards: dict[str, Board]) -> pd.DataFrame:
    """Agents by questions, best first by the first question. NaN where an agent is not ranked."""
    questions = [question for question in MAIN_SCORES if question in ALWAYS_SHOWN or question in boards]
    scores = pd.DataFrame({question: board.table["score"] for question, board in boards.items()})
    scores = scores.reindex(columns=questions).astype(float).dropna(how="all")
    return scores.rename_axis("agent").sort_index().sort_values(questions)

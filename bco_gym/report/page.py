"""Results as HTML: one page that needs no other file or network, and plain tables for notebooks."""

from dataclasses import replace
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.colors import to_hex

from ..scoring.board import Board
from ..scoring.comparisons import HALVES
from ..scoring.overview import overview
from ..style import HEAT, HEAT_SCALE, PrintFigure
from . import figures
from .chart import Chart, PlotOptions, agent_id
from .leaderboards import BoardTables, side_by_side
from .numbers import number
from .tables import Cell, Table

HEAD_TO_HEAD = 12  # the table grows as the square of this
EVERYONE = PlotOptions(width=8.5, everyone=True)
FEW = replace(EVERYONE, everyone=False, bounds=False)
COLOURS = "Blue is good; red is no better than standing still."
PROFILES = "The share of runs with at most a given regret. Higher and further left is better."
FRONTIER = "The dashed line joins the agents that no other beats on both score and time."
ODDS = (
    "How often the row's agent has less regret than the column's on the same instance. Bold where the 95% interval "
    "of their paired difference excludes zero; point at a cell to see it."
)


class Part(NamedTuple):
    """Of a page. All but the first of a section are folded away."""

    title: str
    table: Table | None = None
    figure: PrintFigure | None = None
    note: str = ""


def page(boards: list[Board], questions: dict[str, Board], provenance: list[dict[str, Any]]) -> str:
    """It opens on the user's agents, the few that place them and their curves. The rest is folded away."""
    # The continuous track's figures already show its two halves.
    halves = HALVES if any(board.track == "continuous" for board in boards) else ()
    rest = []
    if len(questions) > 1:
        table, both = side_by_side(questions, EVERYONE), overview(questions)[["standard", "adversarial"]].dropna()
        rest.append(Part(table.title, table, None if both.empty else figures.tradeoff(questions, EVERYONE)))
    tables = [BoardTables(board, EVERYONE).leaderboard() for board in boards if board.track in halves]
    rest += [Part(table.title, table) for table in tables]
    sections = [_section(board) for board in boards if board.track not in halves]
    return _templates.get_template("page.html.j2").render(sections=sections, rest=rest, provenance=provenance)


def sweep_page(table: Table, figure: PrintFigure | None) -> str:
    section = "sweep", None, [Part(table.title, table, figure)]
    return _templates.get_template("page.html.j2").render(sections=[section], rest=[], provenance=None)


def notebook(tables: list[Table]) -> str:
    return _templates.get_template("tables.html.j2").render(tables=tables)


def _section(board: Board) -> tuple[str, Chart, list[Part]]:
    """Its name, its agents' colours, and its parts."""
    chart, tables = Chart.of_board(board, EVERYONE.shown(board), EVERYONE), BoardTables(board, EVERYONE)
    summary = BoardTables(board, FEW).summary()
    opening = figures.draw([board], None, FEW) if figures.can_draw(board, "means", FEW) else None
    parts = [Part(summary.title, summary, opening), Part("The full leaderboard", tables.leaderboard())]
    if (by_env := tables.by_env()).agents:
        note = " ".join(by_env.notes[:2] + [COLOURS] * bool(board.ranked))
        parts.append(Part("Each environment", by_env._replace(notes=[], unranked=[]), note=note))
    if board.ranked:
        parts.append(Part("Performance profiles", None, figures.draw([board], "profile", EVERYONE), PROFILES))
        parts.append(Part("Regret against compute", None, figures.draw([board], "compute", EVERYONE), FRONTIER))
    if len((odds := _head_to_head(tables, chart)).agents) > 1:
        parts.append(Part(odds.title, odds, note=ODDS))
    return board.comparison.title, chart, parts


def _head_to_head(tables: BoardTables, chart: Chart) -> Table:
    """Among the coloured agents and the best of the others."""
    board = tables.board
    ranked = [agent for agent in chart.labels if agent in board.ranked]
    chosen = sorted(ranked, key=lambda agent: agent not in chart.pens)[:HEAD_TO_HEAD]
    rivals = {agent: place for place, agent in enumerate((each for each in ranked if each in chosen), start=1)}

    def odds(first: str, second: str) -> Cell:
        difference, low, high, chance = board.compare(first, second)
        tooltip = f"difference from {second}: {number(difference)} ({number(low)} to {number(high)})"
        return Cell(f"{number(100 * chance, 0)}%", chance, low > 0 or high < 0, 1.05 * (1 - chance), tooltip)

    names = {agent: Cell(f"{place}. {tables.names[agent].text}", f"{place:02}") for agent, place in rivals.items()}
    columns = [(str(rivals[other]), {one: odds(one, other) for one in rivals if one != other}) for other in rivals]
    return Table("pairs", "Head to head", list(rivals), [("agent", names), *columns], [])


def _svg(figure: PrintFigure) -> Markup:
    """Matplotlib has escaped the names in it."""
    document = figure.image("svg").decode()
    return Markup(document[document.index("<svg") :])


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {"heat": lambda value: to_hex(HEAT(HEAT_SCALE(value))), "agent_id": agent_id, "svg": _svg}

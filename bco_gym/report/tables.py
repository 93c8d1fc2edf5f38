"""A table of plain cells, laid out for a terminal or in Markdown. Each format escapes the text in its own way."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

COLUMN_GAP = 2  # characters
WIDE_KINDS = ("envs", "sweep")  # the tables with any number of columns
UNLIMITED = 10_000
BEST = "•"  # since bold is lost in a file or a pipe
BOLD_IS = "Bold is"  # begins the note that says which figures are


class Cell(NamedTuple):
    text: str
    value: float | str  # what it sorts by
    bold: bool = False
    heat: float | None = None  # on a page, its colour: 1 is no better than standing still
    tooltip: str = ""


BLANK = Cell("–", math.inf)  # sorts last
Column = tuple[str, dict[str, Cell]]  # a heading, and the cells by agent


class Table(NamedTuple):
    """A row for each of `agents`. Each entry of `unranked` names some others, and says why."""

    kind: str
    title: str
    agents: list[str]
    columns: list[Column]
    notes: list[str]
    unranked: Sequence[str] = ()

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.columns]

    @property
    def rows(self) -> list[list[Cell]]:
        return [[cells.get(agent, BLANK) for _, cells in self.columns] for agent in self.agents]

    def aligned(self, left: str, right: str) -> list[str]:
        """For each column, one of these two. Only the agents' names go to the left."""
        return [left if index == self.headings.index("agent") else right for index in range(len(self.columns))]

    def split(self, characters: int) -> list["Table"]:
        """A table of many environments as several that are no wider than this, each with the agents' names."""
        if self.kind not in WIDE_KINDS:
            return [self]
        texts = [self.headings, *([cell.text for cell in row] for row in self.rows)]
        names, *widths = (max(map(len, column)) + COLUMN_GAP for column in zip(*texts))
        parts: list[list[Column]] = []
        room = 0
        for column, width in zip(self.columns[1:], widths):
            if width > room:
                parts.append(self.columns[:1])
                room = characters - names
            parts[-1].append(column)
            room -= width
        return [self._replace(columns=part) for part in parts] or [self]


def show(tables: list[Table], console: Console) -> None:
    """Everything goes in as `Text`, in which rich reads no markup."""
    for table in tables:
        console.print(Text(table.title, "bold"), soft_wrap=True)
        for index, part in enumerate(table.split(console.width) if table.agents else []):
            console.line(index > 0)
            console.print(_rich_table(part, console), crop=False)
        for line in table.unranked:
            console.print(Text.assemble(("Not ranked: ", "yellow"), line), soft_wrap=True)
        console.print()
    for note in dict.fromkeys(note for table in tables for note in table.notes):
        console.print(Text(re.sub(f"^{BOLD_IS} ", f"{BEST} marks ", note), "dim"), soft_wrap=True)


def _is_best(cell: Cell) -> bool:
    return cell.bold and not isinstance(cell.value, str)


def _rich_table(table: Table, console: Console) -> RichTable:
    """At its natural width: rich would otherwise cut names and numbers short."""
    made = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for heading, side in zip(table.headings, table.aligned("l", "r")):
        made.add_column(Text(heading), justify="left" if side == "l" else "right", no_wrap=True)
    for row in table.rows:
        made.add_row(*(Text(f"{BEST} " * _is_best(cell) + cell.text, "bold" * cell.bold) for cell in row))
    made.width = console.measure(made, options=console.options.update_width(UNLIMITED)).maximum
    return made


def plain(tables: list[Table]) -> str:
    console = Console(color_system=None, force_jupyter=False)
    with console.capture() as captured:
        show(tables, console)
    return captured.get()


def markdown(tables: list[Table]) -> str:
    blocks = []
    for table in tables:
        rows = [map(_markdown, table.headings), table.aligned(":--", "--:")]
        rows += [map(_markdown_cell, row) for row in table.rows]
        blocks += [
            f"### {_markdown(table.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows if table.agents),
            "\n".join(f"- Not ranked: {_markdown(line)}" for line in table.unranked),
            _markdown(" ".join(table.notes)),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_cell(cell: Cell) -> str:
    return f"**{_markdown(cell.text.strip())}**" if cell.bold else _markdown(cell.text)


def _markdown(text: str) -> str:
    """Dialects differ on which characters a backslash escapes; all of them read character references."""
    referenced = re.sub(r"[&<>|$~@]", lambda match: f"&#{ord(match[0])};", text)
    return re.sub(r"[\\`*_\[\]{}]", r"\\\g<0>", referenced)

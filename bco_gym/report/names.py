"""Which agents a report shows, and what it calls them and the environments."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..calls import in_words
from ..inputs import InputError, unknown
from ..scoring.board import Board
from ..scoring.reasons import plain_env

MARKS = {
    "informed": ("†", "is told each round's curvature or gradient"),
    "pretrained": ("‡", "is pre-trained"),
    "caveat": ("§", "{}"),
    "reference": ("*", "is a reference result, shipped with the package and timed on another machine"),
}

Names = Mapping[str, str] | None  # the user's own choice for some agents
Marks = Mapping[Any, Any]  # an agent's row of a board's table, or any part of it


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """The options about agents that tables and figures share.

    Attributes:
        everyone: Whether to show all the shipped agents. None shows them only if the user has none to place.
        typeset: Whether a table writes in words an agent that the user has not named, and not as commands take it.
    """

    everyone: bool | None = None
    names: Names = None
    typeset: bool = False

    def shown(self, board: Board) -> list[str]:
        """In the table's order, and without twins."""
        everyone = not board.own_agents if self.everyone is None else self.everyone
        return list(board.table.index[board.table["same_as"] == ""]) if everyone else board.placing_agents

    def name(self, agent: str) -> str:
        name = in_words(agent, self.names)
        return printable(name if self.typeset or name != in_words(agent) or agent in (self.names or ()) else agent)


def checked_names(chosen: Names, agents: Iterable[str]) -> Names:
    """Each key is one of the agents, or a part of one's name, such as the learner inside a wrapper."""
    agents = list(agents)
    if not isinstance(chosen, Mapping | None):
        raise InputError(f'names gives some agents other names, as in {{"fkm": "FKM"}}, and not {chosen!r}.')
    for key in chosen or ():
        if not any(str(key) in agent for agent in agents):
            raise unknown("agent", key, agents)
    return chosen


def printable(text: str) -> str:
    """On one line, and with control characters spelt out, so that none can drive a terminal."""
    one_line = re.sub(r"\s", " ", text)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in one_line)


def marked(name: str, marks: Marks) -> str:
    return f"{name} {''.join(sign for flag, (sign, _) in MARKS.items() if marks.get(flag))}".rstrip()


def mark_notes(agents: Iterable[Marks]) -> list[str]:
    """What the marks on these agents mean."""
    rows = list(agents)
    found = dict.fromkeys((*MARKS[flag], marks[flag]) for flag in MARKS for marks in rows if marks.get(flag))
    return [f"{sign} {meaning.format(value)}." for sign, meaning, value in found]


def without_rules(env: str, rules: Iterable[str]) -> str:
    """An environment's label, less the rules in force. A builder's argument may have the name of any other."""
    for rule in rules:
        env = re.sub(rf",? {rule}=[\w.+-]+|(?<=\(){rule}=[\w.+-]+(, )?", "", env)
    return printable(re.sub(r"\((, )?\)", "", plain_env(env)))


def env_name(env: str, board: Board) -> str:
    """In a table, whose title gives the rules."""
    return without_rules(env, board.comparison.rules.in_force)


def short_env(env: str) -> str:
    """Without the prefix and version of a built-in id."""
    return re.sub(r"^BCO-(\w+)-v\d+", r"\1", env)


def game_name(env: str, rules: Iterable[str]) -> str:
    """What an environment's label has in common with those of the same losses under other rules."""
    return re.sub(r"(?<=\w)\(", " (", short_env(without_rules(env, rules))).replace("'", "")

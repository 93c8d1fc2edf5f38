"""Tables for LaTeX, in ASCII, so that any name compiles under any engine with no package but booktabs."""

import re
import unicodedata

from ..inputs import InputError
from .names import printable
from .tables import WIDE_KINDS, Cell, Table

LINE_CHARACTERS = 78  # of \footnotesize, across the article class's text
FLOAT_ROWS = 40  # a longer float would run off the page
RULE_ROWS = 2  # the room that a tabular's headings and rules take

_SYMBOLS = {char: rf"\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": "{`}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after a row or a rule, these two would be read as its arguments
    "*": "{*}",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\mathsection$",
    "«": r"$\triangleleft$",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    "–": "--",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc"))
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}


def latex(tables: list[Table], label: str | None = None) -> str:
    """A float for each table, or several for a long one. Labels after the first end in -2, -3 and so on."""
    if label is not None and not re.fullmatch(r"[\w:./+-]+", label, flags=re.ASCII):
        raise InputError(f"A label is made of letters, digits and _:./+-, as in tab:results, and not {label!r}.")
    lines, labels = [r"% Needs \usepackage{booktabs}."], list[str]()
    for table in tables:
        floats = _floats(table)
        unranked = [f"Not ranked: {line.rstrip('.')}." for line in table.unranked]
        for number, tabulars in enumerate(floats, start=1):
            labels.append(label or f"tab:{table.kind}")
            repeats = labels.count(labels[-1])
            notes = filter(None, [*unranked, " ".join(table.notes)]) if number == len(floats) else []
            lines += [
                r"\begin{table}",
                rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{5 if table.kind in WIDE_KINDS else 3}pt}}",
                rf"\caption{{{escape(table.title + ' (continued)' * (number > 1))}}}",
                rf"\label{{{labels[-1]}{f'-{repeats}' * (repeats > 1)}}}",
                *(line for tabular in tabulars for line in _tabular(tabular)),
                *(rf"{{\raggedright {escape(note)}\par}}" for note in notes),
                r"\end{table}",
            ]
    return "\n".join(lines) + "\n"


def _floats(table: Table) -> list[list[Table]]:
    """The tabulars of each float."""
    agents = table.agents
    pages = [table._replace(agents=agents[at : at + FLOAT_ROWS]) for at in range(0, len(agents), FLOAT_ROWS)]
    tabulars = [part for page in pages for part in page.split(LINE_CHARACTERS)]
    together = max(1, FLOAT_ROWS // (len(agents) + RULE_ROWS))
    return [tabulars[at : at + together] for at in range(0, len(tabulars), together)] or [[]]


def _tabular(table: Table) -> list[str]:
    return [
        rf"\smallskip\begin{{tabular}}{{{''.join(table.aligned('l', 'r'))}}}",
        r"\toprule",
        " & ".join(map(escape, table.headings)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_cell, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}\par\smallskip",
    ]


def _cell(cell: Cell) -> str:
    text = escape(cell.text)
    if not isinstance(cell.value, str):
        text = re.sub(r"(?<!\w)-(?=\d)", "$-$", text)
    return rf"\textbf{{{text}}}" if cell.bold else text


def escape(text: str) -> str:
    unjoined = re.split(r"(?<=[-'])(?=[-'])", printable(text))  # a pair would become a dash or a quotation mark
    return "{}".join("".join(map(_character, part)) for part in unjoined)


def _character(char: str) -> str:
    """One that TeX's own fonts lack is spelt as its code point."""
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    if char in _GREEK:
        return f"$\\{_GREEK[char].capitalize() if char.isupper() else _GREEK[char]}$"
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}]"

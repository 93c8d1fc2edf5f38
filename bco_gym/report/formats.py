"""The formats in which tables and figures are written."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from ..inputs import InputError, unknown
from ..storing.store import FILE_NAME
from .latex import latex
from .names import printable
from .tables import Table, markdown, plain

TABLE_FORMATS = ("table", "markdown", "latex")
TEXT_FORMATS = (*TABLE_FORMATS, "csv", "json", "html")
IMAGE_FORMATS = ("png", "pdf", "svg")
SUFFIXES = {"txt": "table", "md": "markdown", "tex": "latex"}


def check_text_format(format: str) -> None:
    if format in IMAGE_FORMATS:
        raise InputError(f"A {format} figure needs a file: give --output FILE, or call save.")
    if format not in TEXT_FORMATS:
        raise unknown("format", format, TEXT_FORMATS + IMAGE_FORMATS)


def format_of(file: str | PathLike[str], format: str | None = None) -> str:
    """By default, the suffix says which."""
    path = Path(file)
    if path.name == FILE_NAME:
        raise InputError(f"{path} is where runs are kept. Give the report another name.")
    suffix = path.suffix[1:].lower() or "txt"
    format = format or SUFFIXES.get(suffix, suffix)
    if format not in IMAGE_FORMATS:
        check_text_format(format)
    return format


def lay_out(tables: list[Table], format: str, label: str | None) -> str:
    """In one of `TABLE_FORMATS`."""
    return latex(tables, label) if format == "latex" else plain(tables) if format == "table" else markdown(tables)


def captioned(table: Table, caption: str | None) -> Table:
    return table._replace(title=f"{printable(caption).rstrip('. ')}. {table.title}") if caption else table


class Report(ABC):
    """What has tables and a figure."""

    render: Callable[..., str]
    plot: Callable[..., Any]

    @abstractmethod
    def _tables(self) -> list[Table]: ...

    def save(self, file: str | PathLike[str], format: str | None = None, **options: Any) -> None:
        """Write what `render` gives or, as "png", "pdf" or "svg", what `plot` does. It takes their options.

        By default, the suffix says which format.
        """
        if (format := format_of(file, format)) in IMAGE_FORMATS:
            Path(file).write_bytes(self.plot(**options).image(format))
        else:
            options.pop("figure", None)
            Path(file).write_bytes(self.render(format, **options).encode())

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        from .page import notebook

        return notebook(self._tables())

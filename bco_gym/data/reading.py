"""A file, a DataFrame or an array, as a `Dataset`."""

import io
import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.io.common import get_handle  # type: ignore[import-not-found]

from ..inputs import InputError
from .cells import is_date
from .layout import parse_text
from .table import Dataset, check_size

MAX_FILE_BYTES = 200 * 10**6
_TOO_LARGE = f"it is above the limit of {MAX_FILE_BYTES // 10**6} MB. Use fewer rows, or pass an array"
MAX_LINES, _MAX_LINE_LENGTH = 2_000_000, 100_000  # the second is within the csv module's limit on a cell
_LIBSVM_LINE = re.compile(rb"^ *[-+.\deE]+(?:[ \t]+(?:qid|0|[1-9]\d*):[-+.\deE]+)+\s*(?:#|$)", re.MULTILINE)
_ARFF_START = re.compile(r"^ *@relation\s", re.IGNORECASE | re.MULTILINE)
_ARFF_DATE = re.compile(r"^([ \t]*@attribute\s+(?:'.*?'|\".*?\"|\S+)\s+)date\b.*", re.IGNORECASE | re.MULTILINE)
_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

Source = str | os.PathLike[str] | pd.DataFrame | ArrayLike


def read_table(source: Source, encoding: str | None = None) -> Dataset:
    if not isinstance(source, str | os.PathLike):
        return _from_matrix("The table", source)
    file = Path(source).expanduser()
    try:
        with get_handle(file, "rb", compression="infer", is_text=False) as opened:
            content = opened.handle.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(_TOO_LARGE)
        return _from_bytes(str(file), content, encoding or "utf-8")
    except InputError:
        raise
    except ImportError:
        raise InputError(f'{file} needs the data extra. In a clone of bco-gym, run: pip install ".[data]"') from None
    except UnicodeError as error:
        advice = "Save it as 'CSV UTF-8', or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        raise InputError(f"{file} is not {encoding or 'UTF-8'} text ({error}). {advice}") from None
    except Exception as error:  # each format has errors of its own
        raise InputError(f"Cannot read {file}: {str(getattr(error, 'strerror', None) or error).rstrip('.')}.") from None


def _from_bytes(source: str, content: bytes, encoding: str) -> Dataset:
    stream = io.BytesIO(content)
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        array = np.load(stream)
        return _from_matrix(source, array.astype(array.dtype.newbyteorder("=")))
    if content.startswith(b"PAR1\x15"):
        shape = import_module("pyarrow.parquet").read_metadata(stream)
        check_size(source, shape.num_rows, shape.num_columns)
        return _from_matrix(source, pd.read_parquet(stream))
    if content.startswith(_XLSX) and sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_FILE_BYTES:
        raise ValueError(_TOO_LARGE)
    if content.startswith((_XLSX, _XLS)):  # a sheet has titles and footnotes, as text does
        sheet = pd.read_excel(stream, header=None, dtype=object, na_filter=False)
        sheet = sheet.map(lambda cell: " ".join(str(cell).split()))
        text = sheet.loc[:, sheet.ne("").any()].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
        return replace(parse_text(f"{source}, first sheet", text.split("\n"), "\t"), unit="row")
    if _LIBSVM_LINE.search(content, 0, _MAX_LINE_LENGTH):
        features, targets = import_module("sklearn.datasets").load_svmlight_file(stream)
        check_size(source, *features.shape)
        return _from_matrix(source, np.column_stack([features.toarray(), targets]))
    if "\0" in (text := io.TextIOWrapper(stream, encoding).read().removeprefix("\ufeff")):
        raise UnicodeError("it holds zero bytes")
    if len(lines := text.split("\n", MAX_LINES)) > MAX_LINES or max(map(len, lines)) > _MAX_LINE_LENGTH:
        raise InputError(f"{source} is above the limit of {MAX_LINES:,} lines of {_MAX_LINE_LENGTH:,} characters.")
    if not _ARFF_START.search(text, 0, _MAX_LINE_LENGTH):
        return parse_text(source, lines)
    arff = import_module("arff")  # unlike SciPy, liac-arff reads strings and sparse rows, though not dates
    found = arff.loads(_ARFF_DATE.sub(r"\1string", text), return_type=arff.DENSE_GEN)
    check_size(source, len(lines), len(kinds := dict(found["attributes"])))
    nominal = {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    return _from_matrix(source, pd.DataFrame(found["data"], columns=list(kinds)).astype(nominal))


def _from_matrix(source: str, given: Any) -> Dataset:
    try:
        frame = pd.DataFrame(given if isinstance(given, pd.DataFrame | pd.Series) else np.asarray(given))
    except ValueError as error:
        raise InputError(f"{source} must be one matrix, with a row a round and any target in it. {error}") from None
    if frame.empty or any(dtype.kind == "c" for dtype in frame.dtypes):
        raise InputError(f"{source}, of shape {frame.shape}, must hold a row of real numbers for each round.")
    check_size(source, 1, frame.shape[1])
    headed = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = [tuple(map(str, name if isinstance(name, tuple) else [name])) for name in frame.columns]
    index, cells = frame.index.to_frame(index=False), frame.reset_index(drop=True)
    if any(dated := [is_date(str(cell)) for cell in index.iloc[0]]):  # last, so that the columns keep their numbers
        cells, headed = pd.concat([cells, index], axis=1, ignore_index=True), True
        names += [("date",) if is_dated else ("index id",) for is_dated in dated]
    return Dataset(source, cells.infer_objects().set_axis(range(1, len(cells) + 1)), names if headed else None)

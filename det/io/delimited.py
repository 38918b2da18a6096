"""Delimited text. pandas parses it, once we have found its delimiter and its header."""

import csv
import re
from io import StringIO
from itertools import islice
from typing import NamedTuple

import pandas as pd

from det.errors import DetError, warn
from det.io.layout import Layout
from det.io.limits import LIMITS
from det.io.text import clean

MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "#N/A", "null", "NULL", "None"]  # in place of a number
_TITLE = 20  # the most lines with text above a header
_COMMENT = re.compile(r"[#%]\s")
_RDF = re.compile(r"(<\S+>|_:\S+)\s+<\S+>\s+\S.*[>\"\s]\.\s*$|@prefix\s")
_QUOTED = r'^"((?:[^"]|"")*)"$'


class Dialect(NamedTuple):
    skipped: int  # lines before the data
    delimiter: str
    header: list[str]  # empty if there is none


def parse(name: str, text: str, layout: Layout) -> tuple[list[str], pd.DataFrame]:
    """The header, and the cells by line. A numeric layout's other columns come as floats if all are plain numbers."""
    lines = StringIO(clean(text), newline=None).readlines()
    if too_long := [number for number, line in enumerate(lines, 1) if len(line) > LIMITS["characters"]]:
        raise DetError(f"{name}, line {too_long[0]}: over {LIMITS['characters']:,} characters, which is the limit")
    dialect = _dialect(name, lines, layout)
    body = lines[dialect.skipped :]
    numeric = set(range(len(dialect.header))) - set(layout.find(dialect.header).values()) if layout.numeric else set()

    rows = _quoted_rows(name, body, dialect) if any('"' in line for line in body) else None
    if rows:
        cells = _cells(body, dialect, max(rows.values()), numeric, csv.QUOTE_MINIMAL)
        return dialect.header, cells.set_axis(list(rows)[: len(cells)])
    width = 1 + max((line.count(dialect.delimiter) for line in body), default=0)
    cells = _cells(body, dialect, width, numeric, csv.QUOTE_NONE)
    if rows is not None:  # some cell is badly quoted, and is meant as typed. The others lose their quotes.
        cells = cells.map(lambda cell: _unquoted(cell) if isinstance(cell, str) else cell)
    return dialect.header, cells.set_axis(cells.index + dialect.skipped + 1)


def _dialect(name: str, lines: list[str], layout: Layout) -> Dialect:
    top = list(islice((number for number, line in enumerate(lines) if line.strip(" \t;,\n")), _TITLE))
    data = [number for number in top if not _COMMENT.match(lines[number])]
    if not data:
        raise DetError(f"{name} has no rows of data")
    if _RDF.match(lines[data[0]]):
        raise DetError(f"{name} holds N-Triples or Turtle: give it the ending .nt or .ttl")
    delimiters = _delimiters("".join(lines[number] for number in data), layout)

    def size(number: int, delimiter: str) -> int:
        return sum(map(bool, _split(lines[number][:100_000], delimiter)))

    for number in top:
        for delimiter in sorted(delimiters, key=lambda delimiter: -size(number, delimiter)):
            is_prose = delimiter == " " and number not in data
            if is_prose or not layout.find(_split(lines[number][:100_000], delimiter)):
                continue
            above = [other for other in data if other < number]
            if any(size(other, delimiter) >= max(2, size(number, delimiter)) for other in above):
                raise DetError(
                    f"{name}, line {number + 1}: this looks like the header, but rows of data stand above it"
                )
            if above:
                warn(f"{name}: skipped the title above the header in line {number + 1}")
            return Dialect(number + 1, delimiter, _split(lines[number], delimiter))

    # With no header, the first row tells the delimiter. A tab wins, as names hardly ever hold one.
    fitting = [delimiter for delimiter in delimiters if layout.bare <= size(data[0], delimiter) <= len(layout.headings)]
    if fitting == [";", ","] and layout.bare:
        raise DetError(f"{name} has its columns by its semicolons and by its commas alike; add a header or use tabs")
    widest = max(delimiters, key=lambda delimiter: size(data[0], delimiter))
    return Dialect(data[0], fitting[0] if fitting else widest, [])


def _delimiters(sample: str, layout: Layout) -> str:
    """Bars and spaces often stand inside names, so they are the last resort."""
    if len(layout.headings) == 1 or any(sign in sample for sign in "\t;,"):
        return "\t;,"
    return "|" if "|" in sample else " "


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _quoted_rows(name: str, body: list[str], dialect: Dialect) -> dict[int, int]:
    """Each row's first line, with its number of cells. pandas would take stray quotes in silence.

    Between tabs they are no error, and the result is empty.
    """
    reader = csv.reader([*body, "\n"], delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
    rows, line = {}, dialect.skipped + 1
    try:
        for row in reader:
            if any("\n" in cell and cell[0] in dialect.delimiter + "\n" for cell in row):
                raise DetError(f'{name}, line {line}: a lone " opens a cell that runs over several rows')
            rows[line], line = len(row), dialect.skipped + reader.line_num + 1
    except csv.Error as error:
        if dialect.delimiter != "\t":
            raise DetError(f"{name}, line {line}: badly quoted or overlong cell ({error})") from None
        return {}
    return rows


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := re.match(_QUOTED, cell.strip())) else cell


def _cells(body: list[str], dialect: Dialect, width: int, numeric: set[int], quoting: int) -> pd.DataFrame:
    columns = range(max(width, len(dialect.header)))
    options = {"quoting": quoting, "skipinitialspace": True, "skip_blank_lines": False, "keep_default_na": False}

    def read(numeric: set[int]) -> pd.DataFrame:
        types = {place: float if place in numeric else str for place in columns}
        text, gaps = StringIO("".join(body) + "\n"), dict.fromkeys(numeric, MISSING)
        cells = pd.read_csv(text, sep=dialect.delimiter, names=columns, dtype=types, na_values=gaps, **options)
        return cells.fillna({place: "" for place in columns if place not in numeric})

    try:
        return read(numeric)
    except ValueError:  # not all are plain numbers
        return read(set())

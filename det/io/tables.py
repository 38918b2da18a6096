"""Reading a user's table, from delimited text or a DataFrame, into columns of strings."""

import csv
import gzip
import re
import sys
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from det.core.errors import DetError, warn

Source: TypeAlias = str | Path | pd.DataFrame
Columns = dict[str, list[str]]
Rows = Iterator[tuple[int, list[str]]]  # each with the number of its line
LONGEST_LINE = 10_000_000  # characters
_FRAME = "the DataFrame"
_DELIMITERS = "\t;,"
_NOT_UTF8 = "not UTF-8 text; save the file as CSV in UTF-8"
_TITLE = 20  # the most lines with text above a header
_SUFFIXES = [kind + zipped for kind in (".txt", ".tsv", ".csv") for zipped in ("", ".gz")]


@dataclass(frozen=True)
class Layout:
    """The columns that a reader looks for, each with the headings that it may have, the best first."""

    headings: Mapping[str, Sequence[str]]
    needed: int  # a row that names so many of them is a header
    bare: bool = False  # whether a table with no header is read as exactly these columns
    optional: int = 0  # how many of the last of them such a table may lack

    def find(self, cells: Sequence[str]) -> dict[str, int]:
        """Each column's place in `cells`, or nothing if they are no header."""
        keys = [heading_key(cell) for cell in cells]
        named = {name: [keys.index(h) for h in (name, *others) if h in keys] for name, others in self.headings.items()}
        found = {name: places[0] for name, places in named.items() if places}
        return found if len(found) >= self.needed else {}


@dataclass(frozen=True)
class Table:
    """`columns` has those that the layout names, and `others` the rest, by their headings."""

    name: str
    columns: Columns
    others: Columns
    lines: list[int]
    has_header: bool

    def error(self, row: int, cause: str) -> DetError:
        return DetError(f"{self.place(row)}: {cause}")

    def place(self, row: int) -> str:
        return _place(self.name, self.lines[row])

    def warn_of_others(self) -> None:
        """For a reader that has no use for other columns."""
        if self.others:
            warn(f"{self.name}: ignored the columns {', '.join(self.others)}")

    def names(self, column: str) -> list[str]:
        """A column in which every row needs a name."""
        if column not in self.columns:
            raise DetError(f"{self.name} has no column '{column}'")
        for row, cell in enumerate(self.columns[column]):
            if not cell or "\n" in cell:
                raise self.error(
                    row, "a quoted name runs over more than one line" if cell else f"the {column} is empty"
                )
        return self.columns[column]


def heading_key(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading).casefold()


def clean(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def files_in(folder: Path, stem: str) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.name.lower() in (stem + s for s in _SUFFIXES)]


def file_in(folder: Path, stem: str) -> Path:
    found = files_in(folder, stem)
    if len(found) != 1:
        raise DetError(f"{folder} needs exactly one of {stem}.txt, {stem}.tsv and {stem}.csv; it has {len(found)}")
    return found[0]


def read_table(source: Source, layout: Layout) -> Table:
    """Cells stay strings, less their outer spaces. Empty rows are skipped, and so is a title above the header."""
    if isinstance(source, pd.DataFrame):
        header, cells = [clean(str(c)).strip() for c in source.columns], source.convert_dtypes().astype("string")
        rows = enumerate([clean(cell).strip() for cell in row] for row in cells.fillna("").to_numpy())
        return _table(_FRAME, layout, header if layout.find(header) else None, (row for row in rows if any(row[1])))

    name, lines = str(source), _lines(Path(source).expanduser())
    if found := _header(name, lines, layout):
        line, delimiter, header = found
        return _table(name, layout, header, _rows(name, lines, delimiter, line))
    # With no header, the first row tells the delimiter. A tab wins, as names hardly ever hold one.
    first = {d: _filled(next(_rows(name, lines, d, strict=False), (0, []))[1]) for d in _DELIMITERS}
    fitting = [d for d in _DELIMITERS if 0 <= len(layout.headings) - first[d] <= layout.optional]
    if fitting == [";", ","] and layout.bare:
        raise DetError(f"{name} has its columns by its semicolons and by its commas alike; add a header or use tabs")
    return _table(name, layout, None, _rows(name, lines, fitting[0] if fitting else max(first, key=first.__getitem__)))


def _place(name: str, line: int) -> str:
    return f"{name}, {'row' if name == _FRAME else 'line'} {line}"


def _filled(cells: Iterable[str]) -> int:
    return sum(map(bool, cells))


def _lines(path: Path) -> list[str]:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        lines = clean(data.decode("utf-8-sig")).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DetError(f"{path} is not a whole gzip file ({error})") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DetError(f"{path}, line {line}: {_NOT_UTF8}") from None
    for number, text in enumerate(lines, 1):
        if "\0" in text:
            raise DetError(f"{path}, line {number}: {_NOT_UTF8}")
        if len(text) > LONGEST_LINE:
            raise DetError(f"{path}, line {number}: over {LONGEST_LINE:,} characters, which is the limit")
    return lines


def _rows(name: str, lines: list[str], delimiter: str, skipped: int = 0, strict: bool = True) -> Rows:
    text = (line + "\n" for line in islice(lines, skipped, None))
    reader, start = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict), skipped + 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise DetError(f"{name}, line {start}: badly quoted or overlong cell ({error})") from None


def _header(name: str, lines: list[str], layout: Layout) -> tuple[int, str, list[str]] | None:
    """The header's line, delimiter and cells."""
    above: list[dict[str, list[str]]] = []
    for number, line in islice(((n, line) for n, line in enumerate(lines, 1) if line.strip(" " + _DELIMITERS)), _TITLE):
        cells = {d: next(_rows(name, [line], d, strict=False), (0, []))[1] for d in _DELIMITERS}
        if fitting := [d for d in _DELIMITERS if layout.find(cells[d])]:
            delimiter = max(fitting, key=lambda d: len(cells[d]))
            header = cells[delimiter]
            if any(_filled(row[delimiter]) >= max(2, _filled(header)) for row in above):
                raise DetError(f"{name}, line {number}: this looks like the header, but rows of data stand above it")
            if above:
                warn(f"{name}: skipped {len(above)} lines of title above the header in line {number}")
            return number, delimiter, header
        above.append(cells)
    return None


def _table(name: str, layout: Layout, header: list[str] | None, rows: Rows) -> Table:
    if header is None and not layout.bare:
        known = " and ".join(f"'{column}'" for column in layout.headings)
        raise DetError(f"{name} needs a header that names its columns, such as {known}")
    headings = header or list(layout.headings)
    columns: list[list[str]] = [[] for _ in headings]
    lines = []
    for line, cells in rows:
        if any(cells[len(columns) :]) or (header is None and len(cells) < len(columns) - layout.optional):
            expected = ", ".join(headings[:6]) + ", ..." * (len(headings) > 6)
            hint = "" if header else "; a header would tell which columns to read"
            raise DetError(f"{_place(name, line)}: expected {expected}, but found {cells!r:.80}{hint}")
        if header is not None and cells[0] == header[0] and cells == header:
            raise DetError(f"{_place(name, line)}: the header comes again; delete that line")
        lines.append(line)
        for column, cell in zip(columns, cells + [""] * (len(columns) - len(cells)), strict=False):
            column.append(sys.intern(cell))
    if not lines:
        raise DetError(f"{name} has no rows of data")
    return Table(name, *_by_heading(name, layout, headings, columns), lines, header is not None)


def _by_heading(name: str, layout: Layout, headings: list[str], columns: list[list[str]]) -> tuple[Columns, Columns]:
    """The columns that the layout names, and the others."""
    places, others, keys = layout.find(headings), {}, Counter(map(heading_key, headings))
    for place, heading in enumerate(headings):
        if not heading or re.fullmatch(r"Unnamed: \d+", heading):  # as pandas names a saved index
            if any(columns[place]):
                warn(f"{name}: ignored column {place + 1}, which has no heading")
        elif keys[heading_key(heading)] > 1:
            raise DetError(f"{name} has two columns named '{heading}'")
        elif place not in places.values():
            others[heading] = columns[place]
    return {column: columns[place] for column, place in places.items()}, others

"""Reading a user's table, from delimited text or a DataFrame. pandas parses it, once we have found its header."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from det.errors import DetError, warn
from det.io.limits import LIMITS

Source: TypeAlias = str | Path | pd.DataFrame
Chosen: TypeAlias = str | Sequence[str | int] | None  # columns by heading, or by position from 1
MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "#N/A", "null", "NULL", "None"]  # in place of a number
_FRAME = "the DataFrame"
_TITLE = 20  # the most lines with text above a header


class Layout(NamedTuple):
    """The columns that a reader looks for, each with the headings that it may have, the best first."""

    headings: Mapping[str, Sequence[str]]
    needed: int  # a row that names so many of them is a header
    bare: int = 0  # how many of them a table with no header needs; 0 if it needs a header
    numeric: bool = False  # whether all other columns hold numbers
    advice: str = ""  # on how to name the columns

    def find(self, cells: Sequence[str]) -> dict[str, int]:
        """Each column's place in `cells`, or nothing if they are no header."""
        keys = [heading_key(cell) for cell in cells]
        found = {name: keys.index(h) for name, options in self.headings.items() for h in options[::-1] if h in keys}
        return found if len(found) >= self.needed else {}


class Table(NamedTuple):
    """`columns` has those that the layout names, and `others` the rest, indexed by the line of each row."""

    name: str
    columns: dict[str, list[str]]
    others: pd.DataFrame
    has_header: bool

    def place(self, row: int) -> str:
        return f"{self.name}, {'row' if self.name == _FRAME else 'line'} {self.others.index[row]}"

    def error(self, row: int, cause: str) -> DetError:
        return DetError(f"{self.place(row)}: {cause}")

    def warn_of_others(self) -> None:
        if len(self.others.columns):
            warn(f"{self.name}: ignored the columns {', '.join(self.others)}")

    def names(self, column: str) -> list[str]:
        """A column in which every row needs a name."""
        if column not in self.columns:
            raise DetError(f"{self.name} has no column '{column}'")
        for row, cell in enumerate(self.columns[column]):
            if not cell or "\n" in cell:
                raise self.error(row, "a quoted name runs over several lines" if cell else f"the {column} is empty")
        return self.columns[column]


def heading_key(heading: str) -> str:
    return re.sub(r"[\s_#-]", "", heading).casefold()


def clean(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def file_in(folder: Path, stem: str, needed: bool = True) -> Any:
    """The path of the folder's table of that name, or None if it has none and none is `needed`."""
    found = [path for path in folder.iterdir() if re.fullmatch(rf"{stem}\.(txt|tsv|csv)(\.gz)?", path.name.lower())]
    if not needed <= len(found) <= 1:
        raise DetError(f"{folder} needs exactly one of {stem}.txt, {stem}.tsv and {stem}.csv; it has {len(found)}")
    return next(iter(found), None)


def read_table(source: Source, layout: Layout, chosen: Chosen = None) -> Table:
    """Cells stay strings, less their outer spaces. A file's empty rows are skipped, and so is a title."""
    keys = [heading_key(str(c)) for c in (chosen.split(",") if isinstance(chosen, str) else chosen or ())]
    places = {n: int(key) - 1 for n, key in zip(layout.headings, keys, strict=False) if key.isdecimal()}
    if keys and not places:
        named = {n: [key] for n, key in zip(layout.headings, keys, strict=False)}
        layout = layout._replace(headings={**layout.headings, **named}, needed=len(keys), bare=0)
    if isinstance(source, pd.DataFrame):
        name, header = _FRAME, [clean(str(c)).strip() for c in source.columns]
        header *= bool(places or layout.find(header))
        cells = pd.DataFrame(source.convert_dtypes().astype("string").fillna("").to_numpy()).map(clean)
    else:
        name, (header, cells) = str(source), _parse(str(source), _lines(Path(source).expanduser()), layout)
    if not (header or places or layout.bare):
        known = " and ".join(f"'{options[0]}'" for options in islice(layout.headings.values(), layout.needed))
        raise DetError(f"{name} needs a header that names its columns, such as {known}{layout.advice}")

    headings = header or ([f"column {n + 1}" for n in cells] if places else list(layout.headings))
    cells = cells.reindex(columns=range(max(len(headings), cells.shape[1])), fill_value="")
    for place in cells.columns[cells.dtypes != "float64"]:
        cells[place] = cells[place].astype(str).str.strip()
    filled = cells.notna() & (cells != "")
    cells = cells[filled.any(axis=1) | (name == _FRAME and len(headings) == 1)]
    places = (layout.find(header) if header or places else {n: i for i, n in enumerate(headings)}) | places
    if cells.empty or not set(places.values()) <= set(range(len(headings))):
        raise DetError(f"{name} has no rows of data" if cells.empty else f"{name} has {len(headings)} columns only")
    unnamed = [place for place, heading in enumerate(headings) if re.fullmatch(r"|Unnamed: \d+", heading)]
    others = {place: h for place, h in enumerate(headings) if place not in {*unnamed, *places.values()}}
    columns = {column: cells[place].tolist() for column, place in places.items()}
    table = Table(name, columns, cells[list(others)].rename(columns=others), bool(header))

    for row in filled.loc[cells.index, len(headings) :].any(axis=1).to_numpy().nonzero()[0]:
        found = f"{[*cells.iloc[row]]!r:.80}{layout.advice * (not header)}"
        raise table.error(row, f"expected {', '.join(headings):.60}, but found {found}")
    for row in (cells[0] == headings[0]).to_numpy().nonzero()[0]:
        if cells.iloc[row, : len(headings)].tolist() == headings:
            raise table.error(row, "the header comes again; delete that line")
    for place in pd.Series(map(heading_key, headings)).drop(unnamed).duplicated().loc[lambda twice: twice].index:
        raise DetError(f"{name} has two columns named '{headings[place]}'")
    for place in (place for place in unnamed if filled[place].any() and place not in places.values()):
        warn(f"{name}: ignored column {place + 1}, which has no heading")
    return table


def _lines(path: Path) -> list[str]:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        lines = StringIO(clean(data.replace(b"\0", b"\xff").decode("utf-8-sig")), newline=None).readlines()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DetError(f"{path} is not a whole gzip file ({error})") from None
    except UnicodeDecodeError as error:  # as a zero byte of UTF-16 has become, too
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DetError(f"{path}, line {line}: not UTF-8 text; save the file as CSV in UTF-8") from None
    for number in (n for n, line in enumerate(lines, 1) if len(line) > LIMITS["characters"]):
        raise DetError(f"{path}, line {number}: over {LIMITS['characters']:,} characters, which is the limit")
    return lines


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _dialect(name: str, lines: list[str], layout: Layout) -> tuple[int, str, list[str]]:
    """How many lines come before the data, the delimiter, and the header if there is one."""
    top = list(islice((n for n, line in enumerate(lines) if line.strip(" \t;,\n")), _TITLE))
    data = [n for n in top if not re.match(r"[#%]\s", lines[n])]  # and no comment
    if not data or re.match(r"(<\S+>|_:\S+) <\S+> .* \.$", lines[data[0]]):
        remedy = "holds N-Triples: save it with a tab between the three terms, and no final dot"
        raise DetError(f"{name} {remedy if data else 'has no rows of data'}")
    # Bars and spaces often stand inside names, so they are the last resort.
    signs = set("".join(lines[n] for n in data))
    delimiters = "\t;," if signs & set("\t;,") or len(layout.headings) == 1 else "|" if "|" in signs else " "
    size = {(n, d): sum(map(bool, _split(lines[n][:100_000], d))) for n in top for d in delimiters}
    for n, delimiter in sorted(size, key=lambda key: (key[0], -size[key])):
        if (n in data or delimiter != " ") and layout.find(_split(lines[n][:100_000], delimiter)):
            if any(size[above, delimiter] >= max(2, size[n, delimiter]) for above in data if above < n):
                raise DetError(f"{name}, line {n + 1}: this looks like the header, but rows of data stand above it")
            if data[0] < n:
                warn(f"{name}: skipped the title above the header in line {n + 1}")
            return n + 1, delimiter, _split(lines[n], delimiter)
    # With no header, the first row tells the delimiter. A tab wins, as names hardly ever hold one.
    fitting = [d for d in delimiters if layout.bare <= size[data[0], d] <= len(layout.headings)]
    if fitting == [";", ","] and layout.bare:
        raise DetError(f"{name} has its columns by its semicolons and by its commas alike; add a header or use tabs")
    return data[0], (fitting or sorted(delimiters, key=lambda d: -size[data[0], d]))[0], []


def _parse(name: str, lines: list[str], layout: Layout) -> tuple[list[str], pd.DataFrame]:
    """The header, and the cells by line. A numeric layout's other columns come as floats if all are plain numbers."""
    skipped, delimiter, header = _dialect(name, lines, layout)
    text, starts, quoting = "".join(lines[skipped:]) + "\n", [skipped + 1], csv.QUOTE_MINIMAL
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader if '"' in text else ():  # pandas would take stray quotes in silence
            if any("\n" in cell and cell[0] in delimiter + "\n" for cell in row):
                raise DetError(f'{name}, line {starts[-1]}: a lone " opens a cell that runs over several rows')
            starts.append(skipped + reader.line_num + 1)
    except csv.Error as error:
        quoting = csv.QUOTE_NONE  # between tabs, such a cell is meant as typed
        if delimiter != "\t":
            raise DetError(f"{name}, line {starts[-1]}: badly quoted or overlong cell ({error})") from None
    names = range(max(line.count(delimiter) + 1 for line in lines))
    numeric = set(range(len(header) * layout.numeric)) - set(layout.find(header).values())
    options = {"quoting": quoting, "skipinitialspace": True, "skip_blank_lines": False, "keep_default_na": False}
    read = partial(pd.read_csv, sep=delimiter, names=names, **options)
    try:
        types = {place: float if place in numeric else str for place in names}
        cells = read(StringIO(text), dtype=types, na_values=dict.fromkeys(numeric, MISSING))
    except ValueError:
        cells = read(StringIO(text), dtype=str)
    cells.index = starts[: len(cells)] if quoting == csv.QUOTE_MINIMAL and starts[1:] else cells.index + starts[0]
    return header, cells.fillna({place: "" for place in names if cells[place].dtype != float})

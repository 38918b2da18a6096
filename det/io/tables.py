"""Reading a user's table, from a file or a DataFrame, into the columns that a reader looks for."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from det.errors import DetError, tell, warn
from det.io import delimited, formats
from det.io.layout import Layout, heading_key
from det.io.spreadsheets import unguarded
from det.io.text import clean, read_text

Source: TypeAlias = str | Path | pd.DataFrame
Chosen: TypeAlias = str | Sequence[str | int] | None  # columns by heading, or by position from 1
_ENDINGS = r"(txt|tsv|csv|nt|ttl)(\.gz)?|xlsx|parquet"
_UNNAMED = re.compile(r"|Unnamed: \d+")


class Table(NamedTuple):
    """`columns` has those that the layout names, and `others` the rest, indexed by the line or number of each row."""

    name: str
    columns: dict[str, list[str]]
    others: pd.DataFrame
    has_header: bool
    origins: dict[str, str]  # the heading or the position that each of `columns` came from

    def place(self, row: int) -> str:
        return f"{self.name}, {self.others.index.name} {self.others.index[row]}"

    def error(self, row: int, cause: str) -> DetError:
        return DetError(f"{self.place(row)}: {cause}")

    def tell_origins(self, *more: str) -> None:
        tell(
            f"{self.name}: "
            + "; ".join([*(f"the {column} is {place}" for column, place in self.origins.items()), *more])
        )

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


def file_in(folder: Path, stem: str, needed: bool = True) -> Any:
    """The path of the folder's table of that name, or None if it has none and none is `needed`."""
    found = [path for path in folder.iterdir() if re.fullmatch(rf"{stem}\.({_ENDINGS})", path.name.lower())]
    if len(found) > 1 or (needed and not found):
        raise DetError(f"{folder} needs exactly one table such as {stem}.txt or {stem}.csv; it has {len(found)}")
    return found[0] if found else None


def read_table(source: Source, layout: Layout, chosen: Chosen = None) -> Table:
    """Cells stay strings, less their outer spaces. A file's empty rows are skipped, and so is a title."""
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    layout, positions = _with_chosen(layout, chosen)
    header, cells = _read(name, source, layout, keep_header=bool(positions))
    if header:
        headings, places = header, layout.find(header) | positions
    elif positions:
        headings, places = [f"column {number + 1}" for number in cells], positions
    elif layout.bare:
        headings, places = list(layout.headings), {column: place for place, column in enumerate(layout.headings)}
    else:
        known = " and ".join(f"'{options[0]}'" for options in list(layout.headings.values())[: layout.needed])
        raise DetError(f"{name} needs a header that names its columns, such as {known}{layout.advice}")

    cells = cells.reindex(columns=range(max(len(headings), cells.shape[1])), fill_value="")
    for place in cells.columns[cells.dtypes != "float64"]:
        cells[place] = unguarded(cells[place].astype(str).str.strip())
    if not (isinstance(source, pd.DataFrame) and len(headings) == 1):  # a list keeps its empty items
        cells = cells[_filled(cells).any(axis=1)]
    if cells.empty:
        raise DetError(f"{name} has no rows of data")
    if not all(0 <= place < len(headings) for place in places.values()):
        raise DetError(f"{name} has {len(headings)} columns only")

    others = {p: h for p, h in enumerate(headings) if p not in places.values() and not _UNNAMED.fullmatch(h)}
    columns = {column: cells[place].tolist() for column, place in places.items()}
    origins = {column: f"'{header[place]}'" if header else f"column {place + 1}" for column, place in places.items()}
    table = Table(name, columns, cells[list(others)].rename(columns=others), bool(header), origins)
    _check_rows(table, cells, headings, "" if header else layout.advice)
    _check_headings(name, headings, cells.drop(columns=list(places.values())))
    return table


def _with_chosen(layout: Layout, chosen: Chosen) -> tuple[Layout, dict[str, int]]:
    """The layout with the headings that the user chose, and the places of the columns that they chose by position."""
    keys = [heading_key(str(each)) for each in (chosen.split(",") if isinstance(chosen, str) else chosen or ())]
    if len(keys) > len(layout.headings):
        raise DetError(f"--columns (columns=) names {len(keys)} columns, and takes only {', '.join(layout.headings)}")
    by_column = dict(zip(layout.headings, keys, strict=False))
    positions = {column: int(key) - 1 for column, key in by_column.items() if key.isdecimal()}
    if not keys or positions:
        return layout, positions
    headings = {**layout.headings, **{column: [key] for column, key in by_column.items()}}
    return layout._replace(headings=headings, needed=len(keys), bare=0, together=()), {}


def _read(name: str, source: Source, layout: Layout, keep_header: bool) -> tuple[list[str], pd.DataFrame]:
    """The header if there is one, and the cells. Their index is named after what it counts."""
    if not isinstance(source, pd.DataFrame):
        path = Path(source).expanduser()
        ending = Path(path.name.lower().removesuffix(".gz")).suffix
        if ending == ".parquet":
            source = formats.read_parquet(path)
        elif ending in formats.RDF:
            source = formats.read_rdf(path, formats.RDF[ending])
        else:  # a sheet may have a title too, so it takes the same way as text
            is_sheet = ending == ".xlsx"
            text = formats.read_sheet(path).to_csv(sep="\t", header=False, index=False) if is_sheet else read_text(path)
            header, cells = delimited.parse(name, text, layout)
            return header, cells.rename_axis("line")
    header = [clean(str(heading)).strip() for heading in source.columns]
    cells = pd.DataFrame(source.convert_dtypes().astype("string").fillna("").to_numpy()).map(clean)
    return header if keep_header or layout.find(header) else [], cells.rename_axis("row")


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.notna() & (cells != "")


def _check_rows(table: Table, cells: pd.DataFrame, headings: list[str], advice: str) -> None:
    too_long = _filled(cells.iloc[:, len(headings) :]).any(axis=1).to_numpy()
    if too_long.any():
        found = list(cells.iloc[too_long.argmax()])
        raise table.error(too_long.argmax(), f"expected {', '.join(headings):.60}, but found {found!r:.80}{advice}")
    for row in (cells[0] == headings[0]).to_numpy().nonzero()[0]:
        if cells.iloc[row, : len(headings)].tolist() == headings:
            raise table.error(row, "the header comes again; delete that line")


def _check_headings(name: str, headings: list[str], unused: pd.DataFrame) -> None:
    seen = set()
    for place, heading in enumerate(headings):
        if _UNNAMED.fullmatch(heading):
            if place in unused and _filled(unused[place]).any():
                warn(f"{name}: ignored column {place + 1}, which has no heading")
        elif heading_key(heading) in seen:
            raise DetError(f"{name} has two columns named '{heading}'")
        seen.add(heading_key(heading))

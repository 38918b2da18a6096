"""The columns that a reader looks for, and how a header names them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Layout(NamedTuple):
    headings: Mapping[str, Sequence[str]]  # for each column, those that it may have, the best first
    needed: int  # a row that names so many of the columns is a header
    bare: int = 0  # how many of them a table with no header needs; 0 if it needs a header
    numeric: bool = False  # whether all other columns hold numbers
    advice: str = ""  # on how to name the columns
    together: Sequence[str] = ()  # a heading for each column. If a header has all of these, they win.

    def find(self, cells: Sequence[str]) -> dict[str, int]:
        """Each column's place in `cells`, or nothing if they are no header."""
        keys, found = [heading_key(cell) for cell in cells], {}
        if self.together and set(self.together) <= set(keys):
            return dict(zip(self.headings, map(keys.index, self.together), strict=True))
        for column, options in self.headings.items():
            if present := [option for option in options if option in keys]:
                found[column] = keys.index(present[0])
        return found if len(found) >= self.needed else {}


def heading_key(heading: str) -> str:
    """Less letter case, spaces and underscores, and less the names around Neo4j's `:START_ID` and `:END_ID`."""
    key = re.sub(r"[\s_#-]", "", heading).casefold()
    return match[0] if (match := re.search(":(start|end)id", key)) else key

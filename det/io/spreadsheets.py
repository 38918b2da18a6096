"""CSV that is safe to open in a spreadsheet, and reads back."""

import re

import pandas as pd

# What a spreadsheet would run as a formula: these signs before more text, unless the whole is a number.
# Apostrophes in front count too, so that a guard can always be told from a name's own apostrophe.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+([eE][+-]?\d+)?$)'*[=+\-@\t\r].", re.DOTALL)


def spreadsheet_csv(table: pd.DataFrame, float_format: str | None = None) -> str:
    """CSV in which text that a spreadsheet would take for a formula starts with an apostrophe."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = {heading: column.map(guarded) for heading, column in table.select_dtypes(exclude="number").items()}
    table = table.assign(**text).rename(columns=guarded)
    return str(table.to_csv(index=False, lineterminator="\n", float_format=float_format))


def unguarded(cells: pd.Series) -> pd.Series:
    """`cells` without the apostrophes that `spreadsheet_csv` puts in."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.map(lambda cell: cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell)

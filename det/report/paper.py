"""The numbers that the paper prints in Tables 2 to 5. They are quoted, not measured."""

from pathlib import Path

import pandas as pd


def quoted() -> pd.DataFrame:
    """One row for each printed number. `paper` and `paper_std` are text, so that they keep their digits."""
    table = pd.read_csv(Path(__file__).with_name("paper.csv"), dtype=str, keep_default_na=False)
    # On molecules, our model without the semantic encoder is Graphormer.
    on_molecules = table["artifact"].isin(["table4", "table5"]) & (table["name"] == "Graphormer")
    return table.assign(model=table["name"].str.lower().mask(on_molecules, "structural"))

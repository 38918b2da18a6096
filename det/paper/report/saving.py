"""A table of the report, the three forms that it is saved in, and the words that all tables share."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from IPython.display import Markdown

from det.io.spreadsheets import spreadsheet_csv

METRICS = {
    "mrr": "MRR",
    "mr": "MR",
    "hits@1": "Hits@1",
    "hits@10": "Hits@10",
    "accuracy": "accuracy",
    "mae": "MAE",
    "roc_auc": "ROC-AUC",
}
NOT_RUN = "not run"
_LATEX = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"})  # pandas leaves these


class Table(NamedTuple):
    title: str
    note: str
    cells: pd.DataFrame

    def markdown(self) -> str:
        """The cells alone."""
        return str(
            self.cells.astype(object)
            .map(literal)
            .rename(columns=literal)
            .to_markdown(index=False, disable_numparse=True)
        )

    def latex(self) -> str:
        tabular = self.cells.to_latex(index=False, escape=True).translate(_LATEX)
        return re.sub(r"(?m)^(?=[\[*])", "{}", tabular)  # or the line break before would take it as its option

    def _repr_markdown_(self) -> str:
        return f"**{self.title}.** {self.note}\n\n{self.markdown() if len(self.cells) else 'None has run.'}\n"

    def __repr__(self) -> str:
        return self.title

    def save(self, stem: Path) -> "Table":
        """Write Markdown, CSV, and a LaTeX tabular that needs booktabs."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".md").write_text(self._repr_markdown_(), encoding="utf-8")
        stem.with_suffix(".csv").write_text(spreadsheet_csv(self.cells), encoding="utf-8")
        stem.with_suffix(".tex").write_text(f"% {self.title}. {self.note}\n{self.latex()}", encoding="utf-8")
        return self


def literal(text: object) -> str:
    """`text`, such that Markdown reads no HTML, mathematics, emphasis or link in it."""
    return re.sub(r"[\\`*_|$<>&~]|(?<=\])\(", lambda sign: f"&#{ord(sign[0])};", str(text))


def say(*sentences: str) -> Markdown:
    return Markdown(" ".join(filter(None, sentences)))


def listed(items: Iterable[object], empty: str = "none") -> str:
    """As in a sentence: a, b and c."""
    *most, last = [literal(item) for item in items] or [empty]
    return f"{', '.join(most)} and {last}" if most else last


def figures(table: pd.DataFrame, column: str, signed: bool = False) -> list[str]:
    """A column as text, each row with the digits of its `metric`."""
    rows = zip(table[column], table["metric"], strict=True)
    return ["-" if value != value else format(value, "+" * signed + digits(metric)) for value, metric in rows]


def by_dataset(table: pd.DataFrame, column: str, signed: bool = False) -> str:
    """A column in a sentence, as in: 0.35 on A and 0.48 on B."""
    return listed(map("{} on {}".format, figures(table, column, signed), table["dataset"]))


def digits(metric: str) -> str:
    """The format of a metric's values."""
    return {"mr": ".1f", "accuracy": ".2f", "mae": ".4f", "ratio": ".2f"}.get(metric, ".3f")


def readable(relation: str) -> str:
    """WordNet's `_has_part` as the paper spells it."""
    return relation.replace("_", " ").strip() if relation.startswith("_") else relation

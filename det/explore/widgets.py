"""The explorer's controls, over the views."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape
from io import BytesIO
from pathlib import Path

import ipywidgets as w
import pandas as pd
from matplotlib.figure import Figure

from det.core.errors import DetError
from det.explore import entities, molecules, nodes
from det.explore.sources import Source, find, load, search

_STYLE = "<style>.det td, .det th {padding: 0 .5em; line-height: 1.6}</style>"


def explorer(root: str | Path = ".") -> w.Widget:
    """Widgets for JupyterLab, over the runs and records under `root`."""
    paths = find(Path(root))
    if not paths:
        raise DetError(f"{Path(root).resolve()} has no runs or records: run `make demo` first")
    return _Explorer({str(path.relative_to(root)): path for path in paths})


class _Explorer(w.VBox):
    def __init__(self, paths: dict[str, Path]) -> None:
        wide = {"width": "34em"}
        self.load = lru_cache(2)(load)
        self.run = w.Dropdown(options=paths, description="Run", layout=wide)
        self.text = w.Text(description="Search", placeholder="a name, then Enter", continuous_update=False, layout=wide)
        self.match = w.Dropdown(description="Matches", layout=wide)
        self.relation = w.Dropdown(description="Relation", layout=wide)
        self.note, self.views, self.busy = w.HTML(), w.HBox(layout={"flex_flow": "row wrap"}), False
        controls = [w.HBox([self.run, self.text]), w.HBox([self.match, self.relation])]
        super().__init__([w.HTML(_STYLE), *controls, self.note, self.views])
        for control in (self.run, self.text, self.match, self.relation):
            control.observe(lambda change: self._update(change.owner), "value")
        self._update(self.run)

    def _update(self, changed: w.Widget) -> None:
        if self.busy:  # setting one control's options changes its value too
            return
        self.busy, self.note.value, self.views.children = True, "", []
        try:
            source = self.load(self.run.value)
            if changed is self.run:
                self.text.value = ""
                self.relation.options = [("that of one of its edges", None), *((r, r) for r in source.relations)]
                self.relation.index, self.relation.disabled = 0, not source.relations
            if changed in (self.run, self.text):
                self._search(source, self.text.value.strip())
            if self.match.value is not None:
                self.views.children = list(_views(source, self.match.value, self.relation.value))
        except DetError as error:
            self.note.value = escape(str(error))
        finally:
            self.busy = False

    def _search(self, source: Source, text: str) -> None:
        found = search(source, text, 250)
        self.match.options = [(name if name == i else f"{name} ({i})", i) for i, name in found.to_numpy()]
        self.match.index = 0 if len(found) else None
        if not any(text.casefold() in shown.casefold() for shown, _ in self.match.options):
            self.note.value = escape(source.lacks(text) + " The matches are near ones." * (len(found) > 0))


def _views(source: Source, item: str, relation: str | None) -> Iterator[w.Widget]:
    if source.task == "graph":
        yield _image(molecules.molecule_attention(source, item))
    elif source.task == "node":
        yield _image(nodes.node_classes(source, item))
        yield _table("Neighbours", nodes.node_neighbors(source, item))
    else:
        query = f"({source.names[item]}, {source.look_up('kg', item, relation)[1]['relation']}, ?)"
        yield _image(entities.neighborhood(source, item))
        yield _table(f"Top answers to {query}", entities.answers(source, item, relation).drop(columns="entity"))
        yield _image(entities.attention(source, item, relation))
        yield _table("Neighbours", entities.neighbors(source, item, relation).drop(columns="entity"))


def _image(figure: Figure) -> w.Image:
    png = BytesIO()
    figure.savefig(png, dpi=100)
    return w.Image(value=png.getvalue(), layout={"width": "46em", "object_fit": "contain", "align_self": "flex-start"})


def _table(title: str, table: pd.DataFrame) -> w.HTML:
    cells = table.to_html(index=False, na_rep="", border=0, classes="det", justify="left")
    return w.HTML(f"<b>{escape(title)}</b>{cells}")

"""The explorer's controls."""

from functools import lru_cache
from html import escape
from pathlib import Path
from threading import Thread
from typing import Any

import ipywidgets as w

from det.errors import DetError
from det.explore.catalog import Entry, catalog
from det.explore.layers import KINDS
from det.explore.panes import pane
from det.explore.sources import Source, is_called, load, search

_STYLE = """<style>.det td, .det th {padding: 0 .5em; line-height: 1.5; text-align: left !important}
.det-key {line-height: 1.3; color: var(--jp-ui-font-color2)}</style>"""
_FIRST = "dog"  # what the explorer opens on, where a graph has it


def explorer(root: str | Path = ".") -> w.Widget:
    """Widgets for JupyterLab, over the models, runs and records under `root`."""
    entries = catalog(Path(root))
    if not entries:
        raise DetError(f"{Path(root).resolve()} has no runs or records: run `make demo` first")
    return _Explorer(entries)


@lru_cache(4)
def _source(entry: Entry, version: int) -> Source:
    source = load(entry.path)
    if source.task == "graph" and source.molecules:
        source.molecules()  # which may download them
    return source


class _Explorer(w.VBox):
    def __init__(self, entries: list[Entry]) -> None:
        wide, options = {"width": "48%"}, [(entry.title, entry) for entry in entries]
        self.entries = entries
        self.run = w.Dropdown(options=options, description="Model", layout=wide)
        self.other = w.Dropdown(options=[("no other", None)], description="Beside", layout=wide)
        self.text = w.Text(description="Search", placeholder="a name, then Enter", continuous_update=False, layout=wide)
        self.match, self.relation, self.answer = (
            w.Dropdown(description=name, layout=wide) for name in ("Matches", "Relation", "Answer")
        )
        self.layer = w.Dropdown(options=[1], description="Layer", layout={"width": "12em"})
        self.note, self.views = w.HTML(), w.HBox(layout={"justify_content": "space-between"})
        self.busy, self.fetched = False, set[str]()
        rows = [self.run, self.other], [self.text, self.match], [self.relation, self.answer], [self.layer]
        super().__init__([w.HTML(_STYLE), *map(w.HBox, rows), self.note, self.views])
        for control in (control for row in rows for control in row):
            control.observe(lambda change: self._update(change.owner), "value")
        self._update(self.run)

    def _update(self, changed: w.Widget) -> None:
        if self.busy:  # setting one control's options changes its value too
            return
        self.busy, self.note.value = True, ""
        if changed is self.run:
            self._offer_others()
        entries = [entry for entry in (self.run.value, self.other.value) if entry]
        if absent := [entry for entry in entries if entry.download and entry.download not in self.fetched]:
            self.note.value = f"Downloading {absent[0].download}, once. Meanwhile you can pick another model."
            self.views.children, self.busy = [], False
            if changed in (self.run, self.other):
                Thread(target=self._download, args=(absent[0],), daemon=True).start()
            return
        try:
            self._draw(changed, entries)
        except (DetError, OSError) as error:
            self.note.value, self.views.children = escape(str(error)), []
        finally:
            self.busy = False

    def _offer_others(self) -> None:
        """Only a model of the same data can stand beside. A shipped one opens beside another that is shipped."""
        chosen, kept = self.run.value, self.other.value
        others = [entry for entry in self.entries if entry.data == chosen.data]
        _offer(self.other, [("no other", None), *((entry.title, entry) for entry in others)])
        if kept not in others and chosen.title.endswith("(shipped)"):
            self.other.value = next((e for e in others if e != chosen and e.title.endswith("(shipped)")), None)

    def _download(self, entry: Entry) -> None:
        try:
            _source(entry, entry.version())
        except DetError as error:
            self.note.value = escape(str(error))
        else:
            self.fetched.add(str(entry.download))
            self._update(self.run)

    def _draw(self, changed: w.Widget, entries: list[Entry]) -> None:
        source = _source(entries[0], entries[0].version())
        if changed is self.run:
            named = [(source.relation_labels.get(r, r).removeprefix("/"), r) for r in source.relations]
            _offer(self.relation, [("that of one of its edges", None), *named])
            kept = self.match.value
            if kept not in source.names or self.match.label != _label(source, kept):
                self.text.value = _FIRST * any(is_called(source, id, _FIRST) for id in source.names)
                self._search(source)
        elif changed is self.text:
            self._search(source)
        item, relation, panes = self.match.value, self.relation.value, []
        self.relation.disabled, self.answer.disabled = not source.relations, not source.evidence
        self.layer.disabled = source.task != "kg"
        if changed not in (self.answer, self.layer, self.other):
            self.answer.options = []
        if item is not None and source.task == "kg":
            described = source.look_up("kg", item, relation)[1]
            _offer(self.answer, [(source.labels.get(id, id), id) for id in described["answers"]["entities"]])
            layers = max(_layers(_source(entry, entry.version()), item, relation) for entry in entries)
            _offer(self.layer, [(str(number), number) for number in range(1, layers + 1)])
        for entry in entries if item is not None else ():
            try:
                asked = item, relation, self.layer.value, self.answer.value
                views = list(pane(_source(entry, entry.version()), *asked, narrow=len(entries) > 1))
            except (DetError, KeyError) as error:
                views = [w.HTML(escape(str(error)) if isinstance(error, DetError) else "This model has other data.")]
            panes.append(
                w.VBox([w.HTML(f"<h3>{escape(entry.title)}</h3>"), *views], layout={"width": f"{98 // len(entries)}%"})
            )
        self.views.children = panes

    def _search(self, source: Source) -> None:
        """Draw a match only if it is what was typed."""
        text = self.text.value.strip()
        found = list(search(source, text, 250)["id"])
        self.match.options = [(_label(source, id), id) for id in found]
        exact = bool(found) and (not text or is_called(source, found[0], text))
        self.match.index = 0 if exact else None
        if not exact:
            self.note.value = escape(source.lacks(text) + " Pick one of the matches." * (len(found) > 0))


def _layers(source: Source, item: str, relation: str | None) -> int:
    """Of the kind that the model has more of. The source keeps this description for the pane."""
    asked = relation if relation in source.relations else None
    described = source.describe(item, asked) if item in source.names else {}
    return max([1, *(len(described[kind]["attention"]) for kind in KINDS if kind in described)])


def _label(source: Source, id: str) -> str:
    """Entities' names may repeat, so their ids go with them."""
    name = source.names[id]
    return f"{name} ({id})" if source.task == "kg" and name != id else name


def _offer(control: w.Dropdown, options: list[tuple[str, Any]]) -> None:
    """Keep the control's value if it is among the new options."""
    kept, values = control.value, [value for _, value in options]
    control.options = options
    control.index = values.index(kept) if kept in values else 0

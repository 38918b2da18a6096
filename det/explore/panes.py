"""What the explorer shows of one model, as widgets."""

from collections.abc import Iterator
from html import escape
from io import BytesIO

import ipywidgets as w
import pandas as pd
from matplotlib.figure import Figure

from det.explore import entities, molecules, nodes
from det.explore.sources import Source
from det.paper.report.neighborhoods import short

_HALF = 6  # inches: the width of a figure beside another
_ANSWERS = "A higher <i>score</i> is a likelier answer. <i>known</i> names the split of the data that holds a true one."
_FETCHED = "<i>attention</i> is its share in layer {}. <i>worth</i> is how far the answer's score falls without it."
_REASONS = "<i>effect</i> is how far the answer's score falls without that evidence."
_MISSING = "Facts of any relation that no split of the data holds."
_NODES = "Structural neighbours are linked, and semantic ones fetched. <i>attention k</i> is the share in layer k."


def pane(
    source: Source, item: str, relation: str | None, layer: int, answer: str | None, narrow: bool
) -> Iterator[w.Widget]:
    if source.task == "graph":
        yield _image(molecules.molecule_attention(source, item))
    elif source.task == "node":
        yield _image(nodes.node_classes(source, source.names[item]))
        yield _table("Neighbours", _NODES, nodes.node_neighbors(source, source.names[item]))
    else:
        yield from _entity(source, item, relation, layer, answer, narrow)


def _entity(
    source: Source, item: str, relation: str | None, layer: int, answer: str | None, narrow: bool
) -> Iterator[w.Widget]:
    described, answers = source.look_up("kg", item, relation)[1], entities.answers(source, item, relation)
    asked: str = described["relation"]
    query = f"({source.names[item]}, {short(source.relation_labels.get(asked, asked))}, ?)"
    figure = entities.neighborhood(source, item, relation, layer)
    if narrow:  # or its labels would shrink with it
        figure.set_figwidth(_HALF)
    yield _image(figure)
    yield _table(f"Top answers to {query}", _ANSWERS, answers.drop(columns="entity").head(6))
    answer = answer or answers["entity"][0]
    name, side = source.labels.get(answer, answer), described["semantic"]
    found = entities.reasons(source, item, relation, answer) if source.evidence else None
    if side["entities"] and side["attention"]:
        layer = min(layer, len(side["attention"]))
        shares = side["attention"][layer - 1]
        fetched = pd.DataFrame({"name": [source.labels.get(id, id) for id in side["entities"]], "attention": shares})
        if found is not None:  # its rows come in the order of their effects, and its index in that of the neighbours
            fetched["worth"] = found[found["kind"] == "semantic"].sort_index()["effect"].to_numpy()
        yield _table(f"Semantic neighbours, for the answer {name}", _FETCHED.format(layer), fetched)
    if found is not None:
        yield _table(f"Why {name}?", _REASONS, _weightiest(found))
    if source.missing:
        yield _table(f"Likeliest missing facts about {source.names[item]}", _MISSING, _missing(source, item))


def _weightiest(reasons: pd.DataFrame) -> pd.DataFrame:
    """Paths through one vital edge all have its effect, so the first stands for them. Freebase's relations are cut."""
    repeats = (reasons["kind"] == "path") & reasons.round(3).duplicated(["kind", "effect"])
    return reasons[~repeats].head(6).replace(r"\[/[^\]]*/([^/\]]*)\]", r"[\1]", regex=True)


def _missing(source: Source, item: str) -> pd.DataFrame:
    facts = entities.missing(source, item)
    ends = {end: [source.labels.get(id, id) for id in facts[end]] for end in ("head", "tail")}
    relations = [short(source.relation_labels.get(id, id)) for id in facts["relation"]]
    return facts.assign(**ends, relation=relations)[["head", "relation", "tail", "probability"]]


def _image(figure: Figure) -> w.Image:
    png = BytesIO()
    figure.savefig(png, dpi=90)
    return w.Image(value=png.getvalue(), layout={"max_width": "100%", "object_fit": "contain"})


def _table(title: str, key: str, table: pd.DataFrame) -> w.HTML:
    cells = table.round(3).to_html(index=False, na_rep="", border=0, classes="det", justify="left")
    return w.HTML(f"<b>{escape(title)}</b><div class='det-key'>{key}</div>{cells}")

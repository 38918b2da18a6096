"""Views of an entity of a knowledge graph, by its id or name.

`relation` is what is asked of it: by default the relation of one of its edges. Add " (inverse)" to ask for heads.
"""

from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from det.errors import DetError
from det.explore.layers import KINDS, neighbor_table
from det.explore.sources import Source, of_run
from det.kg.task import KGTask
from det.paper.report import theme
from det.paper.report.neighborhoods import draw_neighborhood
from det.store.runs import Run


def neighbors(source: Source | Run[KGTask], entity: str | Iterable[str], relation: str | None = None) -> pd.DataFrame:
    """Both kinds of neighbour, with their semantic scores (Equation 4) and their attention in each layer.

    For several entities, a first column `centre` says whose each is.
    """
    source = of_run(source) if isinstance(source, Run) else source
    if not isinstance(entity, str):
        tables = {centre: neighbors(source, centre, relation) for centre in entity}
        return pd.concat(tables, names=["centre"]).reset_index("centre").reset_index(drop=True)
    _, described = source.look_up("kg", entity, relation)
    columns = {"entities": "entity", "relations": "relation", "scores": "score"}
    return _named(neighbor_table(described, columns), source)


def answers(source: Source, entity: str, relation: str | None = None) -> pd.DataFrame:
    """The top answers to (entity, relation, ?). `known` names the split that holds a true one."""
    found = source.look_up("kg", entity, relation)[1]["answers"]
    return _named(pd.DataFrame(found).rename(columns={"entities": "entity", "scores": "score"}), source)


def neighborhood(source: Source, entity: str, relation: str | None = None, layer: int = 1) -> Figure:
    """The entity drawn between its neighbours, as in Figure 4, with the attention of that layer of each kind."""
    figure, panels = theme.panels([""], across=1, height=3.4)
    draw_neighborhood(panels[""], *source.look_up("kg", entity, relation), source.labels, layer - 1)
    return figure


def attention(source: Source, entity: str, relation: str | None = None) -> Figure:
    """Each layer's attention to the 12 neighbours that get most, as a mean over heads."""
    _, described = source.look_up("kg", entity, relation)
    layers = {
        f"{kind.capitalize()} layer {number}": (described[kind]["entities"], weights, colour)
        for kind, colour in zip(KINDS, (theme.BLUE, theme.RED), strict=True)
        for number, weights in enumerate(described[kind]["attention"], 1)
    }
    figure, panels = theme.panels(layers, across=2)
    for axes, (ids, weights, colour) in zip(panels.values(), layers.values(), strict=True):
        most = pd.Series(weights, ids, dtype=float).nlargest(12)
        axes.barh(range(len(most)), most, color=colour)
        axes.set_yticks(range(len(most)), [theme.plain(source.labels.get(i, i)[:28]) for i in most.index])
        axes.set(xlabel="Attention", xlim=(0, 1))
        axes.invert_yaxis()
    return figure


def reasons(source: Source, entity: str, relation: str | None, answer: str) -> pd.DataFrame:
    """The evidence for an answer, as `det explain` gives it. This needs a model, and not just a record."""
    id, described = source.look_up("kg", entity, relation)
    if source.evidence is None:
        raise DetError(f"a record holds no model to ask for reasons.{source.advice}")
    return source.evidence(id, described["relation"], source.id_of(answer))


def missing(source: Source, entity: str, top: int = 6) -> pd.DataFrame:
    """The likeliest facts about the entity that no split holds, with their probabilities. This needs DET+."""
    id, _ = source.look_up("kg", entity)
    if source.missing is None:
        raise DetError("only a model with a reranker, such as det+, lists missing facts")
    return source.missing(id, top).copy()


def _named(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    table.insert(table.columns.get_loc("entity") + 1, "name", [source.labels.get(i, i) for i in table["entity"]])
    return table

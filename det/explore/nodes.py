"""Views of a node of a classified graph, by its name or, if nodes have none, its number."""

import pandas as pd
from matplotlib.figure import Figure

from det.explore.layers import neighbor_table
from det.explore.sources import Source
from det.paper.report import theme


def node_neighbors(source: Source, node: int | str) -> pd.DataFrame:
    """The neighbours of each kind that get most attention, 16 at most, with their classes."""
    table = neighbor_table(source.look_up("node", node)[1], {"nodes": "node", "classes": "class"})
    if not source.labels:
        return table
    table["class"] = [_named(source, number) for number in table["class"]]
    return table.assign(node=[source.labels[str(number)] for number in table["node"]])


def node_classes(source: Source, node: int | str) -> Figure:
    """The classes of those neighbours, and the attention that each class gets in the first layer of a kind."""
    number, described = source.look_up("node", node)
    name, table = source.names[number], node_neighbors(source, node)
    table = table[table["node"].astype(str) != name]
    figure, panels = theme.panels(["Neighbours", "Attention"])
    by_class = table.groupby([table["class"].astype(str).map(theme.plain), "kind"])["attention 1"]
    for (title, axes), totals in zip(panels.items(), (by_class.size(), by_class.sum()), strict=True):
        if len(totals):
            colours = {"structural": theme.BLUE, "semantic": theme.RED}
            totals.unstack(fill_value=0).plot.bar(ax=axes, color=colours, rot=0, legend=False)
        axes.set(xlabel="Class of the neighbour", ylabel=title)
    true, predicted = (_named(source, described[key]) for key in ("class", "predicted"))
    figure.suptitle(theme.plain(f"Node {name}, of class {true}, is predicted as {predicted}"))
    theme.legend(figure)
    return figure


def _named(source: Source, number: int) -> str:
    return "unknown" if number < 0 else source.classes[number] if source.classes else str(number)

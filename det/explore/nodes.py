"""Views of a node of a classified graph, by its number."""

import pandas as pd
from matplotlib.figure import Figure

from det.explore.layers import neighbor_table
from det.explore.sources import Source
from det.report import theme


def node_neighbors(source: Source, node: int | str) -> pd.DataFrame:
    """The neighbours of each kind that get most attention, 16 at most, with their classes."""
    return neighbor_table(source.look_up("node", node)[1], {"nodes": "node", "classes": "class"})


def node_classes(source: Source, node: int | str) -> Figure:
    """The classes of those neighbours, and the attention that each class gets in the first layer of a kind."""
    number, described = source.look_up("node", node)
    table = node_neighbors(source, node).query(f"node != {number}")
    figure, panels = theme.panels(["Neighbours", "Attention"])
    by_class = table.groupby(["class", "kind"])["attention 1"]
    for (title, axes), totals in zip(panels.items(), (by_class.size(), by_class.sum()), strict=True):
        if len(totals):
            colours = {"structural": theme.BLUE, "semantic": theme.RED}
            totals.unstack(fill_value=0).plot.bar(ax=axes, color=colours, rot=0, legend=False)
        axes.set(xlabel="Class of the neighbour", ylabel=title)
    figure.suptitle(f"Node {number}, of class {described['class']}, is predicted as {described['predicted']}")
    theme.legend(figure)
    return figure

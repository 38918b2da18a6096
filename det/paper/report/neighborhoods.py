"""The drawing of Figure 4 and of the explorer: an entity between its structural and its semantic neighbours."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from det.paper.report import theme
from det.paper.report.saving import readable
from det.store.records import Record

_MOST = 8  # neighbours of a kind that are drawn


def draw_neighborhood(axes: Axes, entity: str, described: Record, labels: Mapping[str, str], layer: int = 0) -> None:
    """A line's width, and the number on it, is the neighbour's share of the attention in this layer of its kind."""
    for kind, x, colour, align in (("structural", -1, theme.BLUE, "right"), ("semantic", 1, theme.RED, "left")):
        rows = _neighbors(described[kind], layer)
        title = _title(kind, described[kind], layer, len(rows))
        axes.text(1.1 * x, 1.05, title, ha=align, va="bottom", color=colour, weight="bold", fontsize=9)
        for (share, name, relation), y in zip(rows, np.linspace(1, -1, 2 * len(rows[:_MOST]) + 1)[1::2], strict=False):
            axes.plot([0, x], [0, y], color=colour, linewidth=0.4 + 9 * share, solid_capstyle="butt")
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            axes.text(0.85 * x, 0.85 * y, f"{share:.0%}", ha="center", va="center", fontsize=8, bbox=box)
            name = _cut(labels.get(name, "an unnamed entity" if labels and name.startswith("/m/") else name))
            axes.text(1.1 * x, y, name, ha=align, va="baseline" if relation else "center", fontsize=9)
            axes.text(1.1 * x, y - 0.02, _cut(relation), ha=align, va="top", fontsize=7, color=theme.GREY)
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": theme.GREY}
    axes.text(0, 0, theme.plain(fill(labels.get(entity, entity), 14)), ha="center", va="center", bbox=box)
    key = f"Widths and numbers: shares of attention when asked '{_cut(short(described['relation']))}'"
    axes.text(0, -1.2, key, ha="center", fontsize=8, color=theme.GREY)
    axes.set(xlim=(-2.8, 2.8), ylim=(-1.25, 1.45))
    axes.set_axis_off()


def short(relation: str) -> str:
    """The last step of a Freebase path names it well enough."""
    return readable("_" + relation.rsplit("/", 1)[-1] if relation.startswith("/") else relation)


def _title(kind: str, side: Record, layer: int, read: int) -> str:
    """It says which layer is drawn, and whether that is all that the model reads, and all that the entity has."""
    title, layers = f"{kind.capitalize()} neighbours", len(side["attention"])
    if layers:
        title += f"\nlayer {min(layer + 1, layers)} of {layers}"
    if read > _MOST:
        title += f", top {_MOST} of {read}"
    if side.get("edges", 0) >= read > 0:  # the entity itself is read too
        title += f"\nreads itself and {read - 1} of {side['edges']} edges"
    return title


def _neighbors(side: Record, layer: int) -> list[tuple[float, str, str]]:
    """(attention, entity, relation), the most attended first."""
    relations = map(short, side.get("relations", [""] * len(side["entities"])))
    shares = side["attention"][min(layer, len(side["attention"]) - 1)] if side["attention"] else []
    return sorted(zip(shares, side["entities"], relations, strict=False), reverse=True)


def _cut(text: str) -> str:
    return theme.plain(text if len(text) <= 34 else text[:33] + "…")

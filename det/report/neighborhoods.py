"""Figure 4: an entity between its structural and its semantic neighbours."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from det.core.records import FIGURE_4, Record
from det.report import theme
from det.report.pooling import studies
from det.report.saving import readable


def figure4(records: list[Record]) -> Figure:
    """The paper's two entities, and on any other KG the first of the extract."""
    measured = studies([record for record in records if record.get("model") == "det"], "kg")
    figure, panels = theme.panels(measured or ["FB15k-237", "WN18RR"], across=1, height=4.2)
    for dataset, axes in panels.items():
        if dataset not in measured:
            theme.mark_not_run(axes)
            continue
        record = measured[dataset]
        entities = record["extract"]["entities"]
        entity = next(name for name in (*FIGURE_4, *entities) if name in entities)
        axes.set_title(theme.plain(f"{dataset} ({record['profile']}, {record['schedule']})"), fontsize=11)
        draw_neighborhood(axes, entity, entities[entity], record["extract"]["labels"])
    return figure


def draw_neighborhood(axes: Axes, entity: str, described: Record, labels: Mapping[str, str]) -> None:
    """An edge bears the semantic score of its two ends (Equation 4), and is thicker where that is higher."""
    sides = {kind: _neighbors(described[kind]) for kind in ("structural", "semantic")}
    scores = [score for side in sides.values() for score, _, _ in side] or [0.0]
    if figure := axes.get_figure(root=True):  # a neighbour's two lines of text take a third of an inch
        needed = len(figure.axes) * (1 + max(map(len, sides.values())) / 3)
        figure.set_figheight(max(figure.get_figheight(), needed))
    for (kind, side), x, colour in zip(sides.items(), (-1, 1), (theme.BLUE, theme.RED), strict=True):
        align = "right" if x < 0 else "left"
        axes.text(1.1 * x, 1.1, f"{kind.capitalize()} neighbours", ha=align, color=colour, weight="bold")
        for (score, name, relation), y in zip(side, np.linspace(1, -1, 2 * len(side) + 1)[1::2], strict=True):
            width = np.interp(score, [min(scores), max(scores)], [0.6, 4])
            axes.plot([0, x], [0, y], "-" if x < 0 else "--", color=colour, linewidth=width)
            axes.plot(x, y, "o", color=colour)
            if "scores" in described[kind]:
                box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                axes.text(0.75 * x, 0.75 * y, f"{score:.1f}", ha="center", va="center", fontsize=9, bbox=box)
            name = theme.plain(_cut(labels.get(name, name)))
            axes.text(1.1 * x, y, name, ha=align, va="baseline" if relation else "center")
            axes.text(1.1 * x, y - 0.02, theme.plain(_cut(relation)), ha=align, va="top", fontsize=8, color=theme.GREY)
    centre = theme.plain(fill(labels.get(entity, entity), 16))
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": theme.GREY}
    axes.text(0, 0, centre, ha="center", va="center", bbox=box)
    axes.text(0, -1.15, "Numbers are semantic scores (Equation 4)", ha="center", fontsize=9, color=theme.GREY)
    axes.set(xlim=(-3, 2.8), ylim=(-1.2, 1.25))
    axes.set_axis_off()


def _neighbors(side: Record) -> list[tuple[float, str, str]]:
    """(score, entity, relation), best first, less the entity's link to itself."""
    count = len(side["entities"])
    rows = zip(side.get("scores", [0.0] * count), side["entities"], side.get("relations", [""] * count), strict=True)
    return sorted(((s, e, _short(r)) for s, e, r in rows if r != "(self)"), reverse=True)


def _short(relation: str) -> str:
    """The last step of a Freebase path names it well enough."""
    return readable("_" + relation.rsplit("/", 1)[-1] if relation.startswith("/") else relation)


def _cut(text: str) -> str:
    return text if len(text) <= 38 else text[:37] + "…"

"""What all figures share: colour-blind-safe colours, panels that suit a printed page, and saving."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from det.report.saving import NOT_RUN

COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY = "0.3"
PAGE = 8.0  # inches, the widest figure: at a page's 6.5, its 10-point text is still 8 points


def panels(titles: Iterable[str], across: int = 3, height: float = 2.6) -> tuple[Figure, dict[str, Axes]]:
    """One panel for each distinct title."""
    names = list(dict.fromkeys(titles))
    rows = max(1, -(-len(names) // across))
    columns = max(1, -(-len(names) // rows))
    width = PAGE if columns > 1 or across == 1 else PAGE / 2
    figure, found = Figure(figsize=(width, height * rows), layout="constrained"), {}
    for number, title in enumerate(names, 1):
        axes = found[title] = figure.add_subplot(rows, columns, number)
        axes.set_title(plain(title), fontsize=11)
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, found


def legend(figure: Figure) -> None:
    """One legend for all panels, below them."""
    entries = {
        label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        across = 4 if figure.get_figwidth() == PAGE else 1
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=across, frameon=False)


def mark_not_run(axes: Axes) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, NOT_RUN, ha="center", color=GREY, transform=axes.transAxes)


def plain(text: str) -> str:
    """`text`, such that matplotlib does not read it as mathematics."""
    return text.replace("$", r"\$")


def save(figure: Figure, stem: Path) -> Path:
    """Write a PNG and a PDF, whose bytes depend on the picture alone. Return the PNG's path."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(stem.with_suffix(".png"), dpi=150)
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    return stem.with_suffix(".png")

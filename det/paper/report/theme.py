"""What all figures share: colour-blind-safe colours, panels that suit a printed page, and saving."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from det.paper.report.saving import NOT_RUN

BLUE, RED = "#0072B2", "#D55E00"
COLOURS = BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY = "0.3"
PAGE = 8.0  # inches, the widest figure: at a page's 6.5, its 10-point text is still 8 points


def panels(titles: Iterable[str], across: int = 3, height: float = 2.6) -> tuple[Figure, dict[str, Axes]]:
    """One panel for each distinct title. With none, the figure says that nothing has run."""
    names = list(dict.fromkeys(titles))
    rows = max(1, -(-len(names) // across))
    columns = max(1, -(-len(names) // rows))
    width = PAGE if columns > 1 or across == 1 else PAGE / 2
    figure, found = Figure(figsize=(width, height * rows if names else 1), layout="constrained"), {}
    if not names:
        figure.text(0.5, 0.5, NOT_RUN, ha="center", color=GREY)
    for number, title in enumerate(names, 1):
        axes = found[title] = figure.add_subplot(rows, columns, number)
        axes.set_title(plain(title), fontsize=11)
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, found


def palette(names: Iterable[str]) -> dict[str, str]:
    return {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(dict.fromkeys(names))}


def forest(axes: Axes, table: pd.DataFrame, labels: Iterable[str], zero: float = 0) -> None:
    """A row for each estimate of `table`, with its interval, and a cross for the paper's figure."""
    places, reach = range(len(table)), [table["value"] - table["low"], table["high"] - table["value"]]
    axes.errorbar(table["value"], places, xerr=reach, fmt="o", color=BLUE, label="Ours, with 95% interval")
    if "paper" in table and table["paper"].notna().any():
        axes.plot(table["paper"], places, "x", color=RED, zorder=3, label="The paper's (quoted)")
    axes.axvline(zero, color=GREY, linewidth=0.6)
    axes.set_yticks(places, [plain(label) for label in labels])
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.locator_params("x", nbins=4)


def legend(figure: Figure) -> None:
    """One legend for all panels, below them."""
    entries = {
        label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for own in filter(None, (axes.get_legend() for axes in figure.axes)):
        own.remove()
    if entries:
        across = 3 if figure.get_figwidth() == PAGE else 1
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=across, frameon=False)


def plain(text: str) -> str:
    """`text`, such that matplotlib does not read it as mathematics."""
    return text.replace("$", r"\$")


def show(figure: Figure, stem: Path, alt: str, caption: str) -> None:
    """Write a PNG and a PDF, whose bytes depend on the picture alone, and display the PNG. `alt` describes it."""
    legend(figure)
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(stem.with_suffix(".png"), dpi=150)
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    display(Image(stem.with_suffix(".png"), alt=alt, width=round(90 * figure.get_figwidth())), Markdown(caption))

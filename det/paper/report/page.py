"""The front page and the chapters as one HTML file, which loads nothing else."""

import re
from collections.abc import Iterable
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from nbconvert import TemplateExporter
from nbconvert.filters import markdown2html_mistune

_TEMPLATE = Path(__file__).with_name("page.html.j2")
_LONG = 12  # rows. A longer table starts folded.
_MATH = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$", re.DOTALL)


def export_html(front: Path, chapters: Iterable[Path], page: Path) -> None:
    book = nbformat.read(front, 4)
    book.cells.append(nbformat.v4.new_markdown_cell("## Chapters"))
    for path in chapters:
        cells = nbformat.read(path, 4).cells
        for cell in cells:  # ids are unique only within a notebook
            cell.id = f"{path.stem}-{cell.id}"
        question, _, cells[0].source = cells[0].source.partition("\n")
        cells[0].metadata.update(chapter=path.stem, question=question.removeprefix("# "))
        cells[-1].metadata.closes = True
        book.cells += cells
    filters = {"markdown": markdown2html_mistune, "with_formulas": _with_formulas, "tidied": _tidied}
    exporter = TemplateExporter(raw_template=_TEMPLATE.read_text("utf-8"), filters=filters, optimistic_validation=True)
    page.write_text(exporter.from_notebook_node(book)[0], encoding="utf-8")


def _with_formulas(markdown: str) -> str:
    formulas = (convert(m[1] or m[2], display="block" if m[1] else "inline") for m in _MATH.finditer(markdown))
    return re.sub("FORMULA", lambda _: next(formulas), markdown2html_mistune(_MATH.sub("FORMULA", markdown)))


def _tidied(html: str) -> str:
    """Links to chapters stay on the page, and long tables fold."""
    body = BeautifulSoup(html, "html.parser")
    for anchor in body.select(".anchor-link"):
        anchor.decompose()
    for link in body.select('a[href$=".ipynb"]'):
        link["href"] = f"#{Path(str(link['href'])).stem}"
    for table in body.select("table"):
        if len(rows := table.select("tbody tr")) > _LONG:
            table.wrap(body.new_tag("details")).insert(0, body.new_tag("summary", string=f"All {len(rows)} rows"))
    return str(body)

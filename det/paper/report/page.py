"""The front page and the chapters as one HTML file, which loads nothing else."""

import html
import re
from collections.abc import Iterable
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from nbconvert.filters import markdown2html_mistune

_HEAD = Path(__file__).with_name("head.html")
_LONG = 12  # rows. A longer table starts folded.
_MATH = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$", re.DOTALL)


def export_html(front: Path, chapters: Iterable[Path], page: Path) -> None:
    """Each chapter folds under its question, so the page opens with the findings and a list of contents."""
    parts = [_body(front), "<h2>Chapters</h2>"]
    for path in chapters:
        body = _body(path)
        title = body.select("h1")[0].extract().decode_contents()
        for heading in body.select("h2"):
            heading.name = "h3"
        parts.append(f'<details class="chapter" id="{path.stem}"><summary>{title}</summary>{body}</details>')
    page.write_text(_HEAD.read_text("utf-8") + "\n".join(map(str, parts)), encoding="utf-8")


def _body(path: Path) -> BeautifulSoup:
    """Prose, outputs, and the code of the cells tagged `shown`."""
    parts = []
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":  # only our own prose has formulas: outputs may hold users' names
            formulas = [
                convert(m[1] or m[2], display="block" if m[1] else "inline") for m in _MATH.finditer(cell.source)
            ]
            text = markdown2html_mistune(_MATH.sub("FORMULA", cell.source)).split("FORMULA")
            parts += [piece + formula for piece, formula in zip(text, [*formulas, ""], strict=True)]
        elif "shown" in cell.metadata.get("tags", []):
            parts.append(f"<pre>{html.escape(cell.source)}</pre>")
        for output in (output for output in cell.get("outputs", []) if "data" in output):
            if "image/png" in output.data:
                alt = html.escape(output.metadata["image/png"]["alt"])
                parts.append(f'<img alt="{alt}" src="data:image/png;base64,{output.data["image/png"].strip()}">')
            elif "text/markdown" in output.data:
                parts.append(markdown2html_mistune(output.data["text/markdown"]))
    body = BeautifulSoup("".join(parts), "html.parser")
    for anchor in body.select(".anchor-link"):
        anchor.decompose()
    for link in body.select('a[href$=".ipynb"]'):
        link["href"] = f"#{Path(str(link['href'])).stem}"
    for table in body.select("table"):
        if len(rows := table.select("tbody tr")) > _LONG:
            table.wrap(body.new_tag("details")).insert(0, body.new_tag("summary", string=f"All {len(rows)} rows"))
    return body

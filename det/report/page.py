"""The executed report as one HTML file, which loads nothing else."""

from pathlib import Path

from nbconvert import HTMLExporter
from nbconvert.preprocessors import TagRemovePreprocessor

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>DET: the paper's claims, tested</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 14px; margin-bottom: 2rem }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd }
img { max-width: min(100%, 50rem) }
.anchor-link { display: none }
</style>
"""


def export_html(notebook: Path, page: Path) -> None:
    exporter = HTMLExporter(
        template_name="basic", exclude_input=True, exclude_input_prompt=True, exclude_output_prompt=True
    )
    # Papermill's cell has a random id, which would change the page at every rebuild.
    exporter.register_preprocessor(TagRemovePreprocessor(remove_cell_tags={"injected-parameters"}), enabled=True)
    page.write_text(_HEAD + exporter.from_filename(str(notebook))[0], encoding="utf-8")

"""The explorer in JupyterLab, and the report's page, in headless Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import TINY
from playwright.sync_api import expect, sync_playwright

from det import kg

ROOT = Path(__file__).parents[1]
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER).new_page(viewport={"width": 1440, "height": 1400})


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab on loopback, over a project with two small models."""
    for name, settings in {"dual": {}, "plain": {"model": "det", "semantic": False}}.items():
        kg.train("Nations", tmp_path / "runs" / name, progress=False, **TINY | settings)
    for file in ("notebooks/explorer.ipynb", "results/cpu/records/WN18RR.json"):
        (tmp_path / file).parent.mkdir(parents=True)
        shutil.copy(ROOT / file, tmp_path / file)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    command += ["--IdentityProvider.token=test", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    homes = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(tmp_path / "jupyter"))
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | homes, stderr=subprocess.DEVNULL) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/notebooks/explorer.ipynb?token=test"
        server.terminate()


def test_the_explorer_in_jupyterlab(lab, page):
    page.goto(lab)
    page.set_default_timeout(180_000)
    expect.set_options(timeout=180_000)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.get_by_label("Search", exact=True).fill("china")
    page.keyboard.press("Enter")
    page.get_by_label("Relation").select_option("embassy")
    page.get_by_label("Beside").select_option("plain: Structural only (your run)")
    expect(page.get_by_text("Top answers to (china, embassy, ?)")).to_have_count(2)
    (answer,) = page.get_by_label("Answer", exact=True).select_option(index=2)
    expect(page.get_by_text(f"Why {answer}?")).to_have_count(2)
    page.wait_for_function("jupyterapp.shell.currentWidget.model.toJSON().cells.at(-1).outputs[0]?.data")
    assert page.locator(".widget-image").evaluate_all("images => images.map(image => image.naturalWidth)") == [540, 540]
    assert page.locator("table.det").evaluate_all("tables => tables.every(t => t.getBoundingClientRect().right < 1440)")


def test_the_report_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto((ROOT / "results/report.html").as_uri())
    assert page.evaluate("document.body.scrollHeight") < 3 * 844
    assert page.locator("table").first.evaluate("table => table.scrollWidth <= table.clientWidth")
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

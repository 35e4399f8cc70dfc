"""The page in Chromium: in JupyterLab against a real kernel, and behind the terminal's server."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import jann
from jann import threshold
from jann.widget.session import Session

pytestmark = pytest.mark.browser
expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "the browser tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1300, "height": 1200})
    yield page
    page.close()


@pytest.fixture
def show(page, serve):
    """Open a session, and afterwards check that the page raised nothing and asked no other address."""
    errors, requests, servers = [], [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_session(*net, **options):
        servers.append(serve(Session(*net, key=0, **options)))
        page.goto(servers[0].url)
        page.wait_for_selector(".jann")
        return servers[0].session

    yield open_session
    assert not errors and all(url.startswith(servers[0].url) for url in requests)


@pytest.fixture
def lab(tmp_path):
    cells = [
        "import jann\nwidget = jann.playground(key=0)\nwidget",
        "print('now', widget.network.sizes, len(widget.examples[0]))",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "test.ipynb")
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root", "--LabApp.extension_manager=readonly"]
    offline = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as process:
        try:
            deadline = time.monotonic() + 60
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):  # written after the JSON file
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            server = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{server['url']}doc/tree/test.ipynb?token={server['token']}"
        finally:
            process.terminate()


def button(page, name):
    return page.locator(".jann").get_by_role("button", name=name, exact=True)


def enter(page, name, value):
    field = page.get_by_role("spinbutton", name=name, exact=True)
    field.fill(str(value))
    field.press("Enter")


def nodes(page, layer):
    return page.locator(f'[data-node^="{layer} "]')


def run_cell(page, index):
    page.locator(".jp-Notebook .cm-content").nth(index).click()
    page.keyboard.press("Control+Enter")


def test_a_lesson_in_jupyterlab(page, lab):
    page.goto(lab)
    expect(page.get_by_text("| Idle")).to_be_visible()
    run_cell(page, 0)
    expect(button(page, "Input 12")).to_be_visible()
    button(page, "Input 12").click()
    expect(button(page, "Input 12")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("ArrowDown")  # the notebook must not take these keys
    page.keyboard.press("Space")
    expect(button(page, "Input 17")).to_have_attribute("aria-pressed", "true")

    button(page, "XOR").click()
    enter(page, "Hidden layers", 0)
    expect(nodes(page, 2)).to_have_count(0)
    button(page, "Rule").click()
    expect(page.locator(".jann-curve")).to_contain_text(re.compile(r"\d\d epochs"))
    button(page, "Stop").click()
    expect(page.locator(".jann-status")).to_contain_text("Stopped after")
    enter(page, "Hidden layers", 1)
    button(page, "Gradient").click()
    expect(page.locator(".jann-status")).to_contain_text("Every example is right")
    expect(page.locator('[data-verdict="right"]')).to_have_count(4)
    run_cell(page, 1)
    expect(page.locator(".jp-OutputArea-output").last).to_contain_text("now (2, 8, 1) 4")


def test_clicks_values_and_weights(page, show):
    net = threshold.create(2, 2, 1, signals="binary").replace(0, weights=[[1, -2], [0.5, 3]])
    session = show(net.replace(1, weights=[[2], [0]]))
    lines = [page.locator(f'[data-weight="0 {at}"]') for at in ("0 0", "0 1")]
    assert [line.get_attribute("stroke") for line in lines] == ["var(--positive)", "var(--negative)"]
    thin, thick = (float(line.get_attribute("stroke-width")) for line in lines)
    assert thin < thick
    button(page, "Input 1").click()
    expect(nodes(page, 1)).to_have_text(["0", "1"])

    box = page.locator('[data-weight="0 1 0"]').bounding_box()
    page.mouse.click(box["x"] + 0.25 * box["width"], box["y"] + 0.75 * box["height"])
    expect(page.get_by_label("Selected weight")).to_have_text("0.5")
    for _ in range(5):
        button(page, "Increase weight").click()
    expect(nodes(page, 2)).to_have_text(["1"])
    assert session.state.net[0].weights.tolist() == [[1, -2], [1.125, 3]]

    button(page, "Step through").click()
    expect(nodes(page, 1)).to_have_text(["?", "?"])
    button(page, "Next layer").click()
    expect(nodes(page, 1)).to_have_text(["1", "1"])
    expect(nodes(page, 2)).to_have_text(["?"])


def test_by_keyboard_alone(page, show):
    session = show(grid=(2, 2), outputs=2)
    start = session.state.net

    def tab_to(name, *keys):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent").startswith(name):
                break
        else:
            pytest.fail(f"Tab never reaches {name}")
        for key in keys:
            page.keyboard.press(key)

    tab_to("Input 0", "ArrowDown", "ArrowRight", "Space")
    tab_to("Wanted 0", "Enter")
    tab_to("Add example", "Enter")
    tab_to("Network", "PageDown", "ArrowDown", "ArrowDown", "ArrowRight", "-", "-", "+", "-")
    tab_to("Step through", "Enter")
    expect(button(page, "Next layer")).to_be_focused()
    assert (session.state.inputs.tolist(), session.state.targets.tolist()) == ([[-1, -1, -1, 1]], [[1, -1]])
    assert np.array_equal(jann.reader(session.state.net), jann.reader(threshold.nudge(start, 1, 2, 1, by=-0.25)))


def test_redesigning_and_learning_one_example(page, show):
    session = show()
    for name, value in (("Rows", 3), ("Hidden layers", 2), ("Width", 6)):
        enter(page, name, value)
    button(page, "binary signals").click()
    enter(page, "Width", 99999)
    expect(page.locator(".jann-status")).to_contain_text("at most 4,096")
    expect(page.get_by_role("spinbutton", name="Width")).to_have_value("6")
    assert (session.state.net.sizes, threshold.signals_of(session.state.net)) == ((15, 6, 6, 3), "binary")
    button(page, "Undo").click()
    button(page, "Wanted 2").click()
    for _ in range(25):
        button(page, "Learn").click()
    expect(nodes(page, 3)).to_have_text(["\N{MINUS SIGN}1", "\N{MINUS SIGN}1", "1"])


def test_the_theme_follows_the_page(page, show):
    show()
    for scheme, lightness in (("light", 1), ("dark", 0.22)):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".jann")).to_have_css("background-color", f"oklch({lightness} 0 0)")


def test_a_large_network_with_a_name_that_looks_like_markup(page, show):
    def activation(z):
        return z

    activation.__name__ = "<img src=x>"
    show(jann.create(784, 128, 10, hidden=activation, key=0))
    expect(page.locator(".jann-facts")).to_contain_text("After <img src=x>")
    expect(page.locator("[data-weight]")).to_have_count(600)
    expect(page.locator("img")).to_have_count(0)


def test_save_downloads_the_edited_network(page, show):
    net = threshold.create(2, 2, 1, key=0)
    show(net)
    button(page, "Increase weight").click()
    with page.expect_download() as download:
        button(page, "Save").click()
    assert download.value.suggested_filename == "network.safetensors"
    saved = jann.load(download.value.path())
    assert repr(saved) == repr(net) and np.array_equal(jann.reader(saved), jann.reader(jann.nudge(net, 0, 0, 0)))

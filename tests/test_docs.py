import doctest
import re
from pathlib import Path

import jax
import pytest

import jann

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "example"}
    with jax.numpy_rank_promotion("allow"):
        for block in blocks(page):
            exec(compile(block, page.name, "exec"), names)
    assert "jann" in page.read_text() and len(names) > 2


@pytest.mark.parametrize("module", [jann.core.creation, jann.strategies], ids=lambda module: module.__name__)
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    links = [link for link in re.findall(r"\]\(([^)#]+)[^)]*\)", prose) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_reference_has_every_public_name():
    reference = (ROOT / "docs/api.md").read_text()
    modules = jann, jann.strategies, jann.envs, jann.metrics, jann.threshold, jann.export, jann.plot, jann.sklearn
    assert [name for module in modules for name in module.__all__ if not re.search(rf"\b{name}\b", reference)] == []

"""The examples in the README and the manual run, their links resolve, and the reference is complete."""

import importlib
import importlib.util
import pkgutil
import re
import runpy
import textwrap
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from pytest_qomino._core import limits
from tests.pages import new_python, parsed, run_docstring, run_page

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
TABLES = runpy.run_path(str(ROOT / ".ci" / "tables.py"))
PACKAGES = ["pytest_qomino", "qtcs", "isingcore"]
MODULES = [f"{name}.{module.name}" for name in PACKAGES for module in pkgutil.iter_modules([ROOT / name])]
PUBLIC_MODULES = PACKAGES + [name for name in MODULES if not re.search(r"\.(_|internal)", name)]
PUBLIC_NAMES = [
    (module, name) for module in PUBLIC_MODULES for name in importlib.import_module(module).__all__
]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def anchors(page):
    """Return the names that GitHub gives to a page's headings."""
    tokens = parsed(page)
    headings = [tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open"]
    names = []
    for heading in headings:
        text = "".join(child.content for child in heading.children)
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        names += [name, f"{name}-{names.count(name)}"] if name in names else [name]
    return names


def broken_links(page):
    children = [child for token in parsed(page) for child in token.children or ()]
    links = [link for child in children if (link := child.attrs.get("href") or child.attrs.get("src"))]
    broken = []
    for link in links:
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        has_anchor = url.fragment and target.suffix == ".md"
        if not url.scheme and (not target.exists() or (has_anchor and url.fragment not in anchors(target))):
            broken.append(link)
    return broken


@each_page
def test_examples_run(page, tmp_path):
    run_page(page, tmp_path)


@each_page
def test_links_resolve(page):
    assert broken_links(page) == []


@pytest.fixture(scope="module")
def python():
    with new_python() as process:
        yield process


@pytest.mark.parametrize(("module", "name"), PUBLIC_NAMES)
def test_the_docstring_has_an_example_that_runs(module, name, python, tmp_path):
    assert python.submit(run_docstring, module, name, tmp_path).result() == ""


@pytest.mark.parametrize(
    ("docstring", "error"), [("No example.", "has no example"), (">>> 1 + 1\n3", "Expected:\n    3")]
)
def test_a_wrong_docstring_is_caught(docstring, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parsed, "__doc__", docstring)
    assert error in run_docstring("tests.pages", "parsed", tmp_path)


@pytest.mark.parametrize("page", TABLES["PAGES"], ids=lambda page: page.name)
def test_the_tables_are_those_of_the_code(page):
    text = page.read_text(encoding="utf-8")
    assert TABLES["updated"](text) == text, "Run python .ci/tables.py"


def test_the_reference_has_every_table_and_public_module():
    text = "".join(page.read_text(encoding="utf-8") for page in TABLES["PAGES"])
    assert sorted(block[2] for block in TABLES["BLOCK"].finditer(text)) == sorted(
        [*TABLES["TABLES"], *PUBLIC_MODULES]
    )


def test_every_limit_has_its_sentence():
    sentences = " ".join(text for rows in TABLES["ROWS"].values() for text in rows.values())
    assert set(re.findall(r"{(\w+)}", sentences)) == {name for name in vars(limits) if name.isupper()}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```console\n$ echo a; echo b\nb\na\n```", "did not print"),
        ("```console\n$ echo one two\none\n```", "did not print"),
        ("```console\n$ qtcs --no-such-flag\n```", "exited with 2"),
        ("```console\n$ true  # fails\n```", "exited with 0"),
        ("```python\nx = 1\n```\n```python\nassert x == 2, f'x is {x}'\n```", "x is 1"),
    ],
)
def test_a_wrong_example_is_caught(text, error, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises((AssertionError, pytest.fail.Exception), match=error):
        run_page(tmp_path / "page.md", tmp_path)


def test_a_broken_link_is_caught(tmp_path):
    text = """
        # The `first` title
        [a](page.md#the-first-title) [b](#second) ![c](gone.png) [d](https://example.org) `[e](code.md)`
    """
    (tmp_path / "page.md").write_text(textwrap.dedent(text))
    assert broken_links(tmp_path / "page.md") == ["#second", "gone.png"]

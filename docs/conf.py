"""The manual as a site: `sphinx-build -W -c docs . build/site`, at the top of a checkout.

The pages are plain Markdown, so that they read well in the repository. What only Sphinx understands is added
here, as each page is read.
"""

import importlib
import importlib.metadata
import inspect
import re
import shutil
from pathlib import Path
from types import ModuleType

project = "pytest-qomino"
release = importlib.metadata.version(project)

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/**.md", "slim/README.md", "example_projects/*/README.md"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
smartquotes_action = "D"  # Dashes only. Quotes stay straight, since they stand for strings.

default_role = "code"
add_module_names = False
autodoc_typehints = "none"  # They are unions of private protocols. The docstrings say what each takes.
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]

CONTENTS = Path(__file__).with_name("README.md")
FILE_BLOCK = re.compile(r'^```(\w+) title="(.+)"$', re.MULTILINE)
PUBLIC_NAMES = re.compile(
    r"<!-- from the code: ((?:pytest_qomino|qtcs|isingcore)\S*) -->.*?<!-- end -->", re.S
)
OPTIONS = re.compile(r"<!-- from the code: (?:settings|flags|ini keys) -->.*?<!-- end -->", re.S)


def navigation() -> str:
    """Return a part of the sidebar for each heading of docs/README.md, with the links below it."""
    trees = ["```{toctree}\n:hidden:\nContents <docs/README>\n```"]
    for part in CONTENTS.read_text(encoding="utf-8").split("\n## ")[1:]:
        caption = part.partition("\n")[0]
        links = re.findall(r"\[(.+?)\]\((.+?)\.md\)", part)
        entries = "".join(f"{text.replace('`', '')} <docs/{page}>\n" for text, page in links)
        trees.append(f"```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}```")
    return "\n\n" + "\n\n".join(trees)


def is_private(base: type, module: ModuleType) -> bool:
    return base.__module__.startswith(module.__name__) and base.__name__ not in module.__all__


def docstrings(match: re.Match[str]) -> str:
    module = importlib.import_module(match[1])
    lines = ["```{eval-rst}", f".. currentmodule:: {module.__name__}"]
    for name in module.__all__:
        value = getattr(module, name)
        if not inspect.isclass(value):
            lines += ["", f".. autofunction:: {name}"]
            continue
        # The members of a private base class count as the class's own, up to a public or a foreign one.
        stops = [base.__name__ for base in value.__mro__[1:] if not is_private(base, module)]
        lines += ["", f".. autoclass:: {name}", "   :members:", f"   :inherited-members: {','.join(stops)}"]
        if not value.__module__.startswith(module.__name__):
            lines.append("   :no-index:")  # It has its entry in the package that defines it.
    return "\n".join([*lines, "```"])


def entries(match: re.Match[str]) -> str:
    """Turn each row of a table of settings or flags into an entry, which the search puts first."""
    blocks = []
    for name, default, meaning in re.findall(r"^\| `(.+?)` \|(?: (.*?) \|)? (.+) \|$", match[0], re.M):
        directive = "option" if name.startswith("--") else "confval"
        by_default = f" The default is {default}." if default else ""
        blocks.append(f"```{{{directive}}} {name}\n{meaning}{by_default}\n```")
    return "\n\n".join(blocks)


def prepare_page(app, name: str, source: list[str]) -> None:
    text = FILE_BLOCK.sub(r"```{code-block} \1\n:caption: \2", source[0])
    text = OPTIONS.sub(entries, PUBLIC_NAMES.sub(docstrings, text))
    source[0] = text + (navigation() if name == root_doc else "")


def prepare_docstring(app, what, name, value, options, lines: list[str]) -> None:
    """Escape what reStructuredText would misread: a plural such as `Qubit`s, and the bars of a ket."""
    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            line = re.sub(r"(?<=\w`)(?=s\b)", r"\\ ", line)
            lines[index] = re.sub(r"(?<= )\|(?=\w)", r"\\|", line)


def write_front_page(app, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app) -> None:
    app.connect("source-read", prepare_page)
    app.connect("autodoc-process-docstring", prepare_docstring)
    app.connect("build-finished", write_front_page)

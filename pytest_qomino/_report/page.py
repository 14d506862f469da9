"""The report as one HTML file that loads nothing else."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template
from typing import Any

from pytest_qomino._report import plain


def render_page(document: dict[str, Any]) -> str:
    """Return the page. Users' text enters as JSON, and the script puts it only into text nodes."""
    style = "\n".join([_asset("page.css"), *_views(".css")])
    helpers = [_asset(name) for name in ("elements.js", "parts.js", "list.js")]
    views = ["{\n" + view + "}" for view in _views(".js")]  # Each in a block, so that its names are its own.
    script = "\n".join([*helpers, *views, _asset("page.js")])
    data = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        project=html.escape(document["project"]),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),
        headline=html.escape(plain.headline(document)),
        totals=html.escape(plain.totals(document)),
        warnings="".join(f'<p class="warning">{html.escape(text)}</p>' for text in document["warnings"]),
        plain_summary=html.escape(plain.summary(document)),
    )


def _asset(name: str) -> str:
    return resources.files("pytest_qomino._report").joinpath("assets", name).read_text(encoding="utf-8")


def _views(suffix: str) -> list[str]:
    """Every file in `views/` joins the page."""
    files = sorted(resources.files("pytest_qomino._report").joinpath("views").iterdir(), key=str)
    return [file.read_text(encoding="utf-8") for file in files if file.name.endswith(suffix)]

"""How another part of the plugin adds a key to the report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest


@dataclass(frozen=True)
class ReportKey:
    """A key of the JSON, which the page's views read too.

    Attributes:
        value: Given the document so far, returns JSON values. It is called after every `sessionfinish`
            hook that is not `trylast`.
        warnings: Given a value that is not None, returns what a reader must not miss. That stands at the top
            of the page, even where scripts are blocked.
    """

    name: str
    value: Callable[[dict[str, Any]], Any]
    warnings: Callable[[Any], list[str]] = lambda value: []


KEYS = pytest.StashKey[list[ReportKey]]()


def add_to_report(config: pytest.Config, key: ReportKey) -> None:
    """Add `key` to this run's report, if it writes one. Under xdist, call this in the controller."""
    config.stash.setdefault(KEYS, []).append(key)

"""The settings that the markers `noisy` and `ideal` give to a test."""

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.settings import IDEAL, overridden, parse_settings
from pytest_qomino._plugin.options import DEFAULT_NOISY_BACKEND, MARKERS

_MOVED_BY_THE_COMMAND_LINE = ("backend", "seed")


def settings_of(node: Any, ini: Mapping[str, object], flags: Mapping[str, object]) -> dict[str, Any]:
    """Return a marked node's settings: the ini file's, the flags', then the markers' from outside in."""
    # Within a node, pytest lists a class's markers after its bases', and a parameter's after the function's.
    markers = [
        marker for parent in node.listchain() for marker in parent.own_markers if marker.name in MARKERS
    ]
    values = overridden(ini, flags)
    if values.get("backend", IDEAL) == IDEAL:
        values["backend"] = DEFAULT_NOISY_BACKEND
    for marker in markers:
        values = overridden(values, _arguments(marker))
    values |= {name: flags[name] for name in _MOVED_BY_THE_COMMAND_LINE if name in flags}
    return values | {"backend": IDEAL} if markers[-1].name == "ideal" else values


def _arguments(marker: pytest.Mark) -> dict[str, Any]:
    place, given = f"@pytest.mark.{marker.name}", dict(marker.kwargs)
    if marker.name == "ideal" and (marker.args or "backend" in given):
        raise UsageError(f"{place} takes no backend. Use @pytest.mark.noisy for that.")
    if len(marker.args) > 1 or (marker.args and "backend" in given):
        raise UsageError(
            f"{place} got the arguments {shown(marker.args)}. Give one backend, and other settings by name."
        )
    if marker.args:
        given["backend"] = marker.args[0]
    return parse_settings(given, place)

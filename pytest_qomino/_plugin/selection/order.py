"""Run likely failures first, without making any fixture be set up more often."""

import itertools
from collections.abc import Callable
from typing import Any

import pytest

from pytest_qomino._plugin import pytest_internals

# Plugins that these marks belong to have put the tests in an order that they need.
_ORDER_MARKS = frozenset({"order", "run", "dependency", "depends", "incremental"})


def likely_failures_first(items: list[pytest.Item], risk: Callable[[pytest.Item], Any]) -> list[pytest.Item]:
    """Sort folders, files, classes and tests within their parents, each by its lowest `risk`."""
    risks = {item: risk(item) for item in items}
    if len(set(risks.values())) <= 1:
        return items
    if any(mark.name in _ORDER_MARKS for item in items for mark in item.iter_markers()):
        return items
    chains = {item: item.listchain() for item in items}
    depths = {item: _depth_of_shared_parameter(item, chains[item]) for item in items}

    def arrange(group: list[pytest.Item], depth: int) -> list[pytest.Item]:
        """Order the children of one node, which is at `depth` - 1 in each chain of `group`."""
        if len(group) == 1 or depth >= min(len(chains[item]) for item in group):
            return group
        runs = [(node, list(run)) for node, run in itertools.groupby(group, lambda item: chains[item][depth])]
        if min(depths[item] for item in group) < depth or len(dict(runs)) < len(runs):
            return group  # pytest has grouped these by a fixture's parameter, or a plugin has mixed them.
        runs.sort(key=lambda run: min(risks[item] for item in run[1]))
        return [item for _, run in runs for item in arrange(run, depth + 1)]

    return arrange(items, 1)


def _depth_of_shared_parameter(item: pytest.Item, chain: list[Any]) -> int:
    """Return the depth of the widest node within which a parameter of this test is shared."""
    scopes = pytest_internals.parameter_scopes(item)
    if "session" in scopes or "package" in scopes:
        return 0
    for scope, kind in (("module", pytest.Module), ("class", pytest.Class)):
        if scope in scopes:
            return next((depth for depth, node in enumerate(chain) if isinstance(node, kind)), len(chain))
    return len(chain)

"""All that we read from pytest's private attributes."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any


def flags(config: Any) -> Iterator[tuple[str, str, str, Any]]:
    """Yield the group, the longest name, the attribute of ``config.option`` and the default of each flag."""
    for group in (*config._parser._groups, config._parser._anonymous):
        for option in group.options:
            yield group.name, max(option.names(), key=len), option.dest, option.attrs().get("default")


def flag_actions(config: Any) -> list[argparse.Action]:
    """Return what argparse knows of each flag."""
    parser = getattr(config._parser, "optparser", None) or config._parser._getparser()
    return [action for action in parser._actions if action.option_strings]


def ini_keys_set(config: Any) -> set[str]:
    """Return the known ini keys that the file or ``-o`` sets."""
    names = set(config._inicfg if hasattr(config, "_inicfg") else config.inicfg)
    names.update(override.partition("=")[0] for override in config.option.override_ini or ())
    return names & {*config._parser._inidict, *getattr(config._parser, "_ini_aliases", ())}


def parameter_scopes(item: Any) -> set[str]:
    """Return the scopes of a test's parameters."""
    return {scope.value for scope in getattr(getattr(item, "callspec", None), "_arg2scope", {}).values()}


def fixture_names(item: Any) -> set[str]:
    """Return a test's fixtures. Unlike the item's own list, it has those asked for as the test ran."""
    return set(getattr(getattr(item, "_request", None) or item, "fixturenames", ()))


def fixture_packages(item: Any) -> set[str]:
    """Return the top-level packages that define a test's fixtures."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    asked_for = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
    return {str(f.func.__module__).partition(".")[0] for group in (*definitions, asked_for) for f in group}


def split_tear_downs(session: Any, between: Callable[[Any, Any], Any]) -> None:
    """Tear down each test's own fixtures first, then call `between`, and then tear down the shared ones.

    `between` takes the test and the one that pytest plans to run next. It returns the one that does. It is
    asked again after those tear-downs, which may change its answer.
    """
    state = session._setupstate
    tear_down_for = state.teardown_exact

    def tear_down_shared(item: Any, planned: Any) -> None:
        __tracebackhide__ = True
        following = between(item, planned)
        try:
            tear_down_for(following)
        finally:
            if between(item, planned) is not following:
                tear_down_shared(item, planned)

    def teardown_exact(nextitem: Any) -> None:
        __tracebackhide__ = True
        item: Any = next(reversed(state.stack), None)
        if item is nextitem or not hasattr(item, "runtest"):
            tear_down_for(nextitem)
            return
        try:
            tear_down_for(item.parent)
        finally:
            tear_down_shared(item, nextitem)

    state.teardown_exact = teardown_exact

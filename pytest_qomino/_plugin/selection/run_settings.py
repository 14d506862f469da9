"""The flags and ini keys that can change a test's outcome: all but those known only to choose or report."""

import re
from collections.abc import Callable, Container
from types import FrameType
from typing import Any

import pytest

from pytest_qomino._core.settings import flag
from pytest_qomino._plugin import options, pytest_internals
from pytest_qomino._selection.context import COLLECTION
from pytest_qomino._selection.unmocked import sys

_HARMLESS_GROUPS = frozenset({"terminal reporting", "xdist", "cov", "split", "jsonreport", "reportlog"})
_HARMLESS_FLAGS = re.compile(
    """
    keyword|markexpr|deselect|ignore|ignore_glob|pyargs|file_or_dir|keepduplicates|collect_in_virtualenv
    |lf|failedfirst|newfirst|last_failed_no_failures|stepwise.*|maxfail|continue_on_collection_errors
    |collectonly|setup(only|plan|show)|cacheclear|cacheshow|markers|show_?fixtures.*|trace|usepdb.*|debug
    |traceconfig|basetemp|rootdir|inifilename|override_ini|doctestreport|doctest_continue_on_failure
    |log_(cli_|file_)(date_)?format|log_file|log_file_mode|randomly_seed|hypothesis_show_statistics
    |qomino_(?!allow_hardware|max_hardware_shots|dry_run|update_snapshots).*
    """,
    re.VERBOSE,
)
_HARMLESS_INI_KEYS = re.compile(
    """
    addopts|cache_dir|console_output_style|testpaths|(junit|verbosity|truncation_limit)_.*
    |log_(cli_|file_)(date_)?format|log_file|log_file_mode|qomino_(?!max_hardware_shots).*
    """,
    re.VERBOSE,
)
_IN_CONFIG = pytest.Config.getoption.__globals__
_PLUGIN_VARIABLES = ("PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")


def harmless_settings(config: pytest.Config) -> dict[str, Any]:
    """Return the others that are set, under keys such as ``option:verbose``. The project may read them."""
    found = {
        f"option:{dest}": value
        for group, _, dest, default in pytest_internals.flags(config)
        if _is_harmless(group, dest) and (value := getattr(config.option, dest, default)) != default
    }
    names = filter(_HARMLESS_INI_KEYS.fullmatch, pytest_internals.ini_keys_set(config))
    found |= {f"ini:{name}": config.getini(name) for name in names}
    return {key: value for key, value in found.items() if ":qomino_" not in key}


def watch_settings(
    config: pytest.Config, listener: Callable[[str, FrameType], None], files: Container[object]
) -> None:
    """Report each read of a flag or an ini key by one of `files`, with the frame, until the run ends.

    pytest itself reads dozens for each test, so this makes no call for those.
    """
    base: Any = type(config.option)
    read_ini = config.getini

    class WatchedFlags(base):
        def __getattribute__(self, name: str) -> Any:
            frame = sys._getframe(1)
            while frame.f_globals is _IN_CONFIG and frame.f_back:
                frame = frame.f_back
            if frame.f_globals.get("__file__") in files:
                listener(f"option:{name}", frame)
            return object.__getattribute__(self, name)

        def __reduce__(self) -> Any:
            return base, (), vars(self)

    def getini(name: str) -> Any:
        if _HARMLESS_INI_KEYS.fullmatch(name):  # The others count for every test.
            frame = sys._getframe(1)
            while frame.f_globals is _IN_CONFIG and frame.f_back:
                frame = frame.f_back
            listener(f"ini:{name}", frame)
        return read_ini(name)

    patch = pytest.MonkeyPatch()
    patch.setattr(config.option, "__class__", WatchedFlags)
    patch.setitem(vars(config), "getini", getini)
    config.add_cleanup(patch.undo)


def run_settings(config: pytest.Config, environment: dict[str, str]) -> dict[str, Any]:
    """Return those that are set, under keys such as ``option:--slow`` and ``ini:xfail_strict``."""
    found: dict[str, Any] = {f"option:{flag(k)}": str(v) for k, v in options.flag_settings(config).items()}
    found |= {f"ini:qomino_{name}": str(value) for name, value in options.ini_settings(config).items()}
    found |= {f"env:{name}": environment[name] for name in _PLUGIN_VARIABLES if name in environment}
    for group, name, dest, default in pytest_internals.flags(config):
        value = getattr(config.option, dest, None)
        if not _is_harmless(group, dest):
            found[f"option:{name}"] = None if value in (default, [], "") else value
    # pytest-randomly replaces its default with a new seed in each run.
    if (seed := getattr(config.known_args_namespace, "randomly_seed", "default")) != "default":
        found["option:--randomly-seed"] = seed
    for name in pytest_internals.ini_keys_set(config):
        if not _HARMLESS_INI_KEYS.fullmatch(name):
            found[f"{COLLECTION if name == 'markers' else 'ini:'}{name}"] = config.getini(name)
    return {key: value for key, value in found.items() if value is not None}


def _is_harmless(group: str, dest: str) -> bool:
    return group in _HARMLESS_GROUPS or bool(_HARMLESS_FLAGS.fullmatch(dest))

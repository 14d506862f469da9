"""The flags and ini keys that can change a test's outcome."""

import re
from typing import Any

import pytest

from pytest_qomino._core.settings import flag
from pytest_qomino._plugin import options, pytest_internals

# Groups of flags that choose, distribute or report tests. The exceptions can change a test's outcome.
_HARMLESS_GROUPS = frozenset(
    {"general", "terminal reporting", "collect", "debugconfig", "logging", "pytest-warnings", "qomino"}
    | {"xdist", "cov", "randomly", "split", "jsonreport", "reportlog", "testmon"}
)
_EXCEPTIONS = frozenset(
    {"runxfail", "strict", "strict_markers", "noconftest", "importmode", "assertmode", "log_level"}
    | {"doctestmodules", "doctestglob", "logger_disable", "pythonwarnings"}
)
_HARMLESS_INI_KEYS = re.compile(
    r"addopts|cache_dir|console_output_style|markers|testpaths|(junit|qomino|verbosity)_|log_(cli|file)"
)


def run_settings(config: pytest.Config) -> dict[str, Any]:
    """Return those that are set, under keys such as ``option:--slow`` and ``ini:xfail_strict``."""
    found: dict[str, Any] = {f"option:{flag(k)}": str(v) for k, v in options.flag_settings(config).items()}
    found |= {f"ini:qomino_{name}": str(value) for name, value in options.ini_settings(config).items()}
    for group, name, dest, default in pytest_internals.flags(config):
        value = getattr(config.option, dest, None)
        if (group not in _HARMLESS_GROUPS or dest in _EXCEPTIONS) and value not in (default, None, [], ""):
            found[f"option:{name}"] = value
    names = (name for name in pytest_internals.ini_keys_set(config) if not _HARMLESS_INI_KEYS.match(name))
    return found | {f"ini:{name}": config.getini(name) for name in names}

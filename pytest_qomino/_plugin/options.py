"""Flags and ini keys."""

import importlib.util
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core import settings
from pytest_qomino._core.errors import UsageError

DEFAULT_MAX_HARDWARE_SHOTS = 100_000
MARKERS = ("noisy", "ideal")
DEFAULT_NOISY_BACKEND = "fake_cairo"

# The native TOML table insists on a key's declared type, and only from pytest 9.2 may that be a union.
_INI_TYPE: Any = str | bool | int | float if pytest.version_tuple[:2] >= (9, 2) else None


def add_options(parser: pytest.Parser) -> None:
    """Give every setting a flag and an ini key, and add the options that belong to a run as a whole."""
    group = parser.getgroup("qomino", "quantum circuit checks and test selection")
    texts = {name: settings.help_text(name) for name in settings.NAMES}
    texts["max_hardware_shots"] = (
        f"The cap on the run's shots on real devices (default: {DEFAULT_MAX_HARDWARE_SHOTS})."
    )
    for name, text in texts.items():
        group.addoption(settings.flag(name), metavar=name.rpartition("_")[2].upper(), help=text)
        parser.addini(f"qomino_{name}", text, type=_INI_TYPE, default=None)
    group.addoption("--qomino-allow-hardware", action="store_true", help="Let checks run on real devices.")
    group.addoption(
        "--qomino-report",
        metavar="FILE",
        action="append",
        help="Write the checks and the selection to FILE: a page (.html) or data (.json). Repeat for both.",
    )


def flag_settings(config: pytest.Config) -> dict[str, Any]:
    """Return the settings on the command line."""
    return _parsed({name: config.getoption(f"qomino_{name}") for name in settings.NAMES}, "the command line")


def ini_settings(config: pytest.Config) -> dict[str, Any]:
    """Return the settings in the configuration file."""
    return _parsed({name: _ini(config, f"qomino_{name}") for name in settings.NAMES}, "the ini file")


def run_settings(config: pytest.Config) -> dict[str, str]:
    """Return, as text, the settings that the command line and the configuration file give to the run."""
    flags = {settings.flag(name): str(value) for name, value in flag_settings(config).items()}
    return flags | {f"qomino_{name}": str(value) for name, value in ini_settings(config).items()}


def max_hardware_shots(config: pytest.Config) -> int:
    """Return the cap on the run's shots on real devices."""
    given = config.getoption("qomino_max_hardware_shots")
    if given is None:  # An empty flag, as from an unset variable, must not fall back to a higher cap.
        given = _ini(config, "qomino_max_hardware_shots")
    if given is None:
        return DEFAULT_MAX_HARDWARE_SHOTS
    if not given.strip().isdecimal():
        raise pytest.UsageError(f"max_hardware_shots={given!r} is not allowed. Give a whole number from 0.")
    return int(given)


def _ini(config: pytest.Config, key: str) -> str | None:
    try:
        value = config.getini(key)
    except TypeError as error:
        raise pytest.UsageError(f"{error}. Put the value in quotes.") from None
    return None if value in (None, "") else str(value)


def _parsed(given: dict[str, Any], place: str) -> dict[str, Any]:
    try:
        values = settings.parse_settings(given, place)
        _refuse_unknown_backend(values.get("backend", settings.IDEAL))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    return values


def _refuse_unknown_backend(name: str) -> None:
    """Stop a run with a typo once, not in every test. A name with a folder spares seconds of imports."""
    if name == settings.IDEAL or not (runtime := importlib.util.find_spec("qiskit_ibm_runtime")):
        return
    folders = Path(str(runtime.origin)).parent.glob("fake_provider/backends/*")
    if name not in (f"fake_{folder.name}" for folder in folders):
        from pytest_qomino._devices.fakes import fake_backend

        fake_backend(name)

"""Flags and ini keys."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core import settings
from pytest_qomino._core.errors import UsageError

DEFAULT_MAX_HARDWARE_SHOTS = 100_000
MARKERS = ("noisy", "ideal")
FIXTURES = frozenset({"qomino_assert", "qomino_sampler", "qomino_estimator", "qomino_backend"})
DEFAULT_NOISY_BACKEND = "fake_cairo"

# The native TOML table insists on a key's declared type, and only from pytest 9.2 may that be a union.
_INI_TYPE: Any = str | bool | int | float if pytest.version_tuple[:2] >= (9, 2) else None

_FILES: dict[str, Any] = {"metavar": "FILE", "nargs": "+", "action": "extend"}
_RUN_FLAGS: dict[str, tuple[dict[str, Any], str]] = {
    "allow_hardware": ({"action": "store_true"}, "Let checks and primitives run on real devices."),
    "dry_run": ({"action": "store_true"}, "Send nothing, and say what the checks would take on hardware."),
    "report": (
        {"metavar": "FILE", "action": "append"},
        "Write the checks and the selection to FILE: a page (.html) or data (.json). Repeat for both.",
    ),
    "update_snapshots": (
        {"action": "store_true"},
        "Store the circuit of each Snapshot check, and remove the snapshots that are sure to be unused.",
    ),
    "locate": ({"action": "store_true"}, "Name the lines of source behind a bug, ranked over the run."),
    "reseed": (
        {"metavar": "N"},
        "Run each test that drew shots again under N other seeds, and list those that pass by luck.",
    ),
    "replay_seed": ({"metavar": "SEED"}, "Draw the tests' shots as --qomino-reseed did under this seed."),
    "record": ({"action": "store_true"}, "Store each test's duration, outcome, coverage and inputs."),
    "select": (
        {"choices": ("affected", "qaoa", "cim", "greedy", "exact")},
        "Run the tests that may have changed ('affected') and, with any other method, the cheapest "
        "subset of the rest that keeps the coverage, each past fault and each caught mutant. Records too.",
    ),
    "budget": (
        {"metavar": "BUDGET"},
        "Cap the selection at a share of the recorded duration (25%%) or at a time (90s, 5m).",
    ),
    "explain": ({"action": "store_true"}, "Say why each test would or would not run, and run none."),
    "history": ({"metavar": "FILE"}, "The history file. Default: .qomino/history.sqlite in the rootdir."),
    "merge": (_FILES, "Merge these histories into the history, and exit."),
    "import_junit": (_FILES, "Add the failures in these JUnit XML files as past faults, and exit."),
    "mutate": (
        {"action": "store_true"},
        "After the tests, change in turn each call that builds a circuit, and list what no test notices.",
    ),
    "mutate_only": ({"metavar": "PATH", "action": "append"}, "Mutate only this file or folder. May repeat."),
    "mutate_changed": ({"metavar": "REF"}, "Mutate only the lines that changed since this git revision."),
    "mutant": ({"metavar": "ID"}, "Run this one mutant again, and say what becomes of it."),
    "min_score": ({"metavar": "PERCENT"}, "Mutate, and fail if the tests catch less of the mutants."),
}
RUN_FLAG_NAMES = tuple(f"qomino_{name}" for name in _RUN_FLAGS)
_RUN_INI_KEYS: dict[str, tuple[Any, str]] = {
    "history": (None, "The history file, relative to the rootdir."),
    "ignore": ("linelist", "Inputs whose changes select no test, such as env:BUILD_ID or file:logs/*."),
    "watch": ("linelist", "Inputs whose changes select every test, such as file:native/*.c or env:OMP_*."),
}


def add_options(parser: pytest.Parser) -> None:
    """Give every setting a flag and an ini key, and add the options that belong to a run as a whole."""
    group = parser.getgroup("qomino", "quantum circuit checks and test selection")

    def add_flag(name: str, **keywords: Any) -> None:
        # Without `dest`, pytest compares each new flag with all that it has.
        group.addoption(settings.flag(name), dest=f"qomino_{name}", **keywords)

    texts = {name: settings.help_text(name) for name in settings.NAMES}
    texts["max_hardware_shots"] = (
        f"The cap on the run's shots on real devices (default: {DEFAULT_MAX_HARDWARE_SHOTS})."
    )
    for name, text in texts.items():
        add_flag(name, metavar=name.rpartition("_")[2].upper(), help=text)
        parser.addini(f"qomino_{name}", text, type=_INI_TYPE, default=None)
    for name, (keywords, text) in _RUN_FLAGS.items():
        add_flag(name, help=text, **keywords)
    for name, (kind, text) in _RUN_INI_KEYS.items():
        parser.addini(f"qomino_{name}", text, type=kind)


def asks_for_history(flags: Any) -> bool:
    """Tell whether the run records or selects."""
    return _has_any(flags, "record", "select", "budget", "explain") or asks_for_mutants(flags)


def asks_for_mutants(flags: Any) -> bool:
    return _has_any(flags, "mutate", "mutate_only", "mutate_changed", "mutant", "min_score")


def _has_any(flags: Any, *names: str) -> bool:
    return any(getattr(flags, f"qomino_{name}", None) not in (None, False) for name in names)


def flag_settings(config: pytest.Config) -> dict[str, Any]:
    """Return the settings on the command line."""
    given = {name: config.getoption(f"qomino_{name}") for name in settings.NAMES}
    return _parsed(given, "the command line", config.invocation_params.dir)


def ini_settings(config: pytest.Config) -> dict[str, Any]:
    """Return the settings in the configuration file."""
    given = {name: _ini(config, f"qomino_{name}") for name in settings.NAMES}
    return _parsed(given, "the ini file", config.inipath.parent if config.inipath else config.rootpath)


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


def read_ini(config: pytest.Config, key: str) -> Any:
    """Return the value of one of our ini keys."""
    try:
        return config.getini(key)
    except TypeError as error:  # pytest's native TOML table insists on the declared type.
        raise pytest.UsageError(f"{error}. Put the value in quotes.") from None


def _ini(config: pytest.Config, key: str) -> str | None:
    return None if (value := read_ini(config, key)) in (None, "") else str(value)


def _parsed(given: dict[str, Any], place: str, folder: Path) -> dict[str, Any]:
    try:
        values = settings.parse_settings(given, place)
        if "backend" in values:
            values["backend"] = ",".join(
                _known(name, folder) for name in settings.devices_of(values["backend"])
            )
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    return values


def _known(backend: str, folder: Path) -> str:
    """Return a device's name, or the whole path of its calibration, since a test may change the folder."""
    if not settings.is_path(backend):
        _refuse_unknown_backend(backend)
        return backend
    path = os.path.abspath(folder / os.path.expanduser(backend))
    if not os.path.isfile(path):
        raise UsageError(f"backend={backend!r} is taken for a calibration's file, but there is no {path}.")
    if "," in path:
        raise UsageError(
            f"{path} holds a comma, which parts devices here. Move it, or give a marker its Path."
        )
    return path


def _refuse_unknown_backend(name: str) -> None:
    """Stop a run with a typo once, not in every test. A name with a folder spares seconds of imports."""
    if name == settings.IDEAL:
        return
    runtime = importlib.util.find_spec("qiskit_ibm_runtime")
    folders = Path(str(runtime.origin)).parent.glob("fake_provider/backends/*") if runtime else ()
    if name not in (f"fake_{folder.name}" for folder in folders):
        from pytest_qomino._devices.providers.fakes import refuse_unknown_fake

        refuse_unknown_fake(name)

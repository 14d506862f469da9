"""The command that repeats a failure."""

import glob
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import pytest

from pytest_qomino._core.settings import devices_of, flag, is_path
from pytest_qomino._plugin.typed_flags import TypedFlag, typed_flags

# A flag is carried over unless it is known to choose, distribute or report tests. Our settings come by value.
_DROPPED_GROUPS = frozenset(
    {"general", "terminal reporting", "collect", "debugconfig", "logging", "qomino"}
    | {"xdist", "cov", "split", "shard", "testmon", "jsonreport", "reportlog"}
)
_KEPT = frozenset(
    {"markexpr", "runxfail", "strict", "strict_config", "strict_markers", "log_level", "logger_disable"}
    | {"confcutdir", "noconftest", "importmode", "doctestmodules", "doctestglob", "assertmode"}
    | {"inifilename", "rootdir", "plugins", "disable_plugin_autoload", "override_ini", "qomino_locate"}
)
# pytest 8 has the first two in the group of warnings.
_DROPPED = frozenset(
    {"maxfail", "continue_on_collection_errors", "randomly_seed", "hypothesis_show_statistics"}
)
_OWN_NAMES = (("qomino",), ("pytest_qomino._plugin",))
_SECRET = re.compile(r"(token|passw(or)?d|secret|credentials?|api.?key|auth)$", re.IGNORECASE)
_INI_FILES = (
    "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg",
)  # fmt: skip
_CARRIED = pytest.StashKey[list[TypedFlag]]()


def replay_command(
    config: pytest.Config, path: Path, names: list[str], settings: Mapping[str, object]
) -> str:
    """Return a command that runs the test `names` of the file `path` alone, from where this run started."""
    if _CARRIED not in config.stash:
        config.stash[_CARRIED] = list(_carried_flags(config))
    words = [*_program(config, path), "::".join([_relative(config, path), *names])]
    words += _other_conftests(config, path)
    for name, value in settings.items():
        words += _backend_flag(config, str(value)) if name == "backend" else [flag(name), str(value)]
    if (seed := config.getoption("randomly_seed", None)) is not None:
        words += ["--randomly-seed", str(seed)]
    words += [word for typed in config.stash[_CARRIED] for word in typed.words()]
    words += _same_ini_file(config, path)
    if (cap := config.getoption("qomino_max_hardware_shots")) is not None:
        words += ["--qomino-max-hardware-shots", cap]
    if config.getoption("qomino_allow_hardware"):
        words.append("--qomino-allow-hardware")
    return shlex.join(words)


def names_of(node: pytest.Item | pytest.Collector) -> list[str]:
    """A node id will not do: it is relative to the rootdir, and xdist may have added a group to it."""
    outer = pytest.Session | pytest.Directory | pytest.File
    return [link.name for link in node.listchain() if not isinstance(link, outer)]


def _carried_flags(config: pytest.Config) -> Iterator[TypedFlag]:
    """The ini file's `addopts` will apply again by themselves, but the environment may be another."""
    inherited = typed_flags(config, shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
    given = typed_flags(config, [str(word) for word in config.invocation_params.args])
    kept = _KEPT | ({"keyword"} & {typed.dest for typed in typed_flags(config, config.getini("addopts"))})
    loads_itself = not config.getoption("disable_plugin_autoload", False)
    for typed in (*(t for t in inherited if t not in given and not _switches_off(t)), *given):
        is_wanted = typed.dest in kept or not (typed.group in _DROPPED_GROUPS or typed.dest in _DROPPED)
        if is_wanted and not (typed.dest == "plugins" and typed.values in _OWN_NAMES and loads_itself):
            yield _without_secret(typed)


def _switches_off(typed: TypedFlag) -> bool:
    """Which plugins an environment has is its own matter."""
    return typed.dest == "plugins" and typed.values[0].startswith("no:")


def _without_secret(typed: TypedFlag) -> TypedFlag:
    """Logs and reports are shared more widely than a command line."""
    if typed.dest == "override_ini" and _SECRET.search(key := typed.values[0].partition("=")[0]):
        return typed._replace(values=(f"{key}=HIDDEN",))
    is_secret = _SECRET.search(typed.name) or _SECRET.search(typed.dest)
    return typed._replace(values=("HIDDEN",) * len(typed.values)) if is_secret else typed


def _program(config: pytest.Config, path: Path) -> list[str]:
    """`python -m` lets tests import from the working folder. So does pytest, for a test that lies in it."""
    folder = config.invocation_params.dir
    started = getattr(config, "workerinput", {}).get("mainargv", sys.argv)
    is_module = bool(started) and Path(started[0]).parts[-2:] == ("pytest", "__main__.py")
    is_added = path.parent == folder and config.getoption("importmode") != "importlib"
    if is_module and str(folder) in sys.path and not is_added:
        return ["python", "-m", "pytest"]
    return ["pytest"]


def _other_conftests(config: pytest.Config, path: Path) -> Iterator[str]:
    """A flag may come from the conftest file of another folder. Name that folder, and run nothing in it."""
    if all(typed.dest in _KEPT or typed.group == "pytest-warnings" for typed in config.stash[_CARRIED]):
        return
    for name, plugin in config.pluginmanager.list_name_plugin():
        file = Path(name)
        adds_flags = file.name == "conftest.py" and hasattr(plugin, "pytest_addoption")
        if adds_flags and file.parent not in path.parents:
            folder = _relative(config, file.parent)
            yield from (folder, f"--ignore-glob={glob.escape(folder)}/*")


def _same_ini_file(config: pytest.Config, path: Path) -> list[str]:
    """pytest looks for its ini file upwards from the test, and might find one that the run did not use."""
    between = (folder for folder in path.parents if config.rootpath in folder.parents)
    has_nearer = any((folder / name).is_file() for folder in between for name in _INI_FILES)
    if config.getoption("inifilename") or not has_nearer:
        return []
    ini = _relative(config, config.inipath) if config.inipath else os.devnull
    return ["-c", ini, f"--rootdir={_relative(config, config.rootpath)}"]


def _backend_flag(config: pytest.Config, text: str) -> list[str]:
    """A path that stood alone would move pytest's rootdir."""
    if not is_path(text):
        return [flag("backend"), text]
    devices = (_relative(config, Path(one)) if os.path.isabs(one) else one for one in devices_of(text))
    return [f"{flag('backend')}={','.join(devices)}"]


def _relative(config: pytest.Config, path: Path) -> str:
    folder = config.invocation_params.dir
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
